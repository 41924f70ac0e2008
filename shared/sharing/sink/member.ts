// One worker's part in the search. It always measures its own load, which costs no call. It takes a seat in its sink's
// pool only while a search runs, and asks for one only if it is behind and its batches have slowed or are failing.
import { hasBacklog, lagOf } from "../../contract/lag.ts";
import type { Policy } from "../../contract/policy.ts";
import { isHeartbeat, type Report } from "../../contract/report.ts";
import type { Grant } from "../../control/estimator.ts";
import { clamp } from "../../numbers.ts";
import { planBrake } from "./brake.ts";
import { SINK } from "./constants.ts";
import { addBatch, excessFailures, type Load, NO_LOAD, NO_TRIES, rounded, type Sample, speed } from "./load.ts";
import type { Harm, Search } from "./plan.ts";
import { countBatch, newSeat, noteStart, type Seat, type SeatTerms } from "./seat.ts";

export interface Member {
  load: Load;
  /** The best speed that its batches have shown. */
  peakSpeed: number;
  /** The share of its batches that a search has found to fail at any load. */
  usualFailedShare: number;
  isBehind: boolean;
  /** When its last batch began, retries aside. */
  startedAt: number;
  /** What made it ask for a search. */
  alarm?: Harm;
  /** While the search rests: the cap that it takes up again as soon as a worker is behind. */
  restingCap?: number;
  seat?: Seat;
}

export const NEW_MEMBER: Member = { load: NO_LOAD, peakSpeed: 0, usualFailedShare: 0, isBehind: false, startedAt: 0 };

export const learnsSink = ({ estimator, mode, paused }: Policy): boolean =>
  estimator === "adaptive" && mode === "enforce" && !paused;

/** What is kept of the usual share of failures at each batch outside a search, so that it is checked again in time. */
const USUAL_FAILURES_MEMORY = 0.9995;

export function observeBatch(member: Member, report: Report, granted: Grant): Member {
  const { seat } = member;
  const lag = lagOf(report.shards);
  const isBehind = hasBacklog(lag, granted.maxRecords, report.batchIntervalMs) ?? report.records >= granted.maxRecords;
  // A heartbeat counts only as a sign of idleness, and not while a batch is in flight or a turn is awaited.
  if (isHeartbeat(report) && (!seat || (granted.maxRecords > 0 ? isBehind : seat.stagger))) return member;
  const intervals = intervalsCovered(member, report, granted.maxRecords);
  const startedAt = intervals > 0 ? startTime(report) : member.startedAt;
  const started = seat && noteStart(seat, startedAt, report.batchIntervalMs);
  if (seat?.isSettling) return { ...member, startedAt, seat: started };

  const isFirst = member.startedAt === 0;
  const earlierBatches = seat && seat.phase !== "listen" ? seat.batches : isFirst ? 0 : Infinity;
  const load = addBatch(member.load, report, { earlierBatches, intervals, usualFailedShare: member.usualFailedShare });
  // A fleet can crowd its sink from the first batch on. So at first, a worker should at least manage its grant.
  const peakSpeed = rounded(Math.max(member.peakSpeed, isFirst ? granted.rate : 0, report.failed ? 0 : speed(load)));
  const next = { ...member, load, peakSpeed, isBehind, startedAt };
  if (!started) return checkAlarm(next, report);

  const counted = intervals === 0 ? started : countBatch(started, report, isBehind && granted.limitedBy === "sink");
  const isSlow =
    intervals > 0 && (report.records * 1000) / report.processingMs < speed(member.load) / SINK.alarmingSlowdown;
  const isUrgent = isSlow || (report.failed && excessFailures(load) > 0);
  return { ...next, seat: isUrgent ? { ...counted, postInMs: 0 } : counted };
}

const startTime = ({ completedAt, processingMs }: Report): number => Math.floor(completedAt - processingMs);

/** A batch below this share of the limit, that begins within this share of an interval of the last, is a retry. */
const RETRY_SHARE = 0.75;

/** How many intervals' records a batch was for: more than 1 when workers take turns, and 0 for a retry. */
function intervalsCovered({ startedAt, seat }: Member, report: Report, maxRecords: number): number {
  const elapsed = (startTime(report) - startedAt) / report.batchIntervalMs;
  const isPart = report.records < RETRY_SHARE * maxRecords || maxRecords === 0;
  if (startedAt > 0 && Math.abs(elapsed) < RETRY_SHARE && isPart) return 0;
  return seat?.stagger ? clamp(Math.round(elapsed), 1, 2 * seat.stagger.stride) : 1;
}

/** Small batches are slow for their fixed time alone, so only a worker that is busy counts as slowed. */
const isSlowerBy = (factor: number, { load, peakSpeed }: Pick<Member, "load" | "peakSpeed">): boolean =>
  load.inFlight > SINK.busyShare && speed(load) * factor < peakSpeed;

function checkAlarm(member: Member, { failed = false }: Report): Member {
  const { load, isBehind, usualFailedShare: usual } = member;
  const isSlow = isSlowerBy(SINK.alarmingSlowdown, member);
  // While every batch fails, the sink may be down. Only a success among failures points to load.
  const isFailing = !failed && excessFailures(load) > SINK.spared;
  return {
    ...member,
    alarm: isBehind && isSlow ? "slow" : isBehind && isFailing ? "failing" : undefined,
    usualFailedShare: Number((USUAL_FAILURES_MEMORY * usual).toFixed(5)),
  };
}

export const wantsSearch = ({ seat, alarm, restingCap, isBehind }: Member): boolean =>
  !seat && (alarm !== undefined || (restingCap !== undefined && isBehind));

export const takeSample = ({ load, peakSpeed, isBehind, alarm }: Member, seat: Seat): Sample => ({
  round: seat.round,
  batches: seat.batches,
  load,
  startPhase: seat.startPhase,
  isSlowed: alarm === "slow" || isSlowerBy(SINK.notableSlowdown, { load, peakSpeed }),
  isCapped: seat.uncappedBatches < Math.min(seat.batches, SINK.steadyBatches),
  isBehind,
});

/** The worker in the search's present round. */
export function takeSeat(member: Member, search: Search, terms: SeatTerms, workers: number): Member & { seat: Seat } {
  const { seat, load } = member;
  if (seat?.round === search.round) return { ...member, seat: { ...seat, ...terms } };
  const mostInFlight = planBrake(search, seat?.phase === "drain" ? 0 : load.inFlight, workers);
  return {
    ...member,
    load: { ...load, ...NO_TRIES },
    // A drain shows anew how fast the sink can be.
    peakSpeed: search.phase === "drain" ? 0 : member.peakSpeed,
    alarm: search.phase === "listen" ? member.alarm : undefined,
    restingCap: undefined,
    seat: { ...newSeat(search, terms, seat, load.sent > 0), mostInFlight },
  };
}

/** The worker once no search runs. What it was alarmed by has been looked into, and alarms it no more. */
export function leaveSeat(member: Member, search: Search): Member {
  const { seat, alarm, load, peakSpeed, usualFailedShare } = member;
  const restingCap = search.phase === "rest" ? search.cap : undefined;
  if (!seat && !alarm) return { ...member, restingCap };
  return {
    load: { ...load, ...NO_TRIES },
    peakSpeed: alarm === "slow" ? rounded(speed(load)) : peakSpeed,
    usualFailedShare: (seat && search.usualFailedShare) ?? usualFailedShare,
    isBehind: member.isBehind,
    startedAt: member.startedAt,
    restingCap,
  };
}
