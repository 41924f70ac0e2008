// Each source behind one face: a stream of four shards, and a way to start a worker on it.
import { PutRecordsCommand } from "@aws-sdk/client-kinesis";
import { onTestFinished } from "vitest";
import { localClientConfig } from "../../../cli/local/local-aws.ts";
import { lambdaHandler } from "../../../client/index.ts";
import { sleep, systemClock } from "../../../shared/clock.ts";
import { seededRandom } from "../../../shared/simulation/random.ts";
import { HOUR_MS } from "../../../shared/time.ts";
import { createMapping, eventRecord } from "../../simulation/event-source-mapping.ts";
import { shardId, startStrictKinesis } from "../../support/kinesis.ts";
import { startProgram, startPython } from "../../support/python.ts";
import { withKafkaPython } from "../engines.ts";
import { PARTITIONS } from "../kafka/mock-cluster.ts";
import { IS_REAL, startTopic } from "../kafka/topic.ts";
import { handlerOptions } from "./handler.ts";

/** A real broker takes no shorter session by default. */
export const SESSION_MS = IS_REAL ? 6000 : 3000;

const NODE_WORKER = [
  "--import",
  "tsx",
  "--import",
  "./test/engines/kafka/find-client.mjs",
  "test/engines/contract/worker.ts",
];
const inNode = (options) => startProgram(process.execPath, [...NODE_WORKER, JSON.stringify(options)]);
const inPython = (library) => (options) =>
  startPython(["test/engines/python/contract_worker.py", library, JSON.stringify(options)], withKafkaPython());

const onKafka =
  (run) =>
  async ({ url }, topicOptions) => {
    const topic = await startTopic(topicOptions);
    return {
      ...topic,
      shardName: (partition) => `${topic.name}-${partition}`,
      startWorker({ config, ...options }) {
        const own = {
          "group.id": topic.name,
          "session.timeout.ms": SESSION_MS,
          "heartbeat.interval.ms": 300,
          ...config,
        };
        return run({ url, brokers: topic.brokers, topic: topic.name, isMock: !IS_REAL, ...options, config: own });
      },
    };
  };

async function onKinesis({ url, dynamoDbUrl, time }) {
  const kinesis = await startStrictKinesis({
    now: () => Date.now() + time.aheadMs,
    enforcesQuotas: false,
  });
  onTestFinished(kinesis.close);
  await kinesis.createStream("orders", PARTITIONS.length);
  const connections = { kinesis: localClientConfig(kinesis.url), dynamoDb: localClientConfig(dynamoDbUrl) };
  return {
    shardName: shardId,
    async put(partition, values) {
      const ExplicitHashKey = String((2n ** 128n * BigInt(2 * partition + 1)) / BigInt(2 * PARTITIONS.length));
      const all = values.map((value) => ({ PartitionKey: "key", ExplicitHashKey, Data: Buffer.from(value) }));
      while (all.length > 0) {
        await kinesis.client.send(new PutRecordsCommand({ StreamName: "orders", Records: all.splice(0, 500) }));
      }
    },
    expire() {
      // A whole day of quiet time would take the reader a minute to cross.
      kinesis.controls.retentionHours = 1;
      time.aheadMs += 3 * HOUR_MS;
    },
    close() {
      kinesis.controls.fault = () => "InternalFailure";
    },
    startWorker: (options) =>
      inNode({
        url,
        ...time,
        ...options,
        kinesis: { ...connections, table: "headgate", claimMs: SESSION_MS, idlePollMs: 0 },
      }),
  };
}

/** The mapping keeps the positions. A worker is one deployment of the function, whose instances a kill ends. */
function onLambda({ url }) {
  const waiting = PARTITIONS.map(() => []);
  let count = 0;
  const clock = { ...systemClock, sleep: (ms) => sleep(systemClock, ms) };
  function startWorker(behaviour) {
    const [lines, stopping] = [[], new AbortController()];
    let isKilled = false;
    const options = handlerOptions(behaviour, (line) => isKilled || lines.push(line));
    const names = { url, stream: "orders", group: "billing", reportBatchItemFailures: true, onEvent() {} };
    const mapping = createMapping(clock, seededRandom(1), () => lambdaHandler({ ...names, ...options }), {
      timeoutMs: 5000,
    });
    const poll = (records) =>
      mapping.poll(
        {
          count: () => records.length,
          first: (most) => records.slice(0, most),
          remove: (done) => isKilled || records.splice(0, done),
        },
        stopping.signal,
      );
    const done = Promise.all(waiting.map(poll));
    const stop = () => stopping.abort() ?? done;
    onTestFinished(stop);
    const kill = () => {
      isKilled = true;
      stopping.abort();
    };
    return { lines, done, stop, child: { kill } };
  }
  const put = (partition, values) =>
    waiting[partition].push(...values.map((value) => eventRecord(shardId(partition), count++, value, Date.now())));
  return { shardName: shardId, put, startWorker };
}

export const KAFKA_SOURCES = {
  kafkaSource: onKafka(inNode),
  "confluent-kafka": onKafka(inPython("confluent-kafka")),
  "kafka-python": onKafka(inPython("kafka-python")),
};

export const SOURCES = { ...KAFKA_SOURCES, kinesisSource: onKinesis, lambdaHandler: onLambda };
