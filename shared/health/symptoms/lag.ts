// Records are waiting at the source.
import type { Policy } from "../../contract/policy.ts";
import { MINUTE_MS } from "../../time.ts";
import { arrivalRateOf, retentionMsOf, unreadSinceOf } from "../figures.ts";
import { firstIn, type Rule } from "../rule.ts";
import { lagReadings, lastingSince, pointsWith, riseIn, type Trend, trendOf } from "../trends.ts";
import type { Subject, View } from "../view.ts";
import { amount, duration, percent, quoted, who } from "../words.ts";

export const LAG_HIGH_FOR_MS = 3 * MINUTE_MS;
/** Nobody is woken for what will have mended itself by the time they have looked. */
const MENDS_WITHIN_MS = 5 * MINUTE_MS;
/** Below its threshold, lag matters once it has a quarter of the way behind it and gains 3 s a minute. */
const GROWING_FROM_SHARE = 0.25;
const GROWING_SLOPE = 0.05;
/** Above it, a slower rise will do, if each step is this share of the threshold. */
const GROWING_STEP_SHARE = 0.1;
const RISKY_SHARE_OF_RETENTION = 0.5;

/** A record waits up to an interval for its batch even when all is well. */
export const lagThresholdMs = ({ alarms }: Policy, { intervalMs }: Subject): number =>
  Math.max(alarms.lagMs, intervalMs);

/** Whether lag has fallen minute after minute, fast enough to be under its threshold soon. */
export function isMending(policy: Policy, subject: Subject): boolean {
  const trend = trendOf(lagReadings(subject.points.slice(-3)));
  if (!trend || trend.slope >= 0) return false;
  return trend.low + trend.slope * MENDS_WITHIN_MS <= lagThresholdMs(policy, subject);
}

function lagNow({ present }: View, { name, points }: Subject) {
  const { lagMs = 0, lagRecords, readRate = 0 } = pointsWith(points, "lagMs").at(-1) ?? {};
  const workers = present.filter((worker) => name === undefined || worker.name === name);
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
    if (since === undefined || isMending(view.policy, subject)) return undefined;
    const { evidence, behind, rates } = lagNow(view, subject);
    return {
      summary: `${who(subject)} is ${behind} behind, and has been over ${duration(thresholdMs)} behind for ${duration(view.now - since)}. ${rates}`,
      since,
      evidence: { ...evidence, thresholdMs },
      remedy: "Make the group read faster than records arrive. If this much lag does no harm, raise alarms.lagMs.",
    };
  });

export const lagGrowing: Rule = (view) =>
  firstIn(view.subjects, (subject) => {
    const thresholdMs = lagThresholdMs(view.policy, subject);
    const lagMs = pointsWith(subject.points, "lowLagMs").at(-1)?.lowLagMs ?? 0;
    const matters = ({ slope, step }: Trend) =>
      lagMs > thresholdMs ? step >= GROWING_STEP_SHARE * thresholdMs || slope >= GROWING_SLOPE : slope >= GROWING_SLOPE;
    const rise = lagMs >= GROWING_FROM_SHARE * thresholdMs && riseIn(lagReadings(subject.points), matters);
    if (!rise) return undefined;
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
