// The moves that the search can make, each giving the plan of the next round. search.ts chooses among them.
import { clamp } from "../../numbers.ts";
import { SINK } from "./constants.ts";
import type { Fleet } from "./fleet.ts";
import { excessFailures, failedShare, type Load, speed } from "./load.ts";
import type { Level, Plan } from "./plan.ts";

export const MIN_BATCHES = 2;
const MAX_PROBE_BATCHES = 6;
const MAX_DRAIN_BATCHES = 12;
/** A drain lasts long enough for this many failures, if they go on as before. */
const TELLING_FAILURES = 5;

export const listen = (roster: number): Plan => ({ phase: "listen", batches: MIN_BATCHES, step: SINK.maxStep, roster });

export const lift = (usualFailedShare?: number): Plan => ({ phase: "off", batches: 0, step: 0, usualFailedShare });

/** Added to the tries from which the usual share of failures is taken, so that bad luck does not pass for the rule. */
const PRIOR_SUCCESSES = 3;

/** Lifts the cap because batches failed under a low load as they did under a high one. */
export const liftForChance = (low: Load, high: Load): Plan =>
  lift((low.failures + high.failures) / (low.tries + high.tries + PRIOR_SUCCESSES));

/** Cuts the cap to `rate`. Without `trouble`, it is the fleet's present load that does harm. */
export function drain(plan: Plan, fleet: Fleet, rate: number, trouble = { load: fleet.load, cuts: 0 }): Plan {
  const telling = excessFailures(trouble.load) > 0 ? TELLING_FAILURES / failedShare(trouble.load) / fleet.workers : 0;
  return {
    ...plan,
    phase: "drain",
    cap: Math.max(rate, fleet.leastCap),
    batches: clamp(Math.ceil(telling), MIN_BATCHES, MAX_DRAIN_BATCHES),
    trouble: { ...trouble, cuts: trouble.cuts + 1 },
  };
}

export function cruise(plan: Plan, { leastCap }: Fleet, good: Level, rate: number): Plan {
  const cap = Math.max(rate, leastCap);
  const hasFallen = cap < SINK.fallen.share * (plan.learnedRate ?? 0);
  return {
    ...plan,
    phase: "cruise",
    cap,
    batches: SINK.steadyBatches,
    step: SINK.minStep,
    good,
    wait: hasFallen ? Math.min(plan.wait ?? 0, SINK.fallen.wait) : plan.wait,
    // Until some harm has been found, the cap is only how far the search has got.
    learnedRate: plan.ceiling || plan.learnedRate ? cap : undefined,
  };
}

/**
 * By what factor the rate can change before too many batches are in flight: more than the sink is known to bear, or
 * than fit in the intervals of workers that take turns.
 */
export function roomInFlight(
  { concurrency = Infinity, stride = 1 }: Plan,
  { workers }: Fleet,
  { inFlight }: Load,
): number {
  const inTurns = stride > 1 ? (SINK.full * workers) / stride : Infinity;
  return (Math.min(concurrency, inTurns) / inFlight) ** (1 / SINK.steepness);
}

/** Goes on from a level that did no harm: with a probe, unless the ceiling or the concurrency is close. */
export function climb(last: Plan, fleet: Fleet, good: Level): Plan {
  const bestSpeed = Math.max(last.bestSpeed ?? 0, speed(good.load));
  const plan = { ...last, bestSpeed, trouble: undefined, roster: undefined };
  const { ceiling, stride = 1 } = plan;
  const room = (ceiling?.cap ?? Infinity) / good.cap;
  if (ceiling && room < SINK[ceiling.harm].gap) {
    // A cap that has not been tried is safe only against slowness, where workers brake.
    const highest = ceiling.harm === "slow" ? Infinity : good.cap;
    return settle(plan, fleet, good, Math.min(highest, ceiling.cap / SINK[ceiling.harm].margin));
  }
  const flightRoom = roomInFlight(plan, fleet, good.load);
  if (flightRoom < 1 + SINK.minStep) return settle(plan, fleet, good, good.cap * Math.min(1, flightRoom));

  const safeStep = SINK.maxStep * (bestSpeed > 0 ? speed(good.load) / bestSpeed : 1) ** SINK.caution;
  const rise = Math.min(
    clamp(safeStep, plan.learnedRate ? SINK.minStep : SINK.minFirstStep, plan.step),
    Math.sqrt(room) - 1,
    flightRoom - 1,
  );
  const batches = clamp(
    Math.round(SINK.probeExcess[plan.learnedRate ? "later" : "first"] / rise / stride),
    MIN_BATCHES,
    MAX_PROBE_BATCHES,
  );
  return { ...plan, phase: "probe", cap: good.cap * (1 + rise), batches, good };
}

/**
 * Ends a climb at `cap`. A sink that refuses batches, and yet stored much more when they first failed, refuses them
 * because they collide. Then taking turns is tried, once.
 */
export function settle(plan: Plan, fleet: Fleet, good: Level, cap: number): Plan {
  const { unstaggered, ceiling } = plan;
  if (unstaggered) {
    const judged = { ...plan, unstaggered: undefined };
    if (good.load.stored > SINK.turns.gain * unstaggered.load.stored) return cruise(judged, fleet, good, cap);
    return cruise({ ...judged, stride: 1 }, fleet, unstaggered, unstaggered.cap);
  }
  const roomyStride = Math.floor((SINK.full * fleet.workers) / Math.max(1, SINK.turns.room * good.load.inFlight));
  const stride = Math.min(SINK.turns.maxStride, roomyStride);
  const cruising = cruise(plan, fleet, good, cap);
  const isColliding = ceiling?.harm === "failing" && (plan.firstFailing?.stored ?? Infinity) > SINK.turns.promise * cap;
  if (!isColliding || plan.stride || stride < 2) return cruising;
  const trial = { stride, unstaggered: { ...good, cap }, ceiling: undefined, concurrency: undefined };
  return { ...cruising, ...trial, phase: "probe", batches: MIN_BATCHES, step: SINK.maxStep / 4 };
}
