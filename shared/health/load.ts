// What scaling is worked out from: how much a group must read, and how much one worker can. These are taken over several
// minutes, because a count of workers that followed every change in them would flap.
import { USUAL_LAG_BATCHES } from "../contract/lag.ts";
import { learnedCost } from "../control/control.ts";
import { capacityAt } from "../control/cost.ts";
import { quantile } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import { catchUpRate, utilization, workerCapacity } from "./flow.ts";
import { mergeLatest, type Point, recordsPerSecond, STEADY_MS, timeShare } from "./points.ts";
import type { View, WorkerView } from "./view.ts";

/** A worker is full at this share of its capacity, which is about as much as its limits let it use. */
export const FULL_SHARE = 0.91;
/** A worker that is behind, and spends this share of its time processing, is reading all that it can. */
export const BUSY_SHARE = 0.6;
const CAPACITY_OVER_MS = 15 * MINUTE_MS;

/** For more than a moment, such as the one that a rebalance costs. */
export const staysBehind = ({ points, intervalMs }: WorkerView): boolean =>
  points.slice(-3).every(({ lagMs = 0 }) => lagMs > USUAL_LAG_BATCHES * intervalMs);

/** What a worker could read in full batches. This is steadier than its estimator, which follows every batch. */
function steadyCapacity(worker: WorkerView): number | undefined {
  const { batches = 0, records = 0, processingMs = 0 } = mergeLatest(worker.minutes, CAPACITY_OVER_MS) ?? {};
  if (records === 0 || worker.continuous) return workerCapacity(worker);
  const fixedMs = (worker.control && learnedCost(worker.control)?.fixedMs) ?? 0;
  const perRecordMs = (processingMs - batches * fixedMs) / records;
  const learned = perRecordMs > 0 ? capacityAt({ fixedMs, perRecordMs }, worker.intervalMs) : 0;
  return Math.max(learned, (records * 1000) / Math.max(1, processingMs));
}

/** The records a second that a typical worker reads when it is full. Undefined if no worker's speed is known. */
export function typicalFullRate({ present }: View): number | undefined {
  const rates = present.flatMap((worker) => {
    const readRate = Math.max(recordsPerSecond(worker.recent), worker.points.at(-1)?.readRate ?? 0);
    const isSaturated = staysBehind(worker) && utilization(worker) >= BUSY_SHARE;
    return (isSaturated ? readRate : FULL_SHARE * (steadyCapacity(worker) ?? 0)) || [];
  });
  return rates.length > 0 ? quantile(rates, 0.5) : undefined;
}

/** What was read in a minute, without the part that only worked off a backlog. */
function freshRate(point: Point, before: Point = point): number {
  const seconds = Math.max(STEADY_MS, point.at - before.at) / 1000;
  if (point.lagRecords === undefined || before.lagRecords === undefined) {
    return point.readRate / (1 + Math.max(0, (before.lagMs ?? 0) - (point.lagMs ?? 0)) / 1000 / seconds);
  }
  return Math.max(0, point.readRate - Math.max(0, before.lagRecords - point.lagRecords) / seconds);
}

/** The group's highest such rate within `spanMs`, each minute being averaged with the one before. */
export function peakRate({ group }: View, spanMs: number): number {
  // The last minute is still filling. A count that rested on it would waver.
  const points = group.points.slice(0, Math.max(1, group.points.length - 1));
  const since = (points.at(-1)?.at ?? 0) - spanMs;
  const rates = points.map((point, index) => ({ at: point.at, rate: freshRate(point, points[index - 1]) }));
  const smoothed = rates.map(({ at, rate }, index) => (at < since ? 0 : (rate + (rates[index - 1]?.rate ?? rate)) / 2));
  return Math.max(0, ...smoothed);
}

/** How much more a worker must read each second to keep up, and to clear its backlog in half an hour. */
export const missingRate = (worker: WorkerView): number =>
  staysBehind(worker) ? Math.max(0, (catchUpRate([worker]) ?? 0) - recordsPerSecond(worker.recent)) : 0;

/** Whether it is falling behind, or was busy for `share` of two minutes together within `spanMs`. */
export function hasBeenBusy(worker: WorkerView, { share, spanMs }: { share: number; spanMs: number }): boolean {
  const wereBusy = worker.minutes
    .slice(0, -1)
    .filter(({ at }) => worker.lastReportAt - at <= spanMs)
    .map((minute) => timeShare(minute.processingMs, minute) >= share);
  return staysBehind(worker) || wereBusy.some((wasBusy, index) => wasBusy && wereBusy[index - 1]);
}
