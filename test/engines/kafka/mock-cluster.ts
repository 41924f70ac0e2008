// librdkafka's mock cluster, which speaks Kafka's protocol on loopback. A topic is made when a producer names it, with
// four partitions, and each partition keeps its newest 5 MiB.
import { promisify } from "node:util";
import kafka from "@confluentinc/kafka-javascript";

export const PARTITIONS = [0, 1, 2, 3];

export const call = (client, method, ...args) => promisify(client[method]).call(client, ...args);

export async function startMockCluster(brokerCount = 1) {
  const producer = new kafka.Producer({ "test.mock.num.brokers": brokerCount, log_level: 0, "linger.ms": 5 });
  const metadata = await call(producer, "connect", {});
  return useCluster(
    producer,
    metadata.brokers.map(({ host, port }) => `${host}:${port}`),
  );
}

/** What a test does to a cluster, through a producer that is connected to it. */
export function useCluster(producer, brokers) {
  async function asGroup(group, use) {
    const consumer = new kafka.KafkaConsumer({ "bootstrap.servers": brokers.join(), "group.id": group });
    await call(consumer, "connect", {});
    return use(consumer).finally(() => call(consumer, "disconnect"));
  }

  return {
    brokers,
    create: (topic) => call(producer, "getMetadata", { topic }),
    async put(topic, partition, values, timestamp = Date.now()) {
      for (const value of values) producer.produce(topic, partition, value && Buffer.from(value), null, timestamp);
      await call(producer, "flush", 10_000);
    },
    /** The group's committed offset in each partition. */
    committed: (group, topic) =>
      asGroup(group, async (consumer) => {
        const offsets = await call(
          consumer,
          "committed",
          PARTITIONS.map((partition) => ({ topic, partition })),
          5000,
        );
        return offsets.map(({ offset }) => offset);
      }),
    commit: (group, offsets) => asGroup(group, (consumer) => Promise.resolve(consumer.commitSync(offsets))),
    close: async () => producer.isConnected() && call(producer, "disconnect"),
  };
}

export const numbered = (count, prefix = "", from = 0) =>
  Array.from({ length: count }, (_, index) => `${prefix}${from + index}`);

/** The mock ends a rebalance a second before the session would. */
export const QUICK_GROUP = { "session.timeout.ms": 3000, "heartbeat.interval.ms": 300 };
