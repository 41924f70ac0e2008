// Records are waiting at the source.
import { USUAL_LAG_BATCHES } from "../../contract/lag.ts";
import type { Policy } from "../../contract/policy.ts";
import { maxBy, sumBy } from "../../numbers.ts";
import { MINUTE_MS } from "../../time.ts";
import { arrivalRateOf, catchUpMsOf, retentionMsOf, unreadSinceOf } from "../figures.ts";
import { KEPT_MINUTES } from "../minutes.ts";
import { firstIn, type Rule } from "../rule.ts";
import { lagReadings, lastingSince, pointsWith, riseIn, type Trend, trendOf } from "../trends.ts";
import type { Subject, View, WorkerView } from "../view.ts";
import { amount, duration, percent, quoted, who } from "../words.ts";

export const LAG_HIGH_FOR_MS = 3 * MINUTE_MS;
/** Nobody is woken for what will have mended itself by the time they have looked. */
const MENDS_WITHIN_MS = 5 * MINUTE_MS;
const WARM_UP_BATCHES = 20;
/** Workers that keep crashing are always warming up. */
const MAX_WARM_UP_MS = 10 * MINUTE_MS;
/** Below its threshold, lag matters once it has a quarter of the way behind it and gains 3 s a minute. */
const GROWING_FROM_SHARE = 0.25;
const GROWING_SLOPE = 0.05;
/** Above it, a slower rise will do, if each step is this share of the threshold. */
const GROWING_STEP_SHARE = 0.1;
const RISKY_SHARE_OF_RETENTION = 0.5;

/** A record waits up to an interval for its batch even when all is well. */
export const lagThresholdMs = ({ alarms }: Policy, { intervalMs }: Subject): number =>
  Math.max(alarms.lagMs, intervalMs);

/** Its first limit is modest, so a new worker with long intervals takes minutes to reach its speed. */
export function isWarmingUp({ minutes }: WorkerView): boolean {
  const sizes = minutes.filter(({ batches }) => batches > 0).map(({ records, batches }) => records / batches);
  const isNew = sumBy(minutes, ({ batches }) => batches) < WARM_UP_BATCHES && minutes.length < KEPT_MINUTES;
  return isNew && (sizes.at(-1) ?? 0) > 2 * (sizes[0] ?? 0);
}

const workersIn = ({ present }: View, { name }: Subject): WorkerView[] =>
  present.filter((worker) => name === undefined || worker.name === name);

/** Whether what began at `since` is passing: a worker is warming up, or lag will soon be back under its threshold. */
export function isMending(view: View, subject: Subject, since: number): boolean {
  if (view.now - since < MAX_WARM_UP_MS && workersIn(view, subject).slice(0, 1).some(isWarmingUp)) return true;
  const trend = trendOf(lagReadings(subject.points.slice(-3)));
  if (!trend || trend.slope >= 0) return false;
  return trend.low + trend.slope * MENDS_WITHIN_MS <= lagThresholdMs(view.policy, subject);
}

function lagNow(view: View, subject: Subject) {
  const { lagMs = 0, lagRecords, readRate = 0 } = pointsWith(subject.points, "lagMs").at(-1) ?? {};
  const workers = workersIn(view, subject);
  const arrivalRate = arrivalRateOf(workers);
  const worker = workers[0]?.name ?? "";
  return {
    evidence: { lagMs, lagRecords, readRate, arrivalRate, worker },
    behind: duration(lagMs) + (lagRecords === undefined ? "" : ` (${amount(lagRecords)} records)`),
    rates: [
      `It reads ${amount(readRate)} records a second`,
      arrivalRate === undefined ? "." : `, and ${amount(arrivalRate)} arrive.`,
      workers.length > 1 ? ` Worker ${quoted(worker)} is furthest behind.` : "",
    ].join(""),
  };
}

export const lagHigh: Rule = (view) =>
  firstIn(view.subjects, (subject) => {
    const thresholdMs = lagThresholdMs(view.policy, subject);
    const points = pointsWith(subject.points, "lowLagMs");
    const since = lastingSince(points, LAG_HIGH_FOR_MS, ({ lowLagMs = 0 }) => lowLagMs > thresholdMs);
    if (since === undefined || isMending(view, subject, since)) return undefined;
    const { evidence, behind, rates } = lagNow(view, subject);
    const catchUpMs = maxBy(workersIn(view, subject), catchUpMsOf);
    const isCatchingUp = catchUpMs > 0 && catchUpMs < Infinity;
    return {
      summary: `${who(subject)} is ${behind} behind, and has been over the threshold of ${duration(thresholdMs)} for ${duration(view.now - since)}. ${rates}`,
      since,
      evidence: { ...evidence, thresholdMs },
      remedy: isCatchingUp
        ? `At this pace it catches up in ${duration(catchUpMs)}. If that is soon enough, set alarms.mutedUntil; if not, add capacity.`
        : "Get it reading faster than records arrive. If this much lag does no harm, raise alarms.lagMs.",
    };
  });

export const lagGrowing: Rule = (view) =>
  firstIn(view.subjects, (subject) => {
    const thresholdMs = lagThresholdMs(view.policy, subject);
    const lagMs = pointsWith(subject.points, "lowLagMs").at(-1)?.lowLagMs ?? 0;
    const matters = ({ slope, step }: Trend) =>
      lagMs > thresholdMs ? step >= GROWING_STEP_SHARE * thresholdMs || slope >= GROWING_SLOPE : slope >= GROWING_SLOPE;
    const leastMs = Math.max(GROWING_FROM_SHARE * thresholdMs, USUAL_LAG_BATCHES * subject.intervalMs);
    const rise = lagMs >= leastMs && riseIn(lagReadings(subject.points), matters);
    if (!rise || isMending(view, subject, rise.since)) return undefined;
    const { evidence, behind, rates } = lagNow(view, subject);
    return {
      summary: `${who(subject)} has been falling behind for ${duration(view.now - rise.since)}, and is now ${behind} behind. ${rates}`,
      since: rise.since,
      evidence: { ...evidence, gainedMsPerMinute: rise.slope * MINUTE_MS },
      remedy:
        "Unless this is a passing peak, remove what holds the group back or add workers before the lag gets high.",
    };
  });

export const retentionRisk: Rule = (view) => {
  const retentionMs = retentionMsOf(view);
  const unreadSince = unreadSinceOf(view);
  if (retentionMs === undefined || unreadSince === undefined) return undefined;
  const ageMs = view.now - unreadSince;
  if (ageMs <= RISKY_SHARE_OF_RETENTION * retentionMs) return undefined;
  const expiresInMs = Math.max(0, retentionMs - ageMs);
  const outlook = expiresInMs > 0 ? `Left unread, it expires in ${duration(expiresInMs)}.` : "Records are being lost.";
  return {
    summary: `The oldest unread record is about ${duration(ageMs)} old, ${percent(ageMs / retentionMs)} of the stream's retention of ${duration(retentionMs)}. ${outlook}`,
    evidence: { ageMs, retentionMs, expiresInMs },
    remedy:
      "Raise the stream's retention now, which buys time, and then get the group reading faster than records arrive.",
  };
};
