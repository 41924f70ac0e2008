// A day of minutes in about 40 rows. The last 30 are kept as they are. Older ones are merged with their neighbours, the
// most alike first (bottom-up segmentation), so what survives is how things usually were, and when they changed.
import { DAY_MS } from "../time.ts";
import { firstReportTime, type Minute, mergeMinutes, startOfMinute } from "./minutes.ts";

export const KEPT_MINUTES = 30;
const OLD_ROWS = 10;
/** A cost that has held for this long is the usual one. */
export const REMEMBERED_MS = DAY_MS;

/** What tells one stretch of time from another. Costs and delays are logarithms, so that their ratios count. */
function traits(minute: Minute): number[] {
  const { spanMs, batches, records, processingMs, failedBatches = 0, sinkMs = 0, gcMs = 0, backpressuredMs } = minute;
  const logCost = (ms: number) => Math.log((ms + 1) / (records + 1));
  const logSeconds = (ms = 0) => Math.log1p(ms / 1000) / 2;
  const lagMs = minute.lowLagMs ?? ((minute.lowLagRecords ?? 0) * spanMs) / (records + 1);
  const shares = [failedBatches / (batches || 1), backpressuredMs / (spanMs || 1), gcMs / (spanMs || 1)];
  return [logCost(processingMs), logCost(sinkMs), logSeconds(lagMs), logSeconds(minute.lowDelayMs), ...shares];
}

function mergeMostAlike(rows: Minute[]): void {
  const all = rows.map(traits);
  const distances = all
    .slice(1)
    .map((next, index) =>
      next.reduce((total, value, trait) => total + Math.abs(value - (all[index]?.[trait] ?? 0)), 0),
    );
  const index = Math.max(0, distances.indexOf(Math.min(...distances)));
  const [first, second] = rows.slice(index, index + 2) as [Minute, Minute];
  rows.splice(index, 2, { ...mergeMinutes(first, second), from: firstReportTime(first, 0) });
}

export function downsampleMinutes(minutes: readonly Minute[]): Minute[] {
  const forgottenAt = (minutes.at(-1)?.at ?? 0) - REMEMBERED_MS;
  const old: Minute[] = [];
  for (const minute of minutes.slice(0, -KEPT_MINUTES)) {
    if (minute.at > forgottenAt && old.push(minute) > OLD_ROWS) mergeMostAlike(old);
  }
  return [...old, ...minutes.slice(-KEPT_MINUTES)];
}

/**
 * Adds a worker's latest minutes to those that it has archived. Joining the same ones twice, or late, changes nothing.
 */
export function joinMinutes(archived: readonly Minute[], latest: readonly Minute[]): Minute[] {
  const archivedUntil = archived.at(-1)?.at ?? 0;
  const newer = latest.filter(({ at }) => at > archivedUntil);
  const from = newer[0] ? startOfMinute(newer[0].at) : Infinity;
  return [...archived.filter(({ at }) => at < from), ...newer];
}
