// The calls that the source makes to Kafka, as promises.
import type {
  Callback,
  KafkaConsumer,
  KafkaError,
  Metadata,
  Offset,
  TopicPartition,
} from "@confluentinc/kafka-javascript";
import type { SourceContext } from "../source.ts";
import type { KafkaRecord, ResolvedOptions } from "./options.ts";

const CONNECT_TIMEOUT_MS = 15_000;
const LOOKUP_TIMEOUT_MS = 5000;
/** How long a poll waits for its first record. Rebalances and stops wait for the poll. */
const POLL_TIMEOUT_MS = 100;
/** librdkafka's code for a rebalance that gives partitions. Any other takes them away. */
const ASSIGN_PARTITIONS = -175;
/** The times that stand for the two ends of a log. */
const LOG_ENDS = { oldest: -2, latest: -1 };

/**
 * The source has buffers of its own, and a pause discards the library's. So those are kept small, and quick to refill.
 */
const DEFAULT_CONFIG = { "queued.max.messages.kbytes": 8192, "fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100 };

export interface Rebalance {
  isGain: boolean;
  partitions: TopicPartition[];
}

export const shardId = ({ topic, partition }: TopicPartition): string => `${topic}-${partition}`;

const ask = <Value>(call: (done: Callback<Value>) => void): Promise<Value> =>
  new Promise((resolve, reject) => call((error, value) => (error ? reject(error) : resolve(value))));

const bare = ({ topic, partition }: TopicPartition): TopicPartition => ({ topic, partition });

const byShard = (offsets: Offset[]) =>
  new Map(offsets.flatMap(({ offset = -1, ...rest }) => (offset >= 0 ? [[shardId(rest), { ...rest, offset }]] : [])));

async function loadLibrary() {
  // With the `catch` right here, a bundler lets the package be missing from a program that does not read Kafka.
  const library = await import("@confluentinc/kafka-javascript").catch((cause) => {
    const message = `kafkaSource needs Confluent's client: npm install @confluentinc/kafka-javascript. ${cause.message}`;
    throw new Error(message, { cause });
  });
  return library.default;
}

export type Cluster = Awaited<ReturnType<typeof connectCluster>>;

/** Throws unless every topic exists. Each rebalance waits in `rebalances` until `assign` or `unassign` settles it. */
export async function connectCluster(options: ResolvedOptions, { stream, group, worker, emit }: SourceContext) {
  const { brokers, topics = [stream] } = options;
  const rebalances: Rebalance[] = [];
  let isClosing = false;
  const consumer: KafkaConsumer = new (await loadLibrary()).KafkaConsumer(
    {
      ...DEFAULT_CONFIG,
      "bootstrap.servers": brokers.join(),
      "group.id": group,
      "client.id": worker,
      ...options.config,
      "enable.auto.commit": false,
      "enable.partition.eof": true,
      offset_commit_cb: true,
      rebalance_cb({ code }: KafkaError, partitions: TopicPartition[]) {
        rebalances.push({ isGain: code === ASSIGN_PARTITIONS, partitions });
        if (isClosing) declineRebalances();
      },
    },
    // With "error", a partition whose offset is out of range stops, and so passes over nothing.
    { "auto.offset.reset": options.onGap === "skip" ? "earliest" : "error" },
  );
  consumer.setDefaultConsumeTimeout(POLL_TIMEOUT_MS);
  consumer.setDefaultIsTimeoutOnlyForFirstMessage(true);
  consumer.on("error", (error) => emit({ type: "source-failed", error }));
  const reachedEnds: (TopicPartition & { offset: number })[] = [];
  consumer.on("partition.eof", (end) => reachedEnds.push(end));

  const isCooperative = () => consumer.rebalanceProtocol() === "COOPERATIVE";
  const assign = (offsets: Offset[]) =>
    isCooperative() ? consumer.incrementalAssign(offsets) : consumer.assign(offsets);
  const unassign = (partitions: TopicPartition[]) =>
    isCooperative() ? consumer.incrementalUnassign(partitions) : consumer.unassign();

  /** The library does not finish closing until every rebalance is settled. */
  function declineRebalances(): void {
    for (const { isGain, partitions } of rebalances.splice(0)) {
      try {
        (isGain ? assign : unassign)(partitions);
      } catch {
        // It has closed already.
      }
    }
  }

  async function close(): Promise<void> {
    isClosing = true;
    declineRebalances();
    await ask((done) => consumer.disconnect(done));
  }

  /** By shard id. It takes one request for each broker. A partition with no record that late is left out. */
  async function findOffsets(partitions: TopicPartition[], when: "oldest" | "latest" | Date) {
    const offset = when instanceof Date ? when.getTime() : LOG_ENDS[when];
    const times = partitions.map((each) => ({ ...bare(each), offset }));
    return byShard(
      times.length > 0 ? await ask((done) => consumer.offsetsForTimes(times, LOOKUP_TIMEOUT_MS, done)) : [],
    );
  }

  let partitionCount = 0;
  try {
    await ask((done) => consumer.connect({ topic: topics[0] ?? "", timeout: CONNECT_TIMEOUT_MS }, done));
    for (const topic of topics) {
      const known = await ask<Metadata>((done) => consumer.getMetadata({ topic, timeout: LOOKUP_TIMEOUT_MS }, done));
      const count = known.topics.find(({ name }) => name === topic)?.partitions.length;
      if (!count) throw new Error(`the topic "${topic}" does not exist, or this client may not read it`);
      partitionCount += count;
    }
  } catch (cause) {
    await close();
    throw new Error(`Kafka at ${brokers.join(", ")} cannot be read: ${(cause as Error).message}`, { cause });
  }

  return {
    /** Of all the topics, when the worker started. */
    partitionCount,
    rebalances,
    join: () => consumer.subscribe(topics),
    leave: () => consumer.unsubscribe(),
    assign,
    unassign,
    /** Whether the group has already given this worker's partitions to others. */
    isAssignmentLost: () => consumer.assignmentLost(),
    pause: (partitions: TopicPartition[]) => partitions.length > 0 && consumer.pause(partitions.map(bare)),
    resume(partitions: TopicPartition[]): void {
      if (partitions.length === 0) return;
      consumer.resume(partitions.map(bare));
      // The library's thread for a broker sleeps up to a second after a resume, unless a request wakes it.
      findOffsets(partitions, "latest").catch(() => {});
    },

    /** `ends` are those of the partitions that have no more to give for now. */
    async poll(most: number) {
      const records = await ask<KafkaRecord[]>((done) => consumer.consume(most, done));
      return { records, ends: reachedEnds.splice(0) };
    },

    findOffsets,

    /** By shard id. A partition that has no committed offset is left out. */
    async findCommitted(partitions: TopicPartition[]) {
      return byShard(
        partitions.length > 0 ? await ask((done) => consumer.committed(partitions, LOOKUP_TIMEOUT_MS, done)) : [],
      );
    },

    /** The library sends it before it gives up a partition or closes. Its outcome comes with a later poll. */
    commit: (offsets: Offset[]) => consumer.commit(offsets),
    onCommitOutcome: (listener: (error: KafkaError | undefined) => void) => consumer.on("offset.commit", listener),
    close,
  };
}
