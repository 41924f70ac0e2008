// A topic and a group of a test's own: on the brokers that KAFKA_BROKERS names, or else on the mock cluster.
import { randomUUID } from "node:crypto";
import kafka from "@confluentinc/kafka-javascript";
import { onTestFinished } from "vitest";
import { call, PARTITIONS, startMockCluster, useCluster } from "./mock-cluster.ts";
import { until } from "./world.ts";

const REAL_BROKERS = process.env.KAFKA_BROKERS;
export const IS_REAL = Boolean(REAL_BROKERS);

/** The mock keeps 5 MiB of a partition, so this many of these push out whatever came before. */
const FILLERS = Array(7).fill(`filler${" ".repeat(900_000)}`);

async function onRealBrokers(topic) {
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
      call(admin, "createTopic", { topic, num_partitions: PARTITIONS.length, replication_factor: 1 }).then(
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

export async function startTopic() {
  const name = `headgate-test-${randomUUID()}`;
  const cluster = await (IS_REAL ? onRealBrokers : onMockCluster)(name);
  return {
    ...cluster,
    name,
    put: (partition, values) => cluster.put(name, partition, values),
    committed: () => cluster.committed(name, name),
    commit: (partition, offset) => cluster.commit(name, [{ topic: name, partition, offset }]),
  };
}
