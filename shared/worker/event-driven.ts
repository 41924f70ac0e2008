// Every way in which the service treats an event-driven worker differently from a read loop.
//
// Such a worker, like one shard of a Lambda function, runs only when records arrive. It is served by instances that come
// and go, at times several at once, and none of them sees all of its work. So the service keeps its pace, and puts its
// batches in proportion.
import { isHeartbeat, type Report } from "../contract/report.ts";
import type { Grant } from "../control/estimator.ts";
import { SECOND_MS } from "../time.ts";

/** A worker, or one of its reports. */
export interface MaybeEventDriven {
  eventDriven?: boolean;
}

/** Unused time is saved for this long, so that the gaps between invocations cost no throughput. */
const SAVED_MS = 250;
/** Lambda works on at most this many batches of a shard at once, so no more can be owed for. */
const MAX_BATCHES_AT_ONCE = 10;

/** If not, its silence means a quiet stream and no crash, and its heartbeats only ask for limits. */
export const reportsWhileIdle = ({ eventDriven }: MaybeEventDriven = {}): boolean => !eventDriven;

/** If not, it has no one clock, its name is shared by design, and it cannot keep to a slot. */
export const isOneProcess = ({ eventDriven }: MaybeEventDriven): boolean => !eventDriven;

/** How much of an interval a report stands for, `spanMs` after the last. There may be many in one interval. */
export const partOfInterval = ({ eventDriven, batchIntervalMs }: Report, spanMs: number): number =>
  eventDriven ? Math.min(1, spanMs / batchIntervalMs) : 1;

/**
 * The time by which the rate will have covered this batch and all earlier ones. A loop keeps its own pace, so it owes
 * only for a batch beyond its limit.
 */
export function payForBatch(paidUntil: number | undefined, report: Report, granted: Grant): number | undefined {
  const { records, completedAt, processingMs, batchIntervalMs, eventDriven } = report;
  if (isHeartbeat(report) || !(eventDriven || records > granted.maxRecords)) return paidUntil;
  const costMs = granted.rate > 0 ? (records * SECOND_MS) / granted.rate : batchIntervalMs;
  return Math.ceil(Math.max(paidUntil ?? 0, completedAt - processingMs - SAVED_MS) + costMs);
}

/**
 * What is still owed under a new grant: a debt from a very low rate is forgiven once the rate has risen. An event-driven
 * worker remembers nothing between batches, so it is also told how long to wait.
 */
export function settleDebt(owedUntil: number | undefined, report: Report, { rate }: Grant, now: number) {
  if (!owedUntil || (owedUntil <= now && !report.eventDriven)) return {};
  const longestMs = MAX_BATCHES_AT_ONCE * Math.max(report.batchIntervalMs, SECOND_MS / rate);
  const paidUntil = Math.min(owedUntil, Math.ceil(now + longestMs));
  return { paidUntil, waitMs: report.eventDriven ? Math.max(0, paidUntil - now) : undefined };
}

/**
 * The report as if a whole interval had gone like the time since the last batch. Estimators and demand take a report
 * for an interval's work, and would hold a function to a few of its batches a second.
 */
export function fillInterval(report: Report, lastBatchAt: number): Report {
  const factor = report.batchIntervalMs / Math.max(report.completedAt - lastBatchAt, report.processingMs, 1);
  // A batch that is refused at once would pass for a huge one.
  if (!report.eventDriven || factor <= 1 || isHeartbeat(report) || report.failed) return report;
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
