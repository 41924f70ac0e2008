// How fast records arrive, how fast a worker could take them, and when it will have caught up.
// Each is undefined where the reports do not tell.
import { USUAL_LAG_BATCHES } from "../contract/lag.ts";
import type { Shard } from "../contract/report.ts";
import { learnedCost } from "../control/control.ts";
import { capacityAt } from "../control/cost.ts";
import { maxBy, sumBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import { maxKnown, RECENT_MS, recordsPerSecond, sumKnown, timeShare } from "./points.ts";
import { pointsWith } from "./trends.ts";
import type { WorkerView } from "./view.ts";

/** Lag that changes by less than this share of the time passing is steady. */
const STEADY_PACE = 0.02;
/** If a worker reads less than this share of what arrives, the arrival rate cannot be worked out from its lag. */
const MIN_READ_SHARE = 0.02;
/** A count of this many times the usual lag is a burst. */
const BURST_FACTOR = 5;
const CATCH_UP_MS = 30 * MINUTE_MS;

/** A burst that has only just arrived is not old yet, but it is a backlog all the same. */
export function isCaughtUp({ lagMs, lagRecords = 0, intervalMs, points }: WorkerView): boolean {
  const { readRate = 0, shardCount = 0 } = points.at(-1) ?? {};
  const usualMs = USUAL_LAG_BATCHES * intervalMs;
  const isBurst = readRate > 0 && lagRecords > shardCount + (BURST_FACTOR * readRate * usualMs) / 1000;
  return lagMs !== undefined && lagMs <= usualMs && !isBurst;
}

/**
 * The share of arrivals that a worker reads, where lag is known only as an age. A shard whose age grows by half a second
 * each second is read at half the rate of its arrivals. `ageing` is that growth for the oldest shard, and the others
 * are assumed to age in proportion to their lag. `queueing` is the same growth for the scheduling delay.
 */
function readShareByAge(shards: readonly Shard[], queueing: number, ageing: number): number {
  const oldestMs = maxBy(shards, ({ lagMs = 0 }) => lagMs);
  const records = sumBy(shards, (shard) => shard.records ?? 0);
  if (!(oldestMs > 0) || 1 - queueing - ageing < MIN_READ_SHARE) return 1 - queueing - ageing;
  const shardShare = (shard: Shard) => (records > 0 ? (shard.records ?? 0) / records : 1 / shards.length);
  return 1 / sumBy(shards, (shard) => shardShare(shard) / (1 - queueing - (ageing * (shard.lagMs ?? 0)) / oldestMs));
}

/** The share of its recent time that it spent processing. */
export const utilization = ({ recent }: WorkerView): number => timeShare(recent.processingMs, recent);

/**
 * A worker's arrival rate is what it reads, plus what piles up at the source and in its own queue. Lag that came with
 * another worker's shards has not just arrived, so only points with the same shards are compared.
 */
function recentFlow({ points, minutes, detail, lagMs = 0 }: WorkerView) {
  const withLag = pointsWith(points, "lagMs");
  const last = withLag.at(-1);
  if (!last) return undefined;
  const known = withLag.slice(withLag.findLastIndex(({ assignment }) => assignment !== last.assignment) + 1);
  const first = known.findLast(({ at }) => last.at - at >= RECENT_MS) ?? known[0] ?? last;
  if (first === last) return undefined;
  const spanMs = last.at - first.at;
  const between = minutes.filter(({ at }) => at > first.at && at <= last.at);
  const readRate = (sumBy(between, ({ records }) => records) * 1000) / spanMs;
  const queueing =
    ((last.schedulingDelayMs ?? 0) - (first.schedulingDelayMs ?? 0)) / Math.max(spanMs, last.from - first.from);
  const isCounted = last.lagRecords !== undefined && first.lagRecords !== undefined;
  const growthRate = isCounted ? (((last.lagRecords ?? 0) - (first.lagRecords ?? 0)) * 1000) / spanMs : 0;
  const ageing = ((last.lagMs ?? 0) - (first.lagMs ?? 0)) / spanMs;
  const readShare = isCounted ? 1 - queueing : readShareByAge(detail.shards, queueing, ageing);
  return {
    arrivalRate: readShare >= MIN_READ_SHARE ? Math.max(0, readRate / readShare + growthRate) : undefined,
    /** Milliseconds of lag gained each millisecond. */
    pace: isCounted && readRate > 0 ? growthRate / readRate : ageing,
    catchUpMs: isCounted ? ((last.lagRecords ?? 0) * 1000) / -growthRate : lagMs / -ageing,
  };
}

/**
 * A worker that is too new to show a trend reads just what arrives, if it is caught up. Undefined if all are that new.
 */
export function totalArrivalRate(workers: readonly WorkerView[]): number | undefined {
  const flows = workers.map(recentFlow);
  const rates = workers.map((worker, index) =>
    !flows[index] && isCaughtUp(worker) ? worker.points.at(-1)?.readRate : flows[index]?.arrivalRate,
  );
  return flows.some(Boolean) && !rates.includes(undefined) ? sumKnown(rates, (rate) => rate) : undefined;
}

/** The rate at which these workers would be caught up in half an hour. */
export function catchUpRate(workers: readonly WorkerView[]): number | undefined {
  const arrivalRate = totalArrivalRate(workers);
  if (arrivalRate === undefined) return undefined;
  const backlog = ({ lagRecords, lagMs = 0 }: WorkerView) =>
    lagRecords ?? (lagMs / 1000) * (arrivalRate / workers.length);
  return arrivalRate + (sumBy(workers, backlog) * 1000) / CATCH_UP_MS;
}

/** How many times faster the worker must read to catch up in half an hour. */
export function shortfall(worker: WorkerView): number | undefined {
  const factor = (catchUpRate([worker]) ?? 0) / recordsPerSecond(worker.recent);
  return factor > 1 && factor < Infinity ? factor : undefined;
}

/** The higher of the worker's speed while it processes, and the speed that its estimator expects of full batches. */
export function workerCapacity({ recent, control, intervalMs, continuous }: WorkerView): number | undefined {
  if (continuous) return undefined;
  const cost = control && learnedCost(control);
  const speed = recent.records > 0 ? (recent.records * 1000) / Math.max(1, recent.processingMs) : undefined;
  return maxKnown([speed, cost && capacityAt(cost, intervalMs)], (rate) => (Number.isFinite(rate) ? rate : undefined));
}

/** Infinity while lag is not falling. */
export function timeToCatchUpMs(worker: WorkerView): number {
  if (isCaughtUp(worker)) return 0;
  const flow = recentFlow(worker);
  return flow && flow.pace < -STEADY_PACE ? flow.catchUpMs : Infinity;
}

export function lagTrend(worker: WorkerView) {
  const pace = recentFlow(worker)?.pace;
  if (pace === undefined) return null;
  if (isCaughtUp(worker) || Math.abs(pace) <= STEADY_PACE) return "steady";
  return pace > 0 ? "growing" : "falling";
}
