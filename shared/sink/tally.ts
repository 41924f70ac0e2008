// What one worker has done in one round of the search.
import { lagOf } from "../contract/lag.ts";
import { isHeartbeat, type Report } from "../contract/report.ts";
import { roundFigure } from "../format.ts";

export interface Tally {
  /**
   * Batches so far, where several in one interval count as one, and a long one as two. It is negative while the sink
   * settles.
   */
  batches: number;
  /** When the last of them ended, and the time that those after the settling have covered. */
  endedAt: number;
  spanMs: number;
  busyMs: number;
  sent: number;
  stored: number;
  tries: number;
  failures: number;
  /** How many of the tries the cap held back. */
  limitedTries: number;
  /** Its lag when the measuring began, and now: in records or else, if `isAge`, in milliseconds. */
  firstLag?: number;
  lag?: number;
  isAge: boolean;
}

export const newTally = (endedAt: number, settling: number): Tally => ({
  ...{ batches: -settling, endedAt, spanMs: 0, busyMs: 0, sent: 0, stored: 0 },
  ...{ tries: 0, failures: 0, limitedTries: 0, isAge: false },
});

export function addToTally(last: Tally, report: Report, isLimited: boolean): Tally {
  const { records, processingMs, schedulingDelayMs, failed, completedAt, batchIntervalMs } = report;
  const { lagRecords, lagMs } = lagOf(report.shards);
  const elapsedMs = Math.max(0, completedAt - last.endedAt);
  const lag = lagRecords ?? lagMs;
  // It was read long before the round began, so it shows nothing of the round's cap.
  if (last.spanMs === 0 && processingMs + schedulingDelayMs > elapsedMs + batchIntervalMs)
    return { ...last, endedAt: completedAt };
  const batches = roundFigure(
    last.batches + Math.min(2, Math.min(1, elapsedMs / batchIntervalMs) * Math.max(1, processingMs / batchIntervalMs)),
  );
  const next = { ...last, batches, endedAt: completedAt, lag, isAge: lagRecords === undefined };
  if (batches < 1 / 2 && last.spanMs === 0) return { ...next, firstLag: lag };
  const tries = Number(!isHeartbeat(report));
  return {
    ...next,
    spanMs: last.spanMs + elapsedMs,
    busyMs: last.busyMs + tries * Math.max(1, Math.round(processingMs)),
    sent: last.sent + records,
    stored: last.stored + (failed ? 0 : records),
    tries: last.tries + tries,
    failures: last.failures + Number(Boolean(failed)),
    limitedTries: last.limitedTries + (isLimited ? tries : 0),
  };
}

/** The records that arrived meanwhile. Without a lag, all that was stored is taken to be needed. */
export function countArrivals({ stored, spanMs, firstLag, lag, isAge }: Tally): number {
  if (lag === undefined || firstLag === undefined) return stored;
  const growth = lag - firstLag;
  // A lag that does not move by a single record only stands for a large backlog.
  if (growth === 0) return 0;
  return Math.max(0, isAge ? (stored * spanMs) / Math.max(1, spanMs - growth) : stored + growth);
}
