// The part of Confluent's client that is used. It is an optional peer with a native module, so it is not installed
// here.
declare module "@confluentinc/kafka-javascript" {
  export interface TopicPartition {
    topic: string;
    partition: number;
  }
  export interface Offset extends TopicPartition {
    /** Missing or negative if there is none. */
    offset?: number;
    metadata?: string;
  }
  export interface KafkaError extends Error {
    code: number;
  }
  export type Callback<Value = void> = (error: KafkaError | null | undefined, value: Value) => void;
  export interface TopicDescription {
    name: string;
    topicId?: { mostSignificantBits: bigint; base64: string };
  }
  export interface Metadata {
    topics: { name: string; partitions: unknown[] }[];
  }
  export interface Admin {
    describeTopics(topics: string[], options: { timeout: number }, done: Callback<TopicDescription[]>): void;
    /** By default it counts the records of open transactions too. */
    listOffsets(
      partitions: (TopicPartition & { offset: { timestamp: number } })[],
      options: { timeout: number },
      done: Callback<Offset[]>,
    ): void;
    disconnect(): void;
  }

  export class KafkaConsumer {
    constructor(config: object, topicConfig: object);
    connect(options: { topic: string; timeout: number }, done: Callback<unknown>): void;
    disconnect(done: Callback<unknown>): void;
    getMetadata(options: { topic: string; timeout: number }, done: Callback<Metadata>): void;
    on(event: "partition.eof", listener: (end: Required<Omit<Offset, "metadata">>) => void): void;
    on(event: "offset.commit", listener: (error: KafkaError | undefined) => void): void;
    on(event: "error" | "event.error", listener: (error: KafkaError) => void): void;

    subscribe(topics: string[]): void;
    unsubscribe(): void;
    rebalanceProtocol(): "COOPERATIVE" | "EAGER" | "NONE";
    assignmentLost(): boolean;
    assign(partitions: Offset[]): void;
    unassign(): void;
    incrementalAssign(partitions: Offset[]): void;
    incrementalUnassign(partitions: TopicPartition[]): void;

    setDefaultConsumeTimeout(ms: number): void;
    setDefaultIsTimeoutOnlyForFirstMessage(isOnlyForFirst: boolean): void;
    consume(most: number, done: Callback<import("./options.ts").KafkaRecord[]>): void;
    pause(partitions: TopicPartition[]): void;
    resume(partitions: TopicPartition[]): void;

    committed(partitions: TopicPartition[], timeoutMs: number, done: Callback<Offset[]>): void;
    commit(offsets: Offset[]): void;
    commitCb(offsets: Offset[], done: Callback): void;
    offsetsForTimes(times: Offset[], timeoutMs: number, done: Callback<Offset[]>): void;
  }

  const library: { KafkaConsumer: typeof KafkaConsumer; AdminClient: { createFrom(consumer: KafkaConsumer): Admin } };
  export default library;
}
