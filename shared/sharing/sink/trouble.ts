// What the search does about trouble: when it first hears of it, when a round does harm, and while it drains.
// Each function gives the plan of the next round, or undefined if the present one goes on.
import { clamp } from "../../numbers.ts";
import { SINK } from "./constants.ts";
import type { Fleet } from "./fleet.ts";
import { failsHeavily } from "./harm.ts";
import { excessFailures, failedShare, type Load, speed } from "./load.ts";
import { climb, drain, lift, liftForChance, MIN_BATCHES } from "./moves.ts";
import type { Harm, Level, Plan } from "./plan.ts";

/** It takes this many batches of each worker, or tries of the fleet, to tell what share fails. A few show a large one. */
const TELLING = { batches: 12, tries: 40, few: 6 };

/** Drains if the alarm is borne out, and otherwise ends the search. */
export function afterListening(plan: Plan, fleet: Fleet): Plan | undefined {
  const { load, workers, slowed, batches } = fleet;
  const roster = Math.max(workers, plan.roster ?? 0);
  // One slow worker among healthy ones says nothing of the sink. A few do, and the rest may be stuck in long batches.
  if (slowed >= Math.max(2, roster / 4)) {
    const crowdedRate = (roster / workers) * Math.max(load.stored, SINK.deepDrain * load.sent);
    return drain(plan, fleet, SINK.slowDrain * crowdedRate);
  }
  if (batches < plan.batches) return undefined;
  const isPlain = failedShare(load) >= 1 / 2 && load.tries >= TELLING.few;
  const isTold = batches >= TELLING.batches || load.tries >= TELLING.tries;
  const fails = excessFailures(load) > SINK.spared && load.stored > 0;
  if (fails && (isPlain || isTold)) return drain({ ...plan, firstFailing: load }, fleet, SINK.deepDrain * load.stored);
  // A few failures too many may yet prove to be more than chance.
  const isDoubtful = excessFailures(load) > SINK.sparedInTrial && batches < 3 * TELLING.batches;
  return isTold && !isDoubtful ? lift() : undefined;
}

/** Just under what the sink stored. A round that harm ends early has too few batches to justify a deep cut. */
const belowStored = ({ cap, load }: Level): number => SINK.failingDrain * clamp(load.stored, SINK.slowDrain * cap, cap);

/** The share of the cap that the sink did not take. Only a cruise, or many tries, can show what share is refused. */
function lostShare({ phase }: Plan, { cap, load }: Level, harm: Harm): number {
  if (harm === "slow") return 1 - load.stored / cap;
  return phase === "cruise" || load.tries >= TELLING.tries ? excessFailures(load) / load.tries : 0;
}

/** Failures that have become far heavier are new trouble, as when a quota is lowered, and are judged afresh. */
function firstFailing({ firstFailing: first }: Plan, load: Load): Load {
  const isNewTrouble = !first || (failsHeavily(load) && failedShare(load) > 2 * failedShare(first));
  return isNewTrouble ? load : first;
}

/** Remembers the harmful cap as the ceiling, and backs off. */
export function afterHarm(last: Plan, fleet: Fleet, level: Level, good: Level, harm: Harm): Plan {
  const { mildLoss, maxLoss, wait } = SINK[harm];
  const cap = level.cap * (1 - clamp(lostShare(last, level, harm) - mildLoss, 0, maxLoss));
  // Harm after a long step says little of where the limit is, so it is put to the test sooner.
  const isLeap = level.cap > (1 + SINK.maxStep / 2) * good.cap;
  const bestSpeed = Math.max(last.bestSpeed ?? 0, last.ceiling?.bestSpeed ?? 0);
  const plan = {
    ...last,
    ceiling: { cap, harm, bestSpeed },
    firstFailing: harm === "failing" ? firstFailing(last, level.load) : last.firstFailing,
    step: SINK.maxStep,
    wait: Math.max(isLeap ? Math.min(wait, SINK.fallen.wait) : wait, Math.ceil(SINK.fleetWait / fleet.workers)),
  };
  // Harm at the good level itself means that the sink has changed, and there is no level to return to.
  const anew = { ...plan, good: undefined, bestSpeed: undefined };
  const isProbe = last.phase === "probe";
  if (harm === "failing") {
    const isGoodRefused = level.load.stored < SINK.full * good.load.stored && level.load.tries >= TELLING.few;
    // Refused batches leave nothing behind to drain, so the search can go straight back to a level that is still good.
    return isProbe && !isGoodRefused ? climb(plan, fleet, good) : drain(anew, fleet, belowStored(level));
  }
  const concurrency = last.concurrency && SINK.concurrencyKept * last.concurrency;
  // The large batches of workers that take turns would make a collapse worse.
  const careful = { ...(isProbe ? plan : anew), concurrency, stride: last.stride && 1 };
  return drain(careful, fleet, SINK.slowDrain * Math.min(level.load.sent, good.cap));
}

/** A further cut for the same trouble. Undefined if cutting has gone far enough to show that it does not help. */
const cutAgain = (plan: Plan, fleet: Fleet, { cap }: Level, rate: number): Plan | undefined =>
  cap > fleet.leastCap && (plan.trouble?.cuts ?? 0) < SINK.maxCuts ? drain(plan, fleet, rate, plan.trouble) : undefined;

const failsAsBefore = (load: Load, before: Load): boolean => failedShare(load) >= failedShare(before) / 2;

/** Climbs again once the harm is over, and otherwise cuts further. */
export function afterDrain(plan: Plan, fleet: Fleet, level: Level): Plan | undefined {
  const { cap, load } = level;
  const { good, trouble: { load: before } = level } = plan;
  const isFutile = fleet.batches >= MIN_BATCHES && failsAsBefore(load, before) && excessFailures(load) > SINK.spared;
  if (fleet.batches < plan.batches && !isFutile) return undefined;
  if (excessFailures(load) > SINK.sparedInTrial) return afterFailingDrain(plan, fleet, level, before);

  // Batches from before the cut can keep a sink in collapse for long.
  const isRelieved = excessFailures(before) > 0 || speed(load) > SINK.relief * speed(before);
  if (fleet.hasUnheard && !isRelieved) return undefined;
  const isFull = load.inFlight > SINK.full * fleet.workers || load.sent < SINK.full * cap;
  const isSlowStill =
    fleet.workers > 1 && fleet.isBehind && (good ? speed(load) * SINK.noise < speed(good.load) : isFull);
  if (!isSlowStill) return climb(plan, fleet, good && good.cap > cap ? good : level);
  // Smaller batches are slower for their fixed time alone. A cut helps only while more are in flight than the sink bore.
  const isCrowded = !good || load.inFlight > good.load.inFlight;
  const deeper = isCrowded ? cutAgain(plan, fleet, level, SINK.slowDrain * cap) : undefined;
  return deeper ?? climb({ ...plan, bestSpeed: undefined }, fleet, level);
}

function afterFailingDrain(plan: Plan, fleet: Fleet, level: Level, before: Load): Plan {
  const { cap, load } = level;
  if (!failsAsBefore(load, before)) return drain(plan, fleet, belowStored(level));
  const isMild = plan.ceiling && failedShare(load) < SINK.heavyFailures && plan.trouble?.cuts === 1;
  if (isMild) return drain(plan, fleet, belowStored(level), plan.trouble);
  // If nothing gets through however little is sent, the sink is down, and each worker's estimator deals with that.
  if (load.stored === 0) return cutAgain(plan, fleet, level, cap / 4) ?? lift();
  const deepCap = SINK.deepDrain * before.stored;
  const deeper = cap > SINK.noise * deepCap ? cutAgain(plan, fleet, level, Math.max(deepCap, cap / 4)) : undefined;
  if (deeper) return deeper;
  // Workers that start at the same moment collide at any rate. Only taking turns can part them.
  const stride = Math.min(SINK.turns.maxStride, fleet.workers);
  if (fleet.isInLockstep && stride > 1 && !plan.stride) return drain({ ...plan, stride }, fleet, cap, plan.trouble);
  return liftForChance(load, before);
}
