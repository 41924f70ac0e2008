// The schema of a Structured Streaming progress event, and its conversion to a report.
import * as z from "zod";
import type { Report, Shard } from "../contract/report.ts";
import { count, durationMs, instant, intervalMs, workerId } from "../contract/values.ts";
import { sumBy } from "../numbers.ts";
import { SECOND_MS } from "../time.ts";
import { sourceMetricsSchema, sourceShards } from "./source-shards.ts";

const MAX_SOURCES = 1000;

const sourceSchema = z.object({
  numInputRows: count,
  inputRowsPerSecond: z.unknown().optional(),
  startOffset: z.unknown().optional(),
  endOffset: z.unknown().optional(),
  latestOffset: z.unknown().optional(),
  metrics: sourceMetricsSchema,
});
type Source = z.output<typeof sourceSchema>;

const progressSchema = z
  .object({
    id: z.string().optional(),
    runId: z.string().optional(),
    name: z.string().nullish(),
    timestamp: instant.describe("When the trigger began"),
    batchDuration: durationMs.optional(),
    numInputRows: count.nullish(),
    durationMs: z
      .object({ triggerExecution: durationMs, walCommit: durationMs, commitOffsets: durationMs })
      .partial()
      .optional(),
    sources: z.array(sourceSchema).max(MAX_SOURCES).optional(),
  })
  .superRefine(({ runId, batchDuration, durationMs, numInputRows, sources }, context) => {
    const require = (...path: string[]) => context.addIssue({ code: "custom", path, message: "is required" });
    const hasTime = (batchDuration ?? durationMs?.triggerExecution) !== undefined;
    const hasRows = (numInputRows ?? sources) !== undefined;
    const isIdleEvent = runId !== undefined && !hasTime && !hasRows;
    if (!hasTime && !isIdleEvent) require("durationMs", "triggerExecution");
    if (!hasRows && !isIdleEvent) require("numInputRows");
  });
export type SparkProgress = z.output<typeof progressSchema>;

/** A StreamingQueryProgress, a QueryProgressEvent around one, or a QueryIdleEvent. Other fields are ignored. */
export const sparkProgressSchema = z.preprocess(
  (event) => (typeof event === "object" && event !== null && "progress" in event ? event.progress : event),
  progressSchema,
);

export const sparkQuerySchema = z.strictObject({
  batchIntervalMs: z.coerce
    .number()
    .pipe(intervalMs)
    .optional()
    .describe("The trigger's interval, which the event lacks. Required if the policy has none"),
  worker: workerId.optional(),
});
export type SparkQuery = z.output<typeof sparkQuerySchema>;

/**
 * Spark counts a row again for each action that `foreachBatch` runs on it, so the offsets bound the count. A throttled
 * source spends its limit in offsets, which on a compacted topic are far more than its rows, so there they are the
 * count.
 */
function countRecords({ numInputRows }: Source, partitions: Shard[], isThrottled: boolean): number {
  const offsets = partitions.length === 0 ? Infinity : sumBy(partitions, ({ records }) => records ?? Infinity);
  return isThrottled && offsets < Infinity ? offsets : Math.min(numInputRows, offsets);
}

/** Spark 4.1 prints rates to one decimal place. */
const RATE_ROUNDING = 0.05;

/**
 * A lower bound on the time since the previous trigger. Spark does not report that time, but divides by it to get
 * `inputRowsPerSecond`. For the first trigger that rate is 0, missing or "NaN", and the result is 0.
 */
export const sinceLastTriggerMs = ({ sources = [] }: SparkProgress): number =>
  sources.reduce((most, { numInputRows, inputRowsPerSecond: rate }) => {
    const isKnown = typeof rate === "number" && rate > 0;
    return isKnown ? Math.max(most, Math.floor((numInputRows / (rate + RATE_ROUNDING)) * SECOND_MS)) : most;
  }, 0);

/** A query queues no batches: after a long one, the next trigger starts late. That is its scheduling delay. */
export const triggerDelayMs = (sinceLastMs: number, batchIntervalMs: number): number =>
  Math.max(0, sinceLastMs - batchIntervalMs);

/** The source that the "headgate" format throttles under this worker's name, if the query has one. */
export const findThrottledSource = ({ sources = [] }: SparkProgress, worker: string | undefined): Source | undefined =>
  sources.find(({ metrics }) => worker !== undefined && metrics?.headgateWorker === worker);

/** The fields of a report that do not depend on the trigger's interval. With `only`, other sources do not count. */
export function progressToBatch(
  progress: SparkProgress,
  only?: Source,
): Omit<Report, "batchIntervalMs" | "schedulingDelayMs"> {
  const { triggerExecution, walCommit, commitOffsets } = progress.durationMs ?? {};
  const triggerMs = progress.batchDuration ?? triggerExecution ?? 0;
  const waitedMs = sumBy(progress.sources ?? [], ({ metrics }) => metrics?.headgateWaitedMs ?? 0);
  const sources = (only ? [only] : (progress.sources ?? [])).map((source, index) => ({
    source,
    partitions: sourceShards(source, index),
  }));
  return {
    completedAt: progress.timestamp + Math.round(triggerMs),
    records:
      sources.length === 0
        ? (progress.numInputRows ?? 0)
        : sumBy(sources, ({ source, partitions }) => countRecords(source, partitions, source === only)),
    processingMs: Math.max(0, triggerMs - waitedMs),
    checkpointMs: walCommit === undefined ? undefined : walCommit + (commitOffsets ?? 0),
    shards: sources.flatMap(({ partitions }) => partitions),
  };
}
