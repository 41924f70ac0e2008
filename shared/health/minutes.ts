// Reports rolled up by the minute, so that findings see the same span of time whatever the batch interval.
import { isHeartbeat, type Report } from "../contract/report.ts";
import type { Grant } from "../control/estimator.ts";
import { MINUTE_MS } from "../time.ts";

const KEPT_MINUTES = 30;

export interface Minute {
  /** Its start. */
  at: number;
  batches: number;
  records: number;
  processingMs: number;
}

/** Adds a counted report to the latest minute, or opens the next. `granted` is what the worker had been allowed. */
export function rollUp(minutes: readonly Minute[], report: Report, _granted: Grant): Minute[] {
  const at = report.completedAt - (report.completedAt % MINUTE_MS);
  const last = minutes.at(-1);
  const open = last && last.at >= at ? last : { at, batches: 0, records: 0, processingMs: 0 };
  const minute = {
    at: open.at,
    batches: open.batches + (isHeartbeat(report) ? 0 : 1),
    records: open.records + report.records,
    processingMs: open.processingMs + report.processingMs,
  };
  return [...minutes.filter((each) => each !== open), minute];
}

/** The latest of both lists. Joining the same minutes twice changes nothing. */
export function joinMinutes(older: readonly Minute[], newer: readonly Minute[]): Minute[] {
  const from = newer[0]?.at ?? Infinity;
  return [...older.filter(({ at }) => at < from), ...newer].slice(-KEPT_MINUTES);
}
