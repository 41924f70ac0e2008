// What a worker's records usually cost, by all that is remembered of its lineage, and whether they cost more now.
import { sumBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import { isCaughtUp } from "./flow.ts";
import { firstReportTime, type Minute } from "./minutes.ts";
import { traceBack } from "./trends.ts";
import type { WorkerView } from "./view.ts";

/** A cost must have held for this long to be usual, or for an eighth of the time if that is less. */
const USUAL_FOR_MS = 4 * MINUTE_MS;
export const SLOWER_FACTOR = 1.5;
/** The batches of a worker that is behind are cut to fit, so they take about as long as its fullest ones ever did. */
const FITTED_SHARE = 0.8;

type Part = "processingMs" | "sinkMs";

export const costPerRecord = (minute: Minute, part: Part): number => (minute[part] ?? 0) / minute.records;
const costPerBatch = (minute: Minute, part: Part): number => (minute[part] ?? 0) / minute.batches;

/** A good stretch of time. The very best minute may have been luck. */
function findUsual(minutes: readonly Minute[], part: Part): Minute | undefined {
  const timed = minutes.filter((minute) => minute.records > 0 && minute[part]);
  let leftMs = Math.min(USUAL_FOR_MS, sumBy(timed, ({ spanMs }) => spanMs) / 8);
  return timed
    .sort((a, b) => costPerRecord(a, part) - costPerRecord(b, part))
    .find(({ spanMs }) => {
      leftMs -= spanMs;
      return leftMs < 0;
    });
}

/** Undefined unless this part of the worker's time is now well above its usual cost for each record. */
export function findSlowdown(worker: WorkerView, part: Part) {
  const { recent, remembered, intervalMs } = worker;
  const usual = findUsual(remembered.minutes, part);
  if (!usual || recent.records === 0) return undefined;
  const [msPerRecord, usualMsPerRecord] = [costPerRecord(recent, part), costPerRecord(usual, part)];
  // Smaller batches also raise the time for each record, but they lower the time for each batch.
  const leastBatchMs = (isCaughtUp(worker) ? 1 : FITTED_SHARE) * costPerBatch(usual, part);
  const isSlow = (minute: Minute) =>
    costPerRecord(minute, part) >= SLOWER_FACTOR * usualMsPerRecord && costPerBatch(minute, part) >= leastBatchMs;
  if (!isSlow(recent)) return undefined;
  const stretches = remembered.minutes
    .filter(isSlow)
    .map((minute) => ({ from: firstReportTime(minute, intervalMs), at: minute.at }));
  return {
    msPerRecord,
    usualMsPerRecord,
    factor: msPerRecord / usualMsPerRecord,
    since: traceBack(recent.at, stretches),
  };
}

/** A worker whose sink takes less than this share of its time has not been slowed by it. */
export const SINK_SHARE = 0.5;

/**
 * The slowdowns of the workers, if most have one that may be their sink's. Workers that do not time their sink cannot
 * show that it is, so that is assumed.
 */
export function findSharedSlowdowns(present: readonly WorkerView[]) {
  const maybeSink = present.filter(({ recent }) => (recent.sinkMs ?? Infinity) > SINK_SHARE * recent.processingMs);
  const slowdowns = maybeSink.flatMap((worker) => findSlowdown(worker, "processingMs") ?? []);
  return slowdowns.length > present.length / 2 ? slowdowns : undefined;
}
