// What users give to `kinesisSource`, and what they get from it.
import type { DynamoDBClientConfig } from "@aws-sdk/client-dynamodb";
import type { KinesisClientConfig } from "@aws-sdk/client-kinesis";
import { checkOnGap } from "../built-in-source.ts";
import { requireAtLeast } from "../options.ts";
import { type After, checkStart, type Start } from "./positions.ts";

const DEFAULTS = { claimMs: 20_000, checkpointIntervalMs: 5000, idlePollMs: 3000 };

export interface KinesisRecord {
  data: Buffer;
  partitionKey: string;
  sequenceNumber: string;
  /** Its place, from 0, in an aggregate of the Kinesis Producer Library. Those records share a sequence number. */
  subSequenceNumber?: number;
  shard: string;
  arrivedAt: Date;
}

export interface KinesisSourceOptions {
  /** Your DynamoDB table for checkpoints, with the string keys `pk` and `sk`. `HEADGATE_CHECKPOINTS_TABLE` by default. */
  table?: string;
  /** For a stream in another account or Region, or with another name in Kinesis. `HEADGATE_STREAM_ARN` by default. */
  streamArn?: string;
  /** Where a shard with no checkpoint begins. "oldest" by default. */
  start?: Exclude<Start, After>;
  /** The same, by shard id. */
  startByShard?: Record<string, Start>;
  /** What to do when unread records have passed retention. "fail" by default. */
  onGap?: "fail" | "skip";
  /** How long a dead worker's shards stay unread. 20 s by default. */
  claimMs?: number;
  /**
   * A crash repeats at most so much of the stream, beyond the batch in hand. 5 s by default. 0 checkpoints every batch.
   */
  checkpointIntervalMs?: number;
  /** The longest time between polls of a quiet shard. 3 s by default. 0 polls it for every batch. */
  idlePollMs?: number;
  /** Whether the handler gets the records within the Kinesis Producer Library's aggregates. True by default. */
  unpackAggregates?: boolean;
  kinesis?: KinesisClientConfig;
  dynamoDb?: DynamoDBClientConfig;
}

export type ResolvedOptions = KinesisSourceOptions &
  Required<Omit<KinesisSourceOptions, "streamArn" | "kinesis" | "dynamoDb">>;

/** Checks the options, and fills in their defaults. */
export function resolveOptions(options: KinesisSourceOptions): ResolvedOptions {
  const { table = process.env.HEADGATE_CHECKPOINTS_TABLE, streamArn = process.env.HEADGATE_STREAM_ARN || undefined } =
    options;
  if (!table) {
    throw new TypeError(
      "kinesisSource needs a DynamoDB table for its checkpoints. Give table, or set HEADGATE_CHECKPOINTS_TABLE.",
    );
  }
  const { start = "oldest", startByShard = {}, onGap = "fail", unpackAggregates = true } = options;
  checkOnGap(onGap);
  checkStart("start", start, { allowsSequence: false });
  for (const [id, each] of Object.entries(startByShard)) {
    if (!id.startsWith("shardId-")) throw new TypeError(`startByShard names "${id}", which is no Kinesis shard id.`);
    checkStart(`startByShard.${id}`, each, { allowsSequence: true });
  }
  const duration = (name: keyof typeof DEFAULTS, least: number) =>
    requireAtLeast(name, options[name] ?? DEFAULTS[name], least);
  return {
    ...options,
    ...{ table, streamArn, start, startByShard, onGap, unpackAggregates },
    claimMs: duration("claimMs", 1000),
    checkpointIntervalMs: duration("checkpointIntervalMs", 0),
    idlePollMs: duration("idlePollMs", 0),
  };
}
