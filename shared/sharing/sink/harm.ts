// Whether a round is harming the sink: by slowing batches more than its extra records are worth, or by failing them.
import { SINK } from "./constants.ts";
import type { Fleet } from "./fleet.ts";
import { excessFailures, type Load, speed } from "./load.ts";
import type { Harm, Level, Plan } from "./plan.ts";

/** The share of the workers that must have been heard for each verdict. A collapse is plain, and cannot wait. */
const QUORUM: Record<Harm, number> = { slow: 1 / 4, failing: 2 / 3 };

/** With fewer batches in flight on average, they seldom meet, and a change of speed is not their doing. */
export const MIN_CROWD = 0.9;

function isFailing({ phase }: Plan, { load, heard, isStarving }: Fleet): boolean {
  const spared = phase === "probe" ? SINK.sparedInTrial : SINK.spared;
  return heard >= QUORUM.failing && (excessFailures(load) > spared || isStarving);
}

/** How many times slower than at the good level batches may be. */
function allowedSlowdown({ phase, batches }: Plan, fleet: Fleet, good: Level): number {
  // The first workers to report may just be the slowest.
  const plain = SINK.maxSlowdown / Math.sqrt(fleet.heard);
  if (phase !== "probe" || fleet.batches < batches) return plain;
  const growth = fleet.load.sent > good.load.sent ? fleet.load.sent / good.load.sent : 1;
  return Math.min(plain, SINK.noise * growth ** SINK.price);
}

export const failsHeavily = (load: Load): boolean => excessFailures(load, SINK.heavyFailures) > SINK.spared;

/** Whether failures under `cap` must be by chance, given the load under which they were first seen. */
export function isChance(firstFailing: Load, { workers, isStarving }: Fleet, cap: number): boolean {
  const mayCollide = workers > 1 && (isStarving || failsHeavily(firstFailing));
  return cap < SINK.chanceShare[mayCollide ? "ifColliding" : "usually"] * firstFailing.stored;
}

/** Whether the sink is so much faster than it has ever been in this search that its ceiling is out of date. */
export function hasRecovered({ ceiling, bestSpeed }: Plan, load: Load): boolean {
  const knownSpeed = (ceiling ? ceiling.bestSpeed : bestSpeed) || Infinity;
  return speed(load) > SINK.recovery * knownSpeed;
}

export function findHarm(plan: Plan, fleet: Fleet, good: Level): Harm | undefined {
  const { load, workers, heard } = fleet;
  const fails = isFailing(plan, fleet);
  // Batches that have shrunk for want of records are slower too, since their fixed time stays, but take no longer.
  const canCrowd = workers > 1 && load.inFlight > MIN_CROWD;
  const isCrowded = canCrowd && heard >= QUORUM.slow && load.inFlight > good.load.inFlight;
  if (isCrowded && speed(load) * allowedSlowdown(plan, fleet, good) < speed(good.load)) return "slow";
  // In a collapse, each worker's estimator may cut its batches until the cap no longer binds.
  const hasGivenWay = plan.phase === "probe" && fleet.batches >= plan.batches && fleet.isBehind && !fleet.isCapped;
  if (canCrowd && hasGivenWay && speed(load) * SINK.maxSlowdown < (plan.bestSpeed ?? 0) && load.sent < good.cap)
    return "slow";
  if (!fails) return undefined;
  // Failures in a sink that has slowed are timeouts, and those feed on themselves as a collapse does.
  return canCrowd && speed(load) * SINK.notableSlowdown < (plan.bestSpeed ?? 0) ? "slow" : "failing";
}
