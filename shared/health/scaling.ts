// How many workers a group needs.
//
//   workers = (arrival rate + backlog ÷ 30 minutes) ÷ what one worker can read
//
// Lag alone cannot tell how many are missing, or whether any would help. So this goes by load, and rises only while
// nothing stands in the way of a further worker. It keeps no state: the number that are running stays the answer until
// one of them is full, or until fewer would have had room to spare for a quarter of an hour.
import { type Code, isSymptom, moreWorkersWontHelp } from "../contract/findings.ts";
import { isSetByEstimator, type Limiter } from "../control/limiter.ts";
import { maxBy, quantile, sumBy, wholePart } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import { isCaughtUp } from "./flow.ts";
import { FULL_SHARE, hasBeenBusy, missingRate, peakRate, staysBehind, typicalFullRate } from "./load.ts";
import { recordsPerSecond } from "./points.ts";
import { findSharedSlowdowns } from "./usual.ts";
import type { View, WorkerView } from "./view.ts";

/**
 * The count to rise to, and the count to fall to: enough workers that the peak of the last `spanMs` would take `share`
 * of their capacity. A peak counts for longer than a worker takes to start, so that one on its way is not cancelled.
 */
const RISING = { share: 0.86, spanMs: 5 * MINUTE_MS };
const FALLING = { share: 0.8, spanMs: 15 * MINUTE_MS };
/** Lag is lopsided if a typical shard has less than this share of the worst shard's. */
const TYPICAL_LAG_SHARE = 0.1;

/** Under these, what the group may read follows from how many workers it has. */
const PER_WORKER_LIMITERS: Limiter[] = ["maxRatePerWorker", "maxRecordsPerBatch", "paused"];

export const countShards = ({ shards }: View): number => shards.filter(({ state }) => !state).length;

/**
 * A worker reads whole shards, and the one that is dealt the most must have room too. `exact` workers would do if load
 * could be divided freely. `hottest` is the load of the busiest shard, as a multiple of the mean.
 */
function dealShards(view: View, exact: number, hottest = 1): number {
  const shards = countShards(view);
  if (shards < exact) return Math.ceil(exact);
  const shardsEach = Math.max(1, wholePart(shards / exact - (hottest - 1)));
  return Math.max(1, Math.ceil(shards / shardsEach));
}

/** As far as the workers' totals show it. */
function hottestShard(view: View): number {
  const readRate = ({ recent }: WorkerView) => recordsPerSecond(recent);
  const highest = maxBy(view.present, (worker) => readRate(worker) / (worker.recent.shardCount || Infinity));
  return Math.max(1, (highest * countShards(view)) / sumBy(view.present, readRate) || 1);
}

const workersForPeak = (view: View, fullRate: number, { share, spanMs }: typeof RISING, hottest = 1): number =>
  dealShards(view, peakRate(view, spanMs) / ((fullRate * share) / FULL_SHARE), hottest);

/** The workers that would keep up and catch up. It may be more than there are shards. */
function workersForLoad(view: View, fullRate: number): number {
  const rate = peakRate(view, RISING.spanMs) + sumBy(view.present, missingRate);
  return Math.max(workersForPeak(view, fullRate, RISING), dealShards(view, rate / fullRate));
}

/** For a group that has been found to have too few, if it had as many shards as it liked. */
export const workersToCatchUp = (view: View): number =>
  Math.max(view.present.length + 1, workersForLoad(view, typicalFullRate(view) ?? Infinity));

const isBehind = (worker: WorkerView): boolean => worker.lagMs !== undefined && !isCaughtUp(worker);

const isLimitedBy = ({ granted }: WorkerView, limiters: Limiter[]): boolean =>
  limiters.includes(granted?.limitedBy ?? "estimate");

/** As when a shard is stuck or has a hot key. Quiet shards are left out. */
function hasLopsidedLag({ detail }: WorkerView): boolean {
  const lags = detail.shards.flatMap(({ state, records, lagRecords, lagMs }) => {
    const lag = lagRecords ?? lagMs ?? 0;
    return state || (records === 0 && lag === 0) ? [] : lag;
  });
  // Just below the middle, so that of two shards it is the one with less.
  return quantile(lags, 0.49) < TYPICAL_LAG_SHARE * quantile(lags, 1);
}

/** These are about one shard or worker. They say nothing of whether the rest of the group has enough workers. */
const LOCAL_CAUSES: Code[] = ["shard-stuck", "skew", "slow-worker"];

/** A worker whose limit further workers could not get past. */
export const findLimitedWorker = ({ present, isEnforced }: View): WorkerView | undefined =>
  present.find(
    (worker) =>
      isEnforced &&
      (isLimitedBy(worker, PER_WORKER_LIMITERS) ||
        (isBehind(worker) && !isSetByEstimator(worker.granted?.limitedBy ?? "estimate"))),
  );

/** Whether further workers would gain nothing. A finding takes minutes to be sure, so the first signs count too. */
function wouldWorkersNotHelp(view: View, found: readonly Code[]): boolean {
  if (found.some((code) => moreWorkersWontHelp(code) && !LOCAL_CAUSES.includes(code))) return true;
  return findLimitedWorker(view) !== undefined || findSharedSlowdowns(view.present) !== undefined;
}

/** The workers that its backlog, or its being full, calls for. 0 if there is no such call, or no use in it. */
function leastWorkers(view: View, found: readonly Code[], fullRate: number): number {
  const { present } = view;
  const isShort = found.includes("under-provisioned");
  const isAnyFull = present.some((worker) => hasBeenBusy(worker, { ...RISING, share: FULL_SHARE }));
  const hasBacklog = present.some(isBehind);
  if (!(isShort || hasBacklog || isAnyFull) || wouldWorkersNotHelp(view, found)) return 0;
  if (isShort) return workersToCatchUp(view);

  const isLopsided = (worker: WorkerView) => isBehind(worker) && hasLopsidedLag(worker);
  if (present.some(isLopsided) || found.some((code) => LOCAL_CAUSES.includes(code))) {
    // Then lag counts for nothing, and neither does one full worker.
    const busy = present.filter((worker) => hasBeenBusy(worker, RISING) && !isLopsided(worker));
    return busy.length > present.length / 2 ? workersForPeak(view, fullRate, RISING) : 0;
  }
  return Math.max(isAnyFull ? workersForLoad(view, fullRate) : 0, hasBacklog ? present.length : 0);
}

/** What to scale the group to. `found` are the codes of its findings. Undefined until a worker's speed is known. */
export function workersNeeded(view: View, found: readonly Code[]): number | undefined {
  const { present, group, shards, now } = view;
  const fullRate = typicalFullRate(view);
  // In a crash loop, names outnumber the workers that are running.
  if (fullRate === undefined || found.includes("crash-loop")) return undefined;
  const most = countShards(view) || Infinity;
  const running = Math.min(present.length, most);
  if (view.isEnforced && present.some((worker) => isLimitedBy(worker, PER_WORKER_LIMITERS))) return running;

  const isKnownLongEnough = now - (group.points[0]?.from ?? now) >= FALLING.spanMs;
  // What a group in trouble reads says little of what it must.
  const isWell = !found.some(isSymptom) && !present.some(staysBehind) && !shards.some(({ isUnread }) => isUnread);
  const fewest = workersForPeak(view, fullRate, FALLING, hottestShard(view));
  const kept = isKnownLongEnough && isWell ? Math.min(running, fewest) : running;
  return Math.min(most, Math.max(kept, leastWorkers(view, found, fullRate)));
}
