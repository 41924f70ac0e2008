// A topic and a group of a test's own: on the brokers that KAFKA_BROKERS names, or else on the mock cluster.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import kafka from "@confluentinc/kafka-javascript";
import { onTestFinished } from "vitest";
import { kafkaClientFolder } from "../../../scripts/install/engine-folders.ts";
import { startPython } from "../../support/python.ts";
import { call, PARTITIONS, startMockCluster, useCluster } from "./mock-cluster.ts";
import { until } from "./world.ts";

const REAL_BROKERS = process.env.KAFKA_BROKERS;
export const IS_REAL = Boolean(REAL_BROKERS);

/** The mock keeps 5 MiB of a partition, so this many of these push out whatever came before. */
const FILLERS = Array(7).fill(`filler${" ".repeat(900_000)}`);

/** The broker rolls a segment, and may clean it, as soon as it can. */
const COMPACTED = { "cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0" };

async function onRealBrokers(topic, { isCompacted }) {
  const config = { "bootstrap.servers": REAL_BROKERS, log_level: 0 };
  const admin = kafka.AdminClient.create(config);
  const producers = [];
  async function connect(more) {
    producers.push(new kafka.Producer({ ...config, "linger.ms": 5, ...more }));
    await call(producers.at(-1), "connect", { topic });
    return producers.at(-1);
  }
  const create = () =>
    until(() =>
      call(admin, "createTopic", {
        topic,
        num_partitions: PARTITIONS.length,
        replication_factor: 1,
        config: isCompacted ? COMPACTED : {},
      }).then(
        () => true,
        () => false,
      ),
    );
  const remove = () => call(admin, "deleteTopic", topic);
  await create();
  onTestFinished(async () => {
    await remove().catch(() => {});
    admin.disconnect();
    await Promise.all(producers.map((producer) => call(producer, "disconnect")));
  });
  const brokers = REAL_BROKERS.split(",");
  const cluster = useCluster(await connect(), brokers);
  return {
    ...cluster,
    // A producer would go on from what it knew of the topic before a change.
    put: async (...what) => useCluster(await connect(), brokers).put(...what),
    remove,
    makeAnew: () => remove().then(create),
    addPartitions: (total) => call(admin, "createPartitions", topic, total),
    expire: (partition) => call(admin, "deleteRecords", [{ topic, partition, offset: -1 }], {}),
    /** The values have ten keys between them. Returns those that are left once the broker has compacted them. */
    async putAndCompact(partition, values) {
      const producer = await connect();
      for (const [index, value] of values.entries())
        producer.produce(topic, partition, Buffer.from(value), `${index % 10}`);
      const reader = new kafka.KafkaConsumer({ ...config, "group.id": randomUUID() });
      await call(reader, "connect", {});
      await until(async () => {
        producer.produce(topic, partition, Buffer.from("filler"), "filler");
        await call(producer, "flush", 10_000);
        reader.assign([{ topic, partition, offset: 0 }]);
        const [first] = await call(reader, "consume", 1);
        reader.unassign();
        return first?.offset > 0;
      });
      await call(reader, "disconnect");
      return values.slice(-10);
    },
    /** Returns a function that ends it. */
    async beginTransaction(partition, values) {
      const producer = await connect({ "transactional.id": randomUUID() });
      await call(producer, "initTransactions", 30_000);
      await call(producer, "beginTransaction");
      await useCluster(producer, brokers).put(topic, partition, values);
      return (how) => call(producer, `${how}Transaction`, 30_000);
    },
  };
}

async function onMockCluster(topic) {
  const cluster = await startMockCluster();
  onTestFinished(cluster.close);
  await cluster.create(topic);
  async function expire(partition) {
    for (const filler of FILLERS) await cluster.put(topic, partition, [filler]);
  }
  return { ...cluster, expire };
}

/** A mock cluster in a process of its own, which can be told to answer with errors. */
async function onFaultyCluster(topic) {
  const host = startPython([
    "test/engines/python/faulty_cluster.py",
    topic,
    join(kafkaClientFolder(), "build/deps/librdkafka.so.1"),
  ]);
  const brokers = await until(() => host.lines[0]);
  const producer = new kafka.Producer({ "bootstrap.servers": brokers, log_level: 0, "linger.ms": 5 });
  await call(producer, "connect", { topic });
  const cluster = useCluster(producer, [brokers]);
  onTestFinished(cluster.close);
  async function inject(request, errors) {
    const count = host.lines.length;
    host.child.stdin.write(`${request} ${errors.join(" ")}\n`);
    await until(() => host.lines.length > count);
  }
  return { ...cluster, inject };
}

export async function startTopic(options = {}) {
  const name = `headgate-test-${randomUUID()}`;
  const cluster = await (IS_REAL ? onRealBrokers : options.isFaulty ? onFaultyCluster : onMockCluster)(name, options);
  return {
    ...cluster,
    name,
    put: (partition, values) => cluster.put(name, partition, values),
    committed: () => cluster.committed(name, name),
    commit: (partition, offset) => cluster.commit(name, [{ topic: name, partition, offset }]),
  };
}
