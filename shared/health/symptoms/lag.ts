// Symptoms of records waiting at the source.
import { USUAL_LAG_BATCHES } from "../../contract/lag.ts";
import type { Policy } from "../../contract/policy.ts";
import { amount, duration, percent } from "../../format.ts";
import { maxBy, sumBy } from "../../numbers.ts";
import { MINUTE_MS } from "../../time.ts";
import { findShardUnreadSince, oldestUnreadTime, streamRetentionMs } from "../ages.ts";
import { timeToCatchUpMs, totalArrivalRate } from "../flow.ts";
import { KEPT_MINUTES } from "../past.ts";
import { maxKnown, type Point } from "../points.ts";
import { detectFirst, quote, type Rule, troubleSince, troubleStart, who } from "../rule.ts";
import { findRise, findTrend, lagReadings, lastingSince, pointsWith, type Trend } from "../trends.ts";
import type { Scope, View, WorkerView } from "../view.ts";

export const LAG_HIGH_FOR_MS = 3 * MINUTE_MS;
/** Lag that will be back under its threshold within this time is not worth paging anyone. */
const MENDS_WITHIN_MS = 5 * MINUTE_MS;
const WARM_UP_BATCHES = 20;
/** Warming up excuses lag only for this long, or workers that keep crashing would be excused for ever. */
const MAX_WARM_UP_MS = 10 * MINUTE_MS;
const MAX_WARM_UP_INTERVALS = 6;
/** Growing lag is reported only once it has reached this share of its threshold. */
const GROWING_FROM_SHARE = 0.25;
/** It must also have stayed above this share of that level, for this long. */
const RAISED_SHARE = 2 / 3;
const RAISED_FOR_MS = 2 * MINUTE_MS;
/** Lag is growing if it gains this share of the time that passes: 3 s a minute. */
const GROWING_SLOPE = 0.05;
/** Above the threshold a slower rise counts too, if the trend's step is this share of the threshold. */
const GROWING_STEP_SHARE = 0.1;
const RISKY_SHARE_OF_RETENTION = 0.5;

/** After a restart, lag of up to this many times its threshold is given time to clear. */
const RESTART_LAG_FACTOR = 2;
const USUAL_WAIT_BATCHES = 3;

/**
 * Even when all is well, a record waits up to an interval for its batch, and then for that batch to end. The fuller the
 * batches are, the more often it is left for the next one too. The fullest of the last few minutes counts, so that one
 * quick batch does not lower the threshold under lag that was usual when it was read.
 */
export function lagThresholdMs({ alarms }: Policy, { intervalMs, points }: Scope): number {
  const recent = points.filter((point) => point.batchMs).slice(-LAG_HIGH_FOR_MS / MINUTE_MS);
  const batchMs = maxKnown(recent, (point) => point.batchMs) ?? 0;
  return Math.max(alarms.lagMs, intervalMs + USUAL_WAIT_BATCHES * Math.min(intervalMs, batchMs));
}

/** The first limit is low, so a new worker with long intervals takes minutes to reach its speed. */
export function isWarmingUp({ minutes }: WorkerView): boolean {
  const sizes = minutes.filter(({ batches }) => batches > 0).map(({ records, batches }) => records / batches);
  const isNew = sumBy(minutes, ({ batches }) => batches) < WARM_UP_BATCHES && minutes.length < KEPT_MINUTES;
  return isNew && (sizes.at(-1) ?? 0) > 2 * (sizes[0] ?? 0);
}

const scopeWorkers = ({ present }: View, { name }: Scope): WorkerView[] =>
  present.filter((worker) => name === undefined || worker.name === name);

/** Whether a symptom should end by itself: a worker is warming up, or lag will soon be under its threshold. */
export function isMending(view: View, scope: Scope, since: number): boolean {
  const warmUpMs = Math.max(MAX_WARM_UP_MS, MAX_WARM_UP_INTERVALS * scope.intervalMs);
  if (view.now - since < warmUpMs && scopeWorkers(view, scope).slice(0, 1).some(isWarmingUp)) return true;
  const trend = findTrend(lagReadings(scope.points.slice(-3)));
  if (!trend || trend.slope >= 0) return false;
  return trend.low + trend.slope * MENDS_WITHIN_MS <= lagThresholdMs(view.policy, scope);
}

/** Whether the worker that is furthest behind has lately taken another's place, and may just be making up for the gap. */
function isMakingUp(view: View, scope: Scope, since: number): boolean {
  const { members = [], lagMs = 0 } = scopeWorkers(view, scope)[0] ?? {};
  const startedAt = members.length > 1 ? (members.at(-1)?.minutes[0]?.at ?? 0) : 0;
  const isRecent = view.now - Math.min(since, startedAt) < MAX_WARM_UP_MS;
  return isRecent && lagMs <= RESTART_LAG_FACTOR * lagThresholdMs(view.policy, scope);
}

function describeLag(view: View, scope: Scope) {
  const { lagMs = 0, lagRecords, readRate = 0 } = pointsWith(scope.points, "lagMs").at(-1) ?? {};
  const workers = scopeWorkers(view, scope);
  const arrivalRate = totalArrivalRate(workers);
  const worker = workers[0]?.name ?? "";
  return {
    evidence: { lagMs, lagRecords, readRate, arrivalRate, worker },
    behind: duration(lagMs) + (lagRecords === undefined ? "" : ` (${amount(lagRecords)} records)`),
    rates: [
      `It reads ${amount(readRate)} records a second`,
      arrivalRate === undefined ? "." : `, and ${amount(arrivalRate)} arrive.`,
      workers.length > 1 ? ` Worker ${quote(worker)} is furthest behind.` : "",
    ].join(""),
  };
}

export const detectHighLag: Rule = (view) =>
  detectFirst(view.scopes, (scope) => {
    const thresholdMs = lagThresholdMs(view.policy, scope);
    const withLag = { ...scope, points: pointsWith(scope.points, "lowLagMs") };
    const isHigh = ({ lowLagMs = 0, paused }: Point) => lowLagMs > thresholdMs && !paused;
    const since = troubleSince(view, withLag, LAG_HIGH_FOR_MS, isHigh);
    if (since === undefined || isMending(view, scope, since) || isMakingUp(view, scope, since)) return undefined;
    const { evidence, behind, rates } = describeLag(view, scope);
    const catchUpMs = maxBy(scopeWorkers(view, scope), timeToCatchUpMs);
    const isCatchingUp = catchUpMs > 0 && catchUpMs < Infinity;
    return {
      summary: `${who(scope)} is ${behind} behind, and has been over the threshold of ${duration(thresholdMs)} for ${duration(view.now - since)}. ${rates}`,
      since,
      evidence: { ...evidence, thresholdMs },
      remedy: isCatchingUp
        ? `At this pace it catches up in ${duration(catchUpMs)}. If that is soon enough, set alarms.mutedUntil; if not, add capacity.`
        : "Remove what holds the group back, starting with the likely cause. If this much lag does no harm, raise alarms.lagMs.",
    };
  });

export const detectGrowingLag: Rule = (view) =>
  detectFirst(view.scopes, (scope) => {
    const thresholdMs = lagThresholdMs(view.policy, scope);
    const lagMs = pointsWith(scope.points, "lowLagMs").at(-1)?.lowLagMs ?? 0;
    const matters = ({ slope, step }: Trend) =>
      lagMs > thresholdMs ? step >= GROWING_STEP_SHARE * thresholdMs || slope >= GROWING_SLOPE : slope >= GROWING_SLOPE;
    const leastMs = Math.max(GROWING_FROM_SHARE * thresholdMs, USUAL_LAG_BATCHES * scope.intervalMs);
    const sincePause = scope.points.slice(scope.points.findLastIndex(({ paused }) => paused) + 1);
    // Without this, a bump from some minutes ago and a rise that has only just begun would pass for one long rise.
    const isRaised = ({ lowLagMs = 0 }: Point) => lowLagMs > RAISED_SHARE * leastMs;
    const staysRaised = lastingSince(pointsWith(sincePause, "lowLagMs"), RAISED_FOR_MS, isRaised) !== undefined;
    const rise = lagMs >= leastMs && staysRaised && findRise(lagReadings(sincePause), matters);
    if (!rise || isMending(view, scope, rise.since)) return undefined;
    const since = troubleStart(view, scope, rise.since, (point) => point.hasLagRisen && (point.lagMs ?? 0) >= leastMs);
    const { evidence, behind, rates } = describeLag(view, scope);
    return {
      summary: `${who(scope)} has been falling behind for ${duration(view.now - since)}, and is now ${behind} behind. ${rates}`,
      since,
      evidence: { ...evidence, gainedMsPerMinute: rise.slope * MINUTE_MS },
      remedy: "Unless this is a passing peak, remove what holds the group back before the lag gets high.",
    };
  });

export const detectRetentionRisk: Rule = (view) => {
  const retentionMs = streamRetentionMs(view);
  const unreadSince = oldestUnreadTime(view);
  if (retentionMs === undefined || unreadSince === undefined) return undefined;
  const ageMs = view.now - unreadSince;
  if (ageMs <= RISKY_SHARE_OF_RETENTION * retentionMs) return undefined;
  const expiresInMs = Math.max(0, retentionMs - ageMs);
  const outlook = expiresInMs > 0 ? `Left unread, it expires in ${duration(expiresInMs)}.` : "Records are being lost.";
  const shard = findShardUnreadSince(view, unreadSince)?.id;
  return {
    summary: `The oldest unread record${shard === undefined ? "" : `, on shard ${quote(shard)},`} is about ${duration(ageMs)} old, ${percent(ageMs / retentionMs)} of the stream's retention of ${duration(retentionMs)}. ${outlook}`,
    evidence: { ageMs, retentionMs, expiresInMs, shard },
    remedy: `Raise the stream's retention now, which buys time, and then ${view.policy.paused ? "resume the group" : "remove what holds the group back"}.`,
  };
};
