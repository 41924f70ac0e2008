// `npm run bench:kafka`: `kafkaSource` and the Python loop, each beside a plain loop on the same client. All read one
// backlog from librdkafka's mock cluster, with a handler that only parses each record. It needs
// `npm run install:engines kafka`.
import { execFile } from "node:child_process";
import { parseArgs, promisify } from "node:util";
import kafka from "@confluentinc/kafka-javascript";
import { startLocalServer } from "../../cli/local/server.ts";
import { consume, createClient, kafkaSource } from "../../client/index.ts";
import { PYTHON } from "../../scripts/install/debian.ts";
import { numbered, PARTITIONS, startMockCluster } from "../engines/kafka/mock-cluster.ts";
import { printTable } from "./print.ts";
import { sideBySide } from "./rig.ts";
import { row } from "./row.ts";

/** The mock keeps 5 MiB of each partition, so a large backlog needs many. */
const PARTITION_BYTES = 4_500_000;
const FRAMING_BYTES = 12;

const number = (usual) => ({ type: "string", default: String(usual) });
const { values } = parseArgs({
  options: { "record-bytes": number(100), topics: number(16), rounds: number(3), only: { type: "string" } },
});
const recordBytes = Number(values["record-bytes"]);
const topics = numbered(Number(values.topics), "orders");
const perPartition = Math.floor(PARTITION_BYTES / (recordBytes + FRAMING_BYTES));
const total = perPartition * PARTITIONS.length * topics.length;

const cluster = await startMockCluster();
const server = await startLocalServer({ log() {} });
const { url } = server;
let runs = 0;

/** Records a second, from the first delivery to the last. */
async function measure(read) {
  const stopping = new AbortController();
  let [records, first, until] = [0];
  function handler(batch) {
    const { length } = batch;
    for (const { value } of batch) JSON.parse(value);
    records += length;
    until = performance.now();
    if (length > 0) first ??= { at: until, records };
    if (records >= total) stopping.abort();
  }
  await read(`run${runs++}`, handler, AbortSignal.any([stopping.signal, AbortSignal.timeout(120_000)]));
  if (records !== total) throw new Error(`${records} of ${total} records were read.`);
  return (1000 * (total - first.records)) / (until - first.at);
}

/** A new group takes some batches to rise from the default first rate. This measures one that has. */
const warmUp = (group) => createClient({ url }).group("orders", group).replacePolicy({ initialRate: 1e5 });

async function inPython(contender) {
  const group = `run${runs++}`;
  await warmUp(group);
  const args = ["test/bench/kafka_loops.py", contender, cluster.brokers.join(), url, group, `${total}`, ...topics];
  const env = { ...process.env, PYTHONPATH: "python" };
  return Number((await promisify(execFile)(PYTHON, args, { env, timeout: 300_000 })).stdout);
}

async function withHeadgate(group, handler, signal) {
  await warmUp(group);
  const source = kafkaSource({ brokers: cluster.brokers, topics });
  await consume({ url, stream: "orders", group, source, handler, signal });
}

/** The client's fastest way: its callback API, in large batches, with commits in the background. */
async function plainly(group, handler, signal) {
  const config = { "bootstrap.servers": cluster.brokers.join(), "group.id": group, "fetch.queue.backoff.ms": 10 };
  const consumer = new kafka.KafkaConsumer(config, { "auto.offset.reset": "earliest" });
  const call = (method, ...args) => promisify(consumer[method]).call(consumer, ...args);
  consumer.setDefaultIsTimeoutOnlyForFirstMessage(true);
  await call("connect", {});
  consumer.subscribe(topics);
  while (!signal.aborted) handler(await call("consume", 1000));
  await call("disconnect");
}

try {
  const records = Array(perPartition).fill(JSON.stringify({ order: 1, note: "x".repeat(recordBytes - 21) }));
  for (const topic of topics) for (const partition of PARTITIONS) await cluster.put(topic, partition, records);
  const contests = {
    node: { atLeast: 0.95, contenders: [withHeadgate, plainly].map((read) => () => measure(read)) },
    python: { atLeast: 0.85, contenders: ["headgate", "plain"].map((name) => () => inPython(name)) },
  };
  const rows = [];
  for (const [language, { atLeast, contenders }] of Object.entries(contests)) {
    if (values.only && values.only !== language) continue;
    const [headgate, reference] = await sideBySide(Number(values.rounds), contenders);
    const comparison = { reference, against: "the client's plain loop", isRatio: true, atLeast };
    rows.push(Object.values(row(`${language}: records a second`, headgate, comparison)));
  }
  printTable(`${total} records of ${recordBytes} bytes.`, ["what", "measured", "reference", "ratio", "target"], rows);
} finally {
  await Promise.all([server.close(), cluster.close()]);
}
