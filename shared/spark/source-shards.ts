// Each kind of source tells its lag in its own way. This turns a progress event's source into shards.
import * as z from "zod";
import type { Shard } from "../contract/report.ts";
import { kafkaPartitions } from "./kafka-offsets.ts";

/** Spark writes every metric as text. One that is missing, or is no amount, is unknown. */
const amount = z
  .union([z.number(), z.string().trim().min(1).transform(Number)])
  .pipe(z.number().min(0).max(Number.MAX_SAFE_INTEGER))
  .transform(Math.round)
  .optional()
  .catch(undefined);

export const sourceMetricsSchema = z
  .object({
    // Kinesis.
    maxMsBehindLatest: amount,
    // Pub/Sub.
    numRecordsReadyToProcess: amount,
    // Kafka, and sources modelled on it.
    maxOffsetsBehindLatest: amount,
    // Delta and Auto Loader.
    numBytesOutstanding: amount,
    // The "headgate" format, which wraps any of them.
    headgateWorker: z.string().optional(),
    headgateWaitedMs: amount,
  })
  .optional()
  .catch(undefined);

const kinesisOffsetsSchema = z.array(
  z.object({
    shard: z.object({ stream: z.string(), shardId: z.string() }),
    closed: z.unknown().optional(),
    msBehindLatest: amount,
  }),
);

interface Source {
  numInputRows: number;
  startOffset?: unknown;
  endOffset?: unknown;
  latestOffset?: unknown;
  metrics?: z.output<typeof sourceMetricsSchema>;
}

function kinesisShards({ endOffset }: Source): Shard[] {
  const { data: offsets = [] } = kinesisOffsetsSchema.safeParse(endOffset);
  const hasManyStreams = new Set(offsets.map(({ shard }) => shard.stream)).size > 1;
  return offsets.map(({ shard: { stream, shardId }, closed, msBehindLatest }) => ({
    id: hasManyStreams ? `${stream}-${shardId}` : shardId,
    ...(String(closed) === "true" ? { state: "finished" } : { lagMs: msBehindLatest }),
  }));
}

/** Spark does not say how many rows the waiting files hold. A rise or fall is right whatever their real size. */
const ASSUMED_ROW_BYTES = 1000;

const hasLag = ({ lagRecords, lagMs }: Shard): boolean => (lagRecords ?? lagMs) !== undefined;

/** The source's partitions if its offsets give their lag, or else the source as one shard if its metrics give any. */
export function sourceShards(source: Source, index: number): Shard[] {
  const partitions = [...kafkaPartitions(source), ...kinesisShards(source)];
  const { maxMsBehindLatest, numRecordsReadyToProcess, maxOffsetsBehindLatest, numBytesOutstanding } =
    source.metrics ?? {};
  const outstandingRows = numBytesOutstanding && Math.ceil(numBytesOutstanding / ASSUMED_ROW_BYTES);
  const whole = {
    id: `source-${index}`,
    records: source.numInputRows,
    lagMs: maxMsBehindLatest,
    lagRecords: numRecordsReadyToProcess ?? maxOffsetsBehindLatest ?? outstandingRows,
  };
  return hasLag(whole) && !partitions.some(hasLag) ? [whole] : partitions;
}
