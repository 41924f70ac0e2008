// A worker for the contract's tests. python/contract_worker.py is the same for the Python sources.
import { consume, kafkaSource, kinesisSource } from "../../../client/index.ts";
import { systemClock } from "../../../shared/clock.ts";
import { handlerOptions } from "./handler.ts";

const { url, brokers, topic, config, kinesis, aheadMs, start, onGap, ...behaviour } = JSON.parse(process.argv[2]);

await consume({
  url,
  stream: "orders",
  group: "billing",
  timeoutMs: 60_000,
  clock: aheadMs ? { ...systemClock, now: () => Date.now() + aheadMs } : undefined,
  source: kinesis
    ? kinesisSource({ ...kinesis, start, onGap })
    : kafkaSource({ brokers, topics: [topic], start, onGap, config }),
  ...handlerOptions(behaviour, console.log),
});
