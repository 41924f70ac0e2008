// One worker's part in the search. It always follows its own speed and failures, which costs no call. It asks for a
// search if it is behind and those look bad, and has a plan for each round of that search.
import { hasBacklog, lagOf } from "../contract/lag.ts";
import type { Policy } from "../contract/policy.ts";
import { isHeartbeat, type Report } from "../contract/report.ts";
import type { Grant } from "../control/estimator.ts";
import { isGuard } from "../control/limiter.ts";
import { roundFigure } from "../format.ts";
import { clamp } from "../numbers.ts";
import { SINK } from "./constants.ts";
import { addToTally, newTally, type Tally } from "./tally.ts";

/** A worker's copy of what the present round means for it. */
export interface RoundPlan {
  round: number;
  /** Its share of the cap. Missing while the search listens. */
  share?: number;
  weight?: number;
  /** For what share of an interval its batch may be in flight whatever its share, and at most, at a weight of 1. */
  leastBusy: number;
  mostBusy?: number;
  /** That share as it was in the round that is kept. */
  keptBusy?: number;
  /** How far into each interval its batches should begin, from 0 to 1. */
  slot?: number;
  /** Missing unless the workers take turns. See turns.ts. */
  turnAt?: number;
  /** The search's, for the group's status. */
  learnedRate?: number;
  /** Missing while the search rests. */
  tally?: Tally;
}

export interface Member {
  /** Records a second while a batch is in flight: of its last batch, lately, and at best. */
  lastSpeed: number;
  speed: number;
  peakSpeed: number;
  /** The usual size of its batches. */
  records: number;
  /** How long its last batch of about its share took, and how many far smaller ones since have been hardly faster. */
  usualMs: number;
  ineffectiveCuts: number;
  /** Whether its last batch failed, and the one before that. */
  isFailing: boolean;
  wasFailing: boolean;
  /** How long the last batch that failed took to do so. */
  failedMs?: number;
  /** When its last batch began. */
  startedAt: number;
  isBehind: boolean;
  isFarBehind: boolean;
  /** It does not read the search again before this time. */
  askAt: number;
  plan?: RoundPlan;
}

export const NEW_MEMBER: Member = {
  ...{ lastSpeed: 0, speed: 0, peakSpeed: 0, records: 0, usualMs: 0, ineffectiveCuts: 0, startedAt: 0 },
  ...{ isFailing: false, wasFailing: false, isBehind: false, isFarBehind: false, askAt: 0 },
};

/** The weight of the latest batch in a worker's speed. */
const SPEED_GAIN = 0.3;

export const learnsSink = ({ estimator, mode, paused }: Policy): boolean =>
  estimator === "adaptive" && mode === "enforce" && !paused;

function followSpeed(member: Member, { records, processingMs, failed }: Report, granted: Grant): Partial<Member> {
  const lastSpeed = (1000 * records) / Math.max(1, processingMs);
  // A batch that is refused at once does not show that the sink is fast.
  if (records === 0 || (failed && !(processingMs * member.speed > 1000 * Math.max(records, member.records)))) return {};
  // A batch that is smaller than usual is slow for its fixed time alone, so it counts for less.
  const gain = member.speed > 0 ? SPEED_GAIN * Math.min(1, records / member.records) : 1;
  const speed = member.speed ** (1 - gain) * lastSpeed ** gain;
  // A fleet can crowd its sink from the first batch on. So at first, a worker should at least manage its grant.
  const peakSpeed = Math.max(speed, member.speed > 0 ? SINK.peakMemory * member.peakSpeed : granted.rate);
  return {
    lastSpeed: roundFigure(lastSpeed),
    speed: roundFigure(speed),
    peakSpeed: roundFigure(peakSpeed),
    records: roundFigure(member.records + SPEED_GAIN * (records - member.records)),
  };
}

function followCuts(
  { plan, usualMs, ineffectiveCuts }: Member,
  { records, processingMs, batchIntervalMs, failed }: Report,
) {
  if (records === 0 || failed) return { usualMs, ineffectiveCuts };
  const partOfShare = (1000 * records) / batchIntervalMs / (plan?.share ?? 0);
  if (partOfShare > 1 / 2) return { usualMs: Math.round(processingMs), ineffectiveCuts: 0 };
  return { usualMs, ineffectiveCuts: processingMs > Math.sqrt(partOfShare) * usualMs ? ineffectiveCuts + 1 : 0 };
}

/** The time was on the way to the sink, where no cut shortens it. The round is measured again without the brake. */
const releaseBrake = (plan: RoundPlan, now: number): RoundPlan => ({
  ...{ ...plan, mostBusy: undefined, keptBusy: 1 },
  tally: plan.tally && newTally(now, SINK.settling.usually),
});

export function observeReport(member: Member, report: Report, granted: Grant): Member {
  const { failed = false, records, shards, batchIntervalMs } = report;
  const lag = lagOf(shards);
  const lagsBy = (factor: number) =>
    hasBacklog(lag, factor * granted.maxRecords, factor * batchIntervalMs) ??
    Math.max(records, isHeartbeat(report) ? member.records / 2 : 0) >= granted.maxRecords;
  // A backlog that a guard has made says nothing of the sink.
  const isBehind = lagsBy(1) && !isGuard(granted.limitedBy);
  // Such a heartbeat comes in the middle of a long batch, or between retries. It does not show an idle worker.
  if (isHeartbeat(report) && granted.maxRecords > 0 && (isBehind || member.isFailing)) return member;
  const cuts = followCuts(member, report);
  const isBrakeIneffective =
    member.plan?.mostBusy && member.isBehind && cuts.ineffectiveCuts >= SINK.brake.ineffectiveCuts;
  const plan = member.plan && isBrakeIneffective ? releaseBrake(member.plan, report.completedAt) : member.plan;
  const isLimited = isBehind && granted.limitedBy === "sink";
  return {
    ...member,
    ...followSpeed(member, report, granted),
    ...cuts,
    isFarBehind: lagsBy(SINK.farBehind),
    isFailing: failed,
    wasFailing: member.isFailing,
    failedMs: failed ? Math.round(report.processingMs) : member.failedMs,
    startedAt: Math.round(report.completedAt - report.processingMs),
    isBehind,
    plan: plan?.tally && !isBrakeIneffective ? { ...plan, tally: addToTally(plan.tally, report, isLimited) } : plan,
  };
}

export const isSlowed = ({ speed, peakSpeed }: Member): boolean => speed * SINK.slowdown < peakSpeed;

/**
 * A search that rests is needed at any backlog. A new one is needed only if the sink may be the cause. Either waits
 * for a batch that succeeds, since there is nothing to learn in an outage.
 */
export function wantsSearch(member: Member): boolean {
  const { isBehind, isFarBehind, isFailing, wasFailing, plan } = member;
  return isBehind && !isFailing && (plan !== undefined || isSlowed(member) || (wasFailing && isFarBehind));
}

export const isSearchDue = (member: Member, now: number): boolean =>
  now >= member.askAt && (member.plan?.tally !== undefined || wantsSearch(member));

/** The records a second that the worker may read under this plan. See the formula in search.ts. */
export function plannedRate({ share, weight = 1, leastBusy, mostBusy }: RoundPlan, speed: number): number | undefined {
  if (share === undefined) return undefined;
  const braked = mostBusy ? clamp(Math.max(1, weight) * mostBusy * speed, SINK.brake.deepest * share, share) : share;
  return Math.max(braked, weight * leastBusy * speed);
}
