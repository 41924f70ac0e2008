// The calls that the source makes to Kafka, as promises.
import type {
  Admin,
  Callback,
  KafkaConsumer,
  KafkaError,
  Metadata,
  Offset,
  TopicDescription,
  TopicPartition,
} from "@confluentinc/kafka-javascript";
import { sumBy } from "../../shared/numbers.ts";
import type { SourceContext } from "../source.ts";
import type { KafkaRecord, ResolvedOptions } from "./options.ts";

const CONNECT_TIMEOUT_MS = 15_000;
const LOOKUP_TIMEOUT_MS = 5000;
const TOPIC_IDS = { timeoutMs: 1000, retryMs: 15_000 };
/** How long a poll waits for its first record. Rebalances and stops wait for the poll. */
const POLL_TIMEOUT_MS = 100;
/** librdkafka's code for a rebalance that gives partitions. Any other takes them away. */
const ASSIGN_PARTITIONS = -175;
/** This error follows one that gives the reason. */
const ALL_BROKERS_DOWN = -187;
/** The times that stand for the two ends of a log. */
const LOG_ENDS = { oldest: -2, latest: -1 };

/**
 * The source has buffers of its own, and a pause discards the library's. So those are kept small, and quick to refill.
 */
const SMALL_BUFFERS = { "queued.max.messages.kbytes": 8192, "fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100 };
/** By default the library would learn of a new partition only after five minutes. */
const DEFAULT_CONFIG = { ...SMALL_BUFFERS, "topic.metadata.refresh.interval.ms": 5000 };

export interface Topic {
  name: string;
  id?: string;
  partitionCount: number;
}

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
export async function connectCluster(options: ResolvedOptions, { stream, group, worker, clock, emit }: SourceContext) {
  const { brokers, topics = [stream] } = options;
  const rebalances: Rebalance[] = [];
  let isClosing = false;
  const library = await loadLibrary();
  let admin: Admin | undefined;
  const consumer: KafkaConsumer = new library.KafkaConsumer(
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
  /** A call that fails says little. Why the connection failed, such as a wrong password, comes as an event. */
  let connectionError: string | undefined;
  consumer.on("event.error", ({ code, message }) => {
    if (code !== ALL_BROKERS_DOWN) connectionError = message;
  });
  const explain = ({ message }: Error): string => (connectionError ? `${connectionError} (${message})` : message);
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
    admin?.disconnect();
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

  let idsAskAt = 0;
  /** By name. Only the controller gives them, so there are none while it is away, or from a broker that is too old. */
  async function findTopicIds(): Promise<Map<string, string>> {
    if (clock.now() < idsAskAt) return new Map();
    const described = await ask<TopicDescription[]>((done) =>
      admin?.describeTopics(topics, { timeout: TOPIC_IDS.timeoutMs }, done),
    ).catch(() => {
      idsAskAt = clock.now() + TOPIC_IDS.retryMs;
      return [];
    });
    return new Map(
      described.flatMap(({ name, topicId }) => (topicId?.mostSignificantBits ? [[name, topicId.base64]] : [])),
    );
  }

  /** By name. A topic that does not exist, or that this client may not read, is left out. */
  async function describeTopics(): Promise<Map<string, Topic>> {
    const found: Topic[] = [];
    for (const name of topics) {
      const known = await ask<Metadata>((done) =>
        consumer.getMetadata({ topic: name, timeout: LOOKUP_TIMEOUT_MS }, done),
      );
      const partitionCount = known.topics.find((topic) => topic.name === name)?.partitions.length;
      if (partitionCount) found.push({ name, partitionCount });
    }
    connectionError = undefined;
    const ids = await findTopicIds();
    return new Map(found.map((topic) => [topic.name, { ...topic, id: ids.get(topic.name) }]));
  }

  let partitionCount = 0;
  try {
    await ask((done) => consumer.connect({ topic: topics[0] ?? "", timeout: CONNECT_TIMEOUT_MS }, done));
    admin = library.AdminClient.createFrom(consumer);
    const known = await describeTopics();
    const missing = topics.find((topic) => !known.has(topic));
    if (missing !== undefined)
      throw new Error(`the topic "${missing}" does not exist, or this client is not authorized to read it`);
    partitionCount = sumBy([...known.values()], (topic) => topic.partitionCount);
  } catch (cause) {
    await close();
    throw new Error(`Kafka at ${brokers.join(", ")} cannot be read: ${explain(cause as Error)}`, { cause });
  }

  return {
    /** Of all the topics, when the worker started. */
    partitionCount,
    topics,
    describeTopics,
    explain,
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

    /** By shard id. Unlike the "latest" offsets, these count the records behind an open transaction. */
    async findHighWatermarks(partitions: TopicPartition[]) {
      const latest = partitions.map((each) => ({ ...bare(each), offset: { timestamp: LOG_ENDS.latest } }));
      return byShard(
        latest.length > 0 ? await ask((done) => admin?.listOffsets(latest, { timeout: LOOKUP_TIMEOUT_MS }, done)) : [],
      );
    },

    /** By shard id. A partition that has no committed offset is left out. */
    async findCommitted(partitions: TopicPartition[]) {
      return byShard(
        partitions.length > 0 ? await ask((done) => consumer.committed(partitions, LOOKUP_TIMEOUT_MS, done)) : [],
      );
    },

    /** The library sends it before it gives up a partition or closes. Its outcome comes with a later poll. */
    commit: (offsets: Offset[]) => consumer.commit(offsets),
    commitAndWait: (offsets: Offset[]) => ask<void>((done) => consumer.commitCb(offsets, done)),
    onCommitOutcome: (listener: (error: KafkaError | undefined) => void) => consumer.on("offset.commit", listener),
    close,
  };
}
