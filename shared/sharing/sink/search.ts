// Probe and drain: a search, modelled on BBR, for the highest rate that a shared sink takes without harm.
//
// It runs in rounds of a few batches, each under one cap for the whole fleet. With `good` the last harmless round:
//
//   harm:   more batches fail than usual, or  speed < good.speed / (noise * (sent / good.sent) ^ price)
//   probe:  cap = min(good.cap * (1 + step), sqrt(good.cap * ceiling))    the step doubles while there is no harm
//   drain:  cap = a share of what was stored, ceiling = the harmful cap   until the harm is over
//   cruise: cap = good.cap * (concurrency / batches in flight) ^ (1 / steepness), once the ceiling is close
//
// Between rounds, each worker keeps its own batches from slowing the sink (brake.ts).
//
// After a long cruise the ceiling is forgotten, and probing starts again. The cap is lifted if it holds nobody back, or
// if batches fail as often under a much lower one.
//
// A worker measures its load (member.ts) and posts it to the ledger (share.ts), where the loads are summed (fleet.ts).
// This file and trouble.ts judge the round, and choose the next move (moves.ts).
import { SINK } from "./constants.ts";
import type { Fleet } from "./fleet.ts";
import { findHarm, hasRecovered, isChance, MIN_CROWD } from "./harm.ts";
import { excessFailures } from "./load.ts";
import { climb, cruise, lift, liftForChance, listen, roomInFlight, settle } from "./moves.ts";
import type { Harm, Level, Plan, Search } from "./plan.ts";
import { afterDrain, afterHarm, afterListening } from "./trouble.ts";

/** A search that rests takes up its last cap again. Otherwise its first round only listens to `roster` workers. */
export function startSearch(search: Search, { alarm }: { alarm?: Harm }, roster: number): Search {
  const round = search.round + 1;
  if (search.phase === "rest") return { ...search, phase: "cruise", round };
  // A worker that is alone cannot be crowded, and its estimator already follows its speed.
  return alarm === "failing" || (alarm === "slow" && roster > 1) ? { ...listen(roster), round } : search;
}

/** The next round, or `search` itself if its round goes on. */
export function advanceSearch(search: Search, fleet: Fleet): Search {
  const plan = planNextRound(search, fleet);
  return plan ? { ...plan, round: search.round + 1 } : search;
}

const UNBOUNDED = { ceiling: undefined, concurrency: undefined };

function planNextRound(plan: Plan, fleet: Fleet): Plan | undefined {
  const { cap, good, trouble, firstFailing } = plan;
  if (cap === undefined) return afterListening(plan, fleet);
  const level = { cap, load: fleet.load };
  if (trouble || !good) return afterDrain(plan, fleet, level);
  const harm = findHarm(plan, fleet, good);
  if (harm === "failing" && firstFailing && isChance(firstFailing, fleet, cap))
    return liftForChance(fleet.load, firstFailing);
  if (harm) return afterHarm(plan, fleet, level, good, harm);
  if (fleet.batches < plan.batches) return undefined;
  if (fleet.isCapped && hasRecovered(plan, level.load))
    return climb({ ...plan, ...UNBOUNDED, step: SINK.maxStep }, fleet, level);
  return plan.phase === "cruise" ? afterCruise(plan, fleet, level) : afterProbe(plan, fleet, level, good);
}

function afterProbe(plan: Plan, fleet: Fleet, level: Level, good: Level): Plan | undefined {
  // One failure may be chance or the first of many. More batches will tell.
  if (excessFailures(level.load) > 0 && fleet.batches < 2 * plan.batches) return undefined;
  // A cap is not put to the test if it holds nobody back, or if the fleet sends well under even the last one.
  const isUntested = !fleet.isCapped || level.load.sent < SINK.full * good.cap;
  if (isUntested && (plan.ceiling || plan.learnedRate)) return settle(plan, fleet, level, good.cap);
  if (!fleet.isCapped) return lift();
  // Beyond a limit that has been found once, the next is unlikely to be far.
  const maxStep = plan.learnedRate && !plan.ceiling ? SINK.maxStep / 2 : SINK.maxStep;
  const learnedRate = plan.learnedRate && Math.max(plan.learnedRate, level.cap);
  return climb({ ...plan, step: Math.min(2 * plan.step, maxStep), learnedRate }, fleet, level);
}

function afterCruise(last: Plan, fleet: Fleet, level: Level): Plan | undefined {
  const { ceiling, stride = 1, wait = 0 } = last;
  const plan = { ...last, wait: wait - stride * fleet.batches };
  // With no harm in sight, it is taking turns that holds the workers back.
  if (stride > 1 && fleet.isBehind && (!fleet.isCapped || (!ceiling && plan.wait < -SINK.fallen.wait))) {
    return cruise({ ...plan, stride: stride - 1, wait: 0 }, fleet, level, Math.min(level.cap, level.load.sent));
  }
  if (!fleet.isCapped) return fleet.isBehind || !plan.learnedRate ? lift() : { ...plan, phase: "rest" };
  if (plan.wait <= 0) return climb({ ...plan, ...UNBOUNDED, firstFailing: undefined }, fleet, level);

  return ceiling?.harm === "slow" || plan.concurrency ? followConcurrency(plan, fleet, level) : undefined;
}

/** A sink that slows down or recovers still bears as many batches at once, so the cap is moved to keep to that. */
function followConcurrency(plan: Plan, fleet: Fleet, level: Level): Plan | undefined {
  const { cap, load } = level;
  const { concurrency, good = level } = plan;
  if (!concurrency) {
    const measured = Math.max(load.inFlight, SINK.concurrencyFromGood * good.load.inFlight);
    return cruise({ ...plan, concurrency: measured }, fleet, level, cap);
  }
  const hasSlowed = load.inFlight > Math.max(MIN_CROWD, concurrency * SINK.drift.above);
  if (hasSlowed) return cruise(plan, fleet, level, cap * roomInFlight(plan, fleet, load));
  const hasRoom = load.inFlight < concurrency / SINK.drift.below;
  return hasRoom ? climb({ ...plan, ceiling: undefined, step: SINK.maxStep }, fleet, level) : undefined;
}
