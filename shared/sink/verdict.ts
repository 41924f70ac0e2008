// Whether the more loaded of two rounds did harm. See the formula in search.ts.
import { SINK } from "./constants.ts";
import type { Outcome, Tries } from "./survey.ts";

/** Failures within this many standard deviations of the usual share are put down to chance. */
const CHANCE_DEVIATIONS = 2;

const failedShare = ({ failures, tries }: Tries): number => failures / tries || 0;

/** By how much the round's share of failures differs from that of the `calm` tries, beyond what chance explains. */
export function excessFailures(round: Tries, calm: Tries): number {
  // One failure does not show that any come by chance. Allowing for it would excuse a tenth of the batches.
  const usual = calm.failures > 1 ? failedShare(calm) : 0;
  const byChance = CHANCE_DEVIATIONS * Math.sqrt(usual * (1 - usual) * (1 / round.tries + 1 / calm.tries)) || 0;
  const excess = failedShare(round) - usual;
  return Math.sign(excess) * Math.max(0, Math.abs(excess) - byChance);
}

export const isFailing = (round: Tries, calm: Tries): boolean =>
  round.failures > 1 && excessFailures(round, calm) > SINK.toleratedFailures;

export const failsFarLess = (round: Tries, before: Tries): boolean => failedShare(round) < failedShare(before) / 2;

/** What the round stored, with the luck of failures that come by chance taken out. */
export const expectedStored = (outcome: Outcome, calm: Tries): number =>
  excessFailures(outcome, calm) === 0 ? outcome.sent * (1 - failedShare(calm)) : outcome.stored;

export const hasSpare = ({ stored, arrivals }: Outcome): boolean => stored >= SINK.spareFactor * arrivals;

/**
 * With `crowds` and `refuses` the sink stored little more. With `fails` it did store more, but too many batches failed.
 */
export type Harm = "crowds" | "refuses" | "fails";

/** Undefined unless there is a sign of harm. A round that shows nothing is no reason for a cap. */
export function findHarm(tight: Outcome, loose: Outcome, calm: Tries): Harm | undefined {
  const gain = expectedStored(loose, calm) / expectedStored(tight, calm);
  const slowdown = tight.speed / loose.speed;
  const canCrowd = loose.inFlight > SINK.leastInFlight;
  if (canCrowd && slowdown > SINK.noise && gain < slowdown ** SINK.price) return "crowds";
  if (!isFailing(loose, calm)) return undefined;
  if (gain < (loose.sent / tight.sent) ** SINK.price) return "refuses";
  return hasSpare(tight) ? "fails" : undefined;
}
