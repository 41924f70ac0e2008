// The calls that the source makes to Kinesis.
import {
  DescribeStreamSummaryCommand,
  GetRecordsCommand,
  GetShardIteratorCommand,
  type GetShardIteratorInput,
  KinesisClient,
} from "@aws-sdk/client-kinesis";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { listShards } from "../../shared/kinesis/shards.ts";
import { HOUR_MS } from "../../shared/time.ts";
import type { Position } from "./positions.ts";
import type { KinesisRecord, Settings } from "./source.ts";

const READ_TIMEOUT_MS = 10_000;
const LOOKUP_TIMEOUT_MS = 30_000;
/** A fleet that starts at once is throttled for a while: an account may describe streams 20 times a second. */
const LOOKUP_ATTEMPTS = 6;

function seekOf({ sequenceNumber, startAt }: Position): Omit<GetShardIteratorInput, "ShardId"> {
  if (sequenceNumber) return { ShardIteratorType: "AFTER_SEQUENCE_NUMBER", StartingSequenceNumber: sequenceNumber };
  return startAt > 0
    ? { ShardIteratorType: "AT_TIMESTAMP", Timestamp: new Date(startAt) }
    : { ShardIteratorType: "TRIM_HORIZON" };
}

export type Stream = ReturnType<typeof connectStream>;

export function connectStream(name: string, { streamArn: StreamARN, kinesis }: Settings) {
  const address = StreamARN ? { StreamARN } : { StreamName: name };
  // The SDK calls its own Region, whatever the ARN says. Its HTTP/2 default opens a connection for each call.
  const config = { region: StreamARN?.split(":")[3], requestHandler: new NodeHttpHandler(), ...kinesis };
  const lookups = new KinesisClient({ maxAttempts: LOOKUP_ATTEMPTS, ...config });
  // A retry by the SDK would be a call that the pacing knows nothing of.
  const reads = new KinesisClient({ cacheMiddleware: true, ...config, maxAttempts: 1 });
  const within = (ms: number) => ({ abortSignal: AbortSignal.timeout(ms) });

  return {
    async describe() {
      const answer = await lookups.send(new DescribeStreamSummaryCommand(address), within(LOOKUP_TIMEOUT_MS));
      const { RetentionPeriodHours = 24, StreamCreationTimestamp } = answer.StreamDescriptionSummary ?? {};
      return { retentionMs: RetentionPeriodHours * HOUR_MS, createdAt: StreamCreationTimestamp?.toISOString() };
    },

    listShards: () => listShards(lookups, address, AbortSignal.timeout(LOOKUP_TIMEOUT_MS)),

    async seek(ShardId: string, position: Position): Promise<string | undefined> {
      const command = new GetShardIteratorCommand({ ...address, ShardId, ...seekOf(position) });
      return (await reads.send(command, within(READ_TIMEOUT_MS))).ShardIterator;
    },

    async getRecords(shard: string, ShardIterator: string, Limit: number) {
      const page = await reads.send(
        new GetRecordsCommand({ StreamARN, ShardIterator, Limit }),
        within(READ_TIMEOUT_MS),
      );
      let bytes = 0;
      const records = (page.Records ?? []).map((record): KinesisRecord => {
        const {
          Data = new Uint8Array(),
          PartitionKey: partitionKey = "",
          SequenceNumber: sequenceNumber = "",
        } = record;
        bytes += Data.length + Buffer.byteLength(partitionKey);
        const data = Buffer.from(Data.buffer, Data.byteOffset, Data.length);
        return { data, partitionKey, sequenceNumber, shard, arrivedAt: record.ApproximateArrivalTimestamp as Date };
      });
      return { records, bytes, behindMs: page.MillisBehindLatest ?? 0, next: page.NextShardIterator };
    },

    close() {
      lookups.destroy();
      reads.destroy();
    },
  };
}
