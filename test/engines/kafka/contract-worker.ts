// A worker for contract.test.ts. python/contract_worker.py is the same for the Python sources.
import { setTimeout as sleep } from "node:timers/promises";
import { consume, kafkaSource } from "../../../client/index.ts";

const {
  url,
  brokers,
  topic,
  start,
  onGap,
  config,
  bad,
  skips,
  handlerMs = 0,
  failsEvery = Infinity,
} = JSON.parse(process.argv[2]);

let calls = 0;

await consume({
  url,
  stream: "orders",
  group: "billing",
  timeoutMs: 60_000,
  source: kafkaSource({ brokers, topics: [topic], start, onGap, config }),
  async handler(records) {
    const values = records.map(({ value }) => String(value));
    if (values.includes(bad)) throw new SyntaxError("A record is malformed.");
    if (++calls % failsEvery === 0) throw new Error("The sink is down.");
    await sleep(handlerMs);
    console.log(JSON.stringify(values));
  },
  isPermanent: (error) => error instanceof SyntaxError,
  deadLetter: skips && (({ value }) => console.log(JSON.stringify([`dead ${value}`]))),
});
