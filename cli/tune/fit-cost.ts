// How a batch's time divides into a fixed part and a part for its records.
//
//   ms = speed of the moment * (share + (1 - share) * records / usualRecords)
//
// A plain regression fails on a throttled consumer: its batches shrink whenever it slows, so time seems not to depend
// on size. Here each candidate share predicts every batch from the speed of those before it, and the best one wins.
import { minBy } from "../../shared/numbers.ts";
import { quantile } from "./quantile.ts";

export interface Sample {
  records: number;
  ms: number;
}

/** The fixed part of a usual batch's time, and the range that the data allows. */
export interface FixedShare {
  best: number;
  least: number;
  most: number;
}

const STEPS = 100;
/** Records account for at least one step, or capacity would be endless. */
export const MOST_FIXED = (STEPS - 1) / STEPS;
/** How fast the speed follows each batch: from a consumer that holds its speed to one that never does. */
const FOLLOWING = [0, 0.1, 0.5];
/** A miss of this many times the usual step between batches is a pause or, twice running, a new speed. */
const SURPRISE = 3.5;
/** Enough batches to tell the usual step by. */
const SCALE_BATCHES = 1000;
/** A miss this small is the clock's rounding. */
const LEAST_MISS = 0.001;
/** A share is ruled out once the best is e to this power times as likely. */
const RULED_OUT = 3;

function meanMiss(logTimes: Float64Array, following: number, surprise: number): number {
  let expected = logTimes[0] ?? 0;
  let alike = 1;
  let lastSurprise = 0;
  let total = 0;
  for (let index = 1; index < logTimes.length; index++) {
    const miss = (logTimes[index] ?? expected) - expected;
    const isSurprise = Math.abs(miss) > surprise;
    const isNewSpeed = isSurprise && Math.sign(miss) === lastSurprise;
    if (isNewSpeed) alike = 0;
    if (isNewSpeed || !isSurprise) expected += miss * Math.max(following, 1 / ++alike);
    lastSurprise = isSurprise && !isNewSpeed ? Math.sign(miss) : 0;
    total += Math.min(surprise, Math.abs(miss));
  }
  return total / logTimes.length + LEAST_MISS;
}

function usualStep(logTimes: Float64Array): number {
  const recent = Array.from(logTimes.slice(-SCALE_BATCHES));
  const steps = recent.slice(1).map((logTime, index) => Math.abs(logTime - (recent[index] ?? 0)));
  return quantile(steps, 0.5) + LEAST_MISS;
}

/** `samples` are in the order in which they ran. */
export function fixedShareOf(samples: Sample[], usualRecords: number): FixedShare {
  // For each share, how long a batch of the usual size would have taken in each batch's place.
  const candidates = Array.from({ length: STEPS }, (_, step) => {
    const share = step / STEPS;
    return new Float64Array(
      samples.map(({ records, ms }) => Math.log(ms / (share + ((1 - share) * records) / usualRecords))),
    );
  });
  const surprise = SURPRISE * minBy(candidates, usualStep);
  const misses = candidates.map((logTimes) => minBy(FOLLOWING, (following) => meanMiss(logTimes, following, surprise)));
  const leastMiss = Math.min(...misses);
  // The likelihood ratio, for misses that follow Laplace's distribution.
  const isPlausible = (miss: number) => samples.length * Math.log(miss / leastMiss) < RULED_OUT;
  return {
    best: misses.indexOf(leastMiss) / STEPS,
    least: misses.findIndex(isPlausible) / STEPS,
    most: misses.findLastIndex(isPlausible) / STEPS,
  };
}
