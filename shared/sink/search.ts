// The search for the most that a shared sink takes without harm. It is hill climbing on one cap for the whole fleet.
//
// Each round runs a few batches under one cap. A trial moves the cap by a step, and is compared with the round that is
// kept. The looser of the two wins, unless it shows harm (verdict.ts):
//
//   its batches are slower, and      gain in records stored < slowdown ^ price
//   more of them fail, and it stores no more or the fleet can spare the records
//
// Between rounds each worker follows its own speed, so that a slowdown cannot feed on itself, and a cap that was
// learned in a stall ends with it (member.ts):
//
//   limit = its share of the cap, but within [least, most] time in flight * the speed of its last batch
//
//   off     no cap. A worker that is behind, and slow or failing, starts a search once the pause is over
//   listen  measure the fleet with no cap. If it is crowded or failing, drain
//   drain   a deep cut. If that makes batches faster or ends the failures, probe. Otherwise load was not the cause: off
//   probe   a trial above. If it wins, probe again, or go off if it held nobody back. Otherwise cut
//   cut     a trial below, which also drains what the probe has queued. If it wins, cut again. Otherwise cruise
//   cruise  keep the cap for a while, and then probe. If the fleet stored more with no cap, go off
//   rest    the fleet has caught up. The cap stays, and the next backlog cruises at it
import { clamp } from "../numbers.ts";
import { SINK } from "./constants.ts";
import type { Outcome, Survey, Tries } from "./survey.ts";
import { excessFailures, expectedStored, failsFarLess, findHarm, type Harm, hasSpare, isFailing } from "./verdict.ts";

export interface Uncapped {
  phase: "off" | "listen";
}

export interface Capped {
  phase: "drain" | "probe" | "cut" | "cruise" | "rest";
  /** The best round so far, and the one in which the search listened. */
  kept: Outcome;
  uncapped: Outcome;
  /** The factor between the kept cap and a trial's, and how many probes in a row have won. */
  step: number;
  wins: number;
  /** The speed of the fastest worker in any kept round. The sink can do at least that. */
  topSpeed: number;
  /** What was stored when batches last began to fail. Missing if they have not, or far more has been stored since. */
  failingRate?: number;
  /** The tries under far less load than that. Their failures come by chance. */
  calm: Tries;
  /** What the sink stored at the last probe that found its limit, and the same once a second probe has confirmed it. */
  suspectedRate?: number;
  learnedRate?: number;
}

export type Search = Uncapped | Capped;

const OFF: Search = { phase: "off" };
const LISTEN: Search = { phase: "listen" };
const NO_TRIES: Tries = { tries: 0, failures: 0 };

export const isCapped = (search: Search): search is Capped => search.phase !== "off" && search.phase !== "listen";

const areAlike = (a: number, b: number): boolean => a < SINK.alike * b && b < SINK.alike * a;
const shrink = (step: number): number => Math.max(Math.sqrt(step), SINK.step.least);

/** `oneRecordEach` is the rate at which every worker reads one record a batch. No smaller step would change a limit. */
export function capOf({ phase, step, kept, failingRate }: Capped, oneRecordEach: number): number {
  if (phase === "probe") return Math.max(kept.cap * step, kept.cap + oneRecordEach);
  if (phase !== "drain") return phase === "cut" ? kept.cap / step : kept.cap;
  return kept.stored * SINK.drainShare[!failingRate ? "crowded" : hasSpare(kept) ? "failing" : "failingWithNoSpare"];
}

/** How many batches the round must have before it is judged, given what it has shown so far. */
export function batchesNeeded(search: Search, survey: Survey): number {
  const { measured, leastFailures } = SINK;
  const { failures, tries, isCrowded } = survey;
  if (!isCapped(search)) {
    const isUnclear = failures > 0 && Math.min(failures, (tries - failures) / 2) < leastFailures;
    return isUnclear && !isCrowded ? measured.failures : measured.usually;
  }
  const { phase, kept, calm, step, failingRate } = search;
  if (phase === "drain") {
    // Failures are over only once a few would have come by now.
    const isUnclear = failures < 2 && (tries * kept.failures) / kept.tries < leastFailures;
    return failingRate && isUnclear ? measured.failures : measured.usually;
  }
  // One failure may be luck, or the first of many.
  if (failingRate && failures === 1 && tries < measured.failures) return measured.failures;
  const hasBegunToFail = isFailing(survey, calm) && !isFailing(kept, calm);
  const isSteady = areAlike(expectedStored(survey, calm), expectedStored(kept, calm)) && !hasBegunToFail;
  if (phase !== "cruise" || step > SINK.step.least || !isSteady) return measured.usually;
  return failingRate ? measured.failures : measured.cruise;
}

/** The search after a round. For `off` and `rest`, which have no rounds, it is the search once a worker needs it. */
export function advance(search: Search, survey: Survey): Search {
  if (!isCapped(search)) return search.phase === "off" ? LISTEN : afterListening(survey);
  if (search.phase === "rest") return { ...search, phase: "cruise" };
  // An outage says nothing of the cap, so the round is run again.
  if (survey.stored === 0) return search;
  if (!survey.isBehind && search.phase !== "drain") return { ...search, phase: "rest" };
  const after = { drain: afterDrain, probe: afterProbe, cut: afterCut, cruise: afterCruise };
  return after[search.phase]({ ...search, ...learnFailures(search, survey) }, survey);
}

function afterListening(survey: Survey): Search {
  const { isBehind, isFarBehind, isCrowded, stored, failures, topSpeed } = survey;
  const fails = isFarBehind && failures >= SINK.leastFailures && isFailing(survey, NO_TRIES);
  if (!isBehind || stored === 0 || !(isCrowded || fails)) return OFF;
  const known = { kept: survey, uncapped: survey, topSpeed, failingRate: fails ? stored : undefined, calm: NO_TRIES };
  return { ...known, phase: "drain", step: SINK.step.usual, wins: 0 };
}

function learnFailures({ phase, failingRate, calm }: Capped, outcome: Outcome): Pick<Capped, "failingRate" | "calm"> {
  const { tries, failures, sent, stored } = outcome;
  // What was put down to chance has ended.
  if (excessFailures(outcome, calm) < 0) return { failingRate, calm: { tries, failures } };
  if (phase === "drain" || sent < SINK.calmShare * (failingRate ?? 0)) {
    return { failingRate, calm: { tries: calm.tries + tries, failures: calm.failures + failures } };
  }
  if (isFailing(outcome, calm))
    return { failingRate: phase === "cruise" ? stored : Math.max(failingRate ?? 0, stored), calm };
  return { failingRate: stored > SINK.pastFailing * (failingRate ?? 0) ? undefined : failingRate, calm };
}

function afterDrain(search: Capped, drain: Survey): Search {
  const { kept, calm, uncapped, step, failingRate } = search;
  if (uncapped.isCrowded && drain.speed > SINK.alike * uncapped.speed) return keep(search, drain, "probe", step);
  if (!failingRate || !isFailing(uncapped, calm) || !failsFarLess(drain, uncapped)) return OFF;
  const mayHelpMore = drain.failures > 1 && failsFarLess(drain, kept) && hasSpare(drain);
  if (mayHelpMore) return keep({ ...search, failingRate: drain.stored, calm: NO_TRIES }, drain, "drain", step);
  // A quota is close to what was stored with no cap.
  return keep(search, drain, "probe", Math.max(step, failingRate / SINK.noise / drain.cap));
}

function afterProbe(search: Capped, probe: Survey): Search {
  const { kept, step, calm, wins, suspectedRate = 0 } = search;
  const harm = findHarm(kept, probe, calm);
  if (!harm)
    return probe.isLimited ? { ...keep(search, probe, "probe", stepAfterWin(search, probe)), wins: wins + 1 } : OFF;
  const rate = findLimit(search, probe, harm);
  const learnedRate = rate && areAlike(rate, suspectedRate) ? rate : undefined;
  return { ...search, phase: "cut", step: shrink(step), wins: 0, suspectedRate: rate, learnedRate };
}

/** Steps are short where the limit may be near, and long where the sink is far from crowded. */
function stepAfterWin(search: Capped, { inFlight, speed, stored }: Outcome): number {
  const { step, wins, kept, suspectedRate = 0, failingRate = Infinity } = search;
  const { least, usual, long, most } = SINK.step;
  // A quota lets a burst through, so a long step could pass it unseen.
  if (SINK.alike * stored > failingRate) return Math.min(shrink(usual), wins > 0 ? step ** 2 : step);
  // The sink has become faster, as after a stall.
  if (speed > SINK.alike * kept.speed) return Math.max(usual, Math.min(step, most));
  const isNear = SINK.noise * speed < kept.speed || step > most || areAlike(stored, suspectedRate);
  if (isNear) return shrink(Math.min(step, usual));
  const isUnmoved = wins > 1 && least * speed > kept.speed;
  return Math.min(wins > 0 ? step ** 2 : step, clamp(1 / inFlight, isUnmoved ? long : usual, most));
}

/** What the sink can take, if the probe's harm shows that, and nothing shows that it could take more. */
function findLimit({ kept, calm, uncapped, topSpeed }: Capped, probe: Survey, harm: Harm): number | undefined {
  const most = Math.max(expectedStored(kept, calm), expectedStored(probe, calm));
  // Workers that are busy nearly all the time may just be too few. And a timeout limits a batch's size, not the rate.
  const isFull = uncapped.isCrowded && kept.inFlight < SINK.idleShare * probe.workers && SINK.alike * most > topSpeed;
  const isQuota = calm.failures === 0 && SINK.noise * probe.speed > kept.speed;
  const isLimit = { crowds: isFull, refuses: isQuota, fails: false }[harm];
  return isLimit && SINK.noise * most > uncapped.stored ? most : undefined;
}

function afterCut(search: Capped, cut: Survey): Search {
  const { kept, step, calm } = search;
  const harm = findHarm(cut, kept, calm);
  if (!harm) return { ...search, phase: "cruise", step: shrink(step) };
  const hasEndedFailures = harm !== "crowds" && !isFailing(cut, calm);
  if (hasEndedFailures) return keep(search, cut, "cruise", shrink(step));
  return keep(search, cut, "cut", Math.min(step ** 2, SINK.step.usual));
}

function afterCruise(search: Capped, cruise: Survey): Search {
  const { kept, calm, step, uncapped, failingRate } = search;
  const [stored, before] = [expectedStored(cruise, calm), expectedStored(kept, calm)];
  if (SINK.alike * stored < before) {
    // The sink has slowed, or the fleet has collapsed. What was learned holds only if it still beats having no cap.
    return stored < uncapped.stored ? LISTEN : keep(search, { ...cruise, cap: cruise.sent }, "cut", SINK.step.usual);
  }
  const failsLess = failingRate !== undefined && failsFarLess(cruise, uncapped) && hasSpare(cruise);
  const earnsItsKeep = step > SINK.step.least || SINK.noise * stored > uncapped.stored || failsLess;
  if (!cruise.isLimited || !earnsItsKeep) return OFF;
  const isTooHigh = isFailing(cruise, calm) || SINK.noise * stored < before;
  return keep(
    search,
    cruise,
    isTooHigh ? "cut" : "probe",
    areAlike(cruise.stored, kept.stored) ? step : SINK.step.usual,
  );
}

/** Goes on from this round. A learned rate that it does not confirm is forgotten. */
function keep(search: Capped, kept: Survey, phase: Capped["phase"], step: number): Capped {
  const { learnedRate = 0, calm } = search;
  const stands = areAlike(learnedRate, expectedStored(kept, calm));
  const topSpeed = Math.max(search.topSpeed, kept.topSpeed);
  return { ...search, phase, step, kept, topSpeed, learnedRate: stands ? learnedRate : undefined };
}
