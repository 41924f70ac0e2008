// The Python sources, with their real libraries, against librdkafka's mock cluster.
import { describe, expect, test } from "vitest";
import { fixedRate } from "../client/world.ts";
import { python, startPython, until } from "../support/python.ts";
import { startService } from "../support/service.ts";
import { withKafkaPython } from "./engines.ts";

async function startCluster(policy) {
  const { url, group } = await startService({ now: Date.now });
  await group().setPolicy(policy);
  const cluster = startPython(["test/engines/python/kafka_cluster.py"]);
  const brokers = await until(() => cluster.lines[0]);
  async function produce(shard, count) {
    const before = cluster.lines.length;
    cluster.child.stdin.write(`${shard.replace("-", " ")} ${count} 100\n`);
    await until(() => cluster.lines.length > before);
  }
  return { url, brokers, group: group(), produce };
}

const offsetsFrom = (shard, batches) => batches.flat().flatMap(([id, offset]) => (id === shard ? offset : []));
const range = (length) => Array.from({ length }, (_, index) => index);

describe.each(["confluent-kafka", "kafka-python"])("with %s", (library) => {
  function startWorker({ brokers, url }) {
    const worker = startPython(["test/engines/python/kafka_worker.py", library, brokers, url], withKafkaPython());
    return Object.assign(worker, { batches: () => worker.lines.map((line) => JSON.parse(line)) });
  }

  test("two topics share one cap, each record comes once and in order, and a restart goes on from there", async () => {
    const cluster = await startCluster(fixedRate(1000, { maxRatePerShard: 700 }));
    const backlogs = { "orders-0": 3000, "refunds-0": 1500, "refunds-1": 20 };
    for (const [shard, count] of Object.entries(backlogs)) await cluster.produce(shard, count);

    const first = startWorker(cluster);
    await until(() => first.batches().flat().length > 2000);
    await first.stop();
    const second = startWorker(cluster);
    const batches = () => [...first.batches(), ...second.batches()];
    await until(() => batches().flat().length >= 4520);
    await second.stop();

    for (const [shard, count] of Object.entries(backlogs)) expect(offsetsFrom(shard, batches())).toEqual(range(count));
    expect(Math.max(...batches().map(({ length }) => length))).toSatisfy((most) => most > 70 && most <= 100);
    expect(Math.max(...batches().map((batch) => offsetsFrom("orders-0", [batch]).length))).toBeLessThanOrEqual(70);
  });

  test("the lag of a paused group keeps growing", async () => {
    const cluster = await startCluster(fixedRate(1000, { paused: true }));
    await cluster.produce("refunds-0", 1);
    await cluster.produce("orders-0", 500);
    const worker = startWorker(cluster);
    const lag = async () =>
      (await cluster.group.get("status")).shards.find(({ shard }) => shard === "orders-0")?.lagRecords;
    await until(async () => (await lag()) === 500);
    await cluster.produce("orders-0", 300);
    await until(async () => (await lag()) === 800);
    expect(worker.lines).toEqual([]);
  });

  test("a worker whose commit is refused in a rebalance goes on, and no record is lost", async () => {
    const cluster = await startCluster(fixedRate(400));
    const shards = ["orders-0", "orders-3", "refunds-1"];
    for (const shard of shards) await cluster.produce(shard, 1000);
    const first = startWorker(cluster);
    await until(() => first.lines.length > 2);
    // The group gives up on it in the middle of a batch, and a second worker takes over.
    first.child.kill("SIGUSR1");
    await until(() => first.log.includes("held"));
    first.child.kill("SIGSTOP");
    const second = startWorker(cluster);
    await until(() => second.lines.length > 0);
    first.child.kill("SIGCONT");
    first.child.kill("SIGUSR2");

    await until(() => first.log.includes("Kafka cannot commit"));
    await second.stop();
    const seen = (shard) => new Set(offsetsFrom(shard, [...first.batches(), ...second.batches()])).size;
    await until(() => shards.every((shard) => seen(shard) === 1000));
    await first.stop();
  });
});

test("the example reads a topic", async () => {
  const { url, brokers, produce } = await startCluster({});
  await produce("orders-2", 3);
  const example = startPython(["examples/kafka_consumer.py"], { HEADGATE_URL: url, KAFKA_BROKERS: brokers });
  await until(() => example.lines.length === 3);
  await example.stop();
});

test("a version of kafka-python that would hand over aborted records is refused", async () => {
  const script = `
import kafka
from headgate.kafka_python import KafkaPythonSource
kafka.__version__ = "2.0.2"
KafkaPythonSource(["orders"], group_id="billing")`;
  await expect(python(["-c", script], withKafkaPython())).rejects.toThrow("Install 2.3 or later");
});
