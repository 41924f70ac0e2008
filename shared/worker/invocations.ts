// An event-driven worker, such as one shard of a Lambda function, is served by instances that come and go, at times
// several at once. None of them sees all of its work. So the service keeps its pace, and puts its batches in
// proportion.
import { isHeartbeat, type Report } from "../contract/report.ts";
import type { Grant } from "../control/estimator.ts";
import { SECOND_MS } from "../time.ts";

/** Unused time is saved for this long, so that the gaps between invocations cost no throughput. */
const SAVED_MS = 250;
/** Lambda works on at most this many batches of a shard at once, so no more can be owed for. */
const MAX_BATCHES_AT_ONCE = 10;

/** The time by which the rate will have covered this batch and all earlier ones. */
export function payForBatch(paidUntil: number | undefined, report: Report, { rate }: Grant): number {
  const { records, completedAt, processingMs, batchIntervalMs } = report;
  const costMs = rate > 0 ? (records * SECOND_MS) / rate : batchIntervalMs;
  return Math.ceil(Math.max(paidUntil ?? 0, completedAt - processingMs - SAVED_MS) + costMs);
}

/** What was run up at a very low rate is forgiven once the rate has risen. */
export function limitDebt(paidUntil: number, { rate }: Grant, intervalMs: number, now: number): number {
  return Math.min(paidUntil, Math.ceil(now + MAX_BATCHES_AT_ONCE * Math.max(intervalMs, SECOND_MS / rate)));
}

/**
 * The report as if a whole interval had gone like the time since the last batch. Estimators and demand take a report
 * for an interval's work, and would hold a function to a few of its batches a second.
 */
export function fillInterval(report: Report, lastBatchAt: number): Report {
  const factor = report.batchIntervalMs / Math.max(report.completedAt - lastBatchAt, report.processingMs, 1);
  // A batch that is refused at once would pass for a huge one.
  if (factor <= 1 || isHeartbeat(report) || report.failed) return report;
  const scale = (value: number | undefined) => value && Math.round(value * factor);
  return {
    ...report,
    records: Math.round(report.records * factor),
    processingMs: report.processingMs * factor,
    shards: report.shards.map((shard) => ({ ...shard, records: scale(shard.records), bytes: scale(shard.bytes) })),
    bytes: scale(report.bytes),
    sinkMs: scale(report.sinkMs),
  };
}
