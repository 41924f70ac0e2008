// A tiny batch is so small and short that jitter hides its records' time. One of them can only move the fixed time.
// But a worker may see nothing else for hours, and must not meet the next burst with a speed that it no longer has. So
// a run of tiny batches is also fitted with a line, by least squares, to see whether together they prove a slowdown.
import type { LearnedCost } from "../cost.ts";
import { CHOSEN } from "./constants.ts";
import { timeForLoad } from "./cost-curve.ts";
import { type CostFilter, costCurve, fixedTimeError, type Measurement } from "./cost-filter.ts";

/** Moving averages over the latest tiny batches of a run. */
export interface TinyBatches {
  count: number;
  meanLoad: number;
  meanMs: number;
  loadVariance: number;
  msVariance: number;
  covariance: number;
  /** The most that the fixed time could have been when the run began. */
  formerFixedMs: number;
}

/** Clocks count whole milliseconds, so no fit is taken to be closer than this. */
const MIN_VARIANCE = 1 / 12;

export function isTinyBatch(filter: CostFilter, { load, ms, intervalMs }: Measurement): boolean {
  const curve = costCurve(filter);
  const workMs = timeForLoad(curve, load) - curve.fixedMs;
  const isSmall = load < CHOSEN.tinyShare * curve.typicalLoad && workMs < CHOSEN.tinyShare * intervalMs;
  return isSmall && ms < Math.min(intervalMs, curve.typicalMs);
}

export function startTinyBatches(filter: CostFilter): TinyBatches {
  const formerFixedMs = costCurve(filter).fixedMs + 2 * fixedTimeError(filter);
  return { count: 0, meanLoad: 0, meanMs: 0, loadVariance: 0, msVariance: 0, covariance: 0, formerFixedMs };
}

export function updateTinyBatches(last: TinyBatches, { load, ms }: Measurement): TinyBatches {
  const count = Math.min(last.count + 1, CHOSEN.tinyBatchCount.most);
  const gain = 1 / count;
  const [loadGap, msGap] = [load - last.meanLoad, ms - last.meanMs];
  return {
    count,
    meanLoad: last.meanLoad + gain * loadGap,
    meanMs: last.meanMs + gain * msGap,
    loadVariance: (1 - gain) * (last.loadVariance + gain * loadGap ** 2),
    msVariance: (1 - gain) * (last.msVariance + gain * msGap ** 2),
    covariance: (1 - gain) * (last.covariance + gain * loadGap * msGap),
    formerFixedMs: last.formerFixedMs,
  };
}

/** The time per record, and how far that may be off. Tiny batches of one size allow any. */
function fitSlope({ count, loadVariance, msVariance, covariance }: TinyBatches) {
  if (loadVariance === 0) return { slope: 0, margin: Infinity };
  const slope = covariance / loadVariance;
  const residualVariance = Math.max(MIN_VARIANCE, msVariance - slope * covariance);
  return { slope, margin: CHOSEN.tinyDeviations * Math.sqrt(residualVariance / (count - 2) / loadVariance) };
}

/** The cost that the tiny batches show, if their records are clearly slower than the filter believes. */
export function findSlowdown(
  tinyBatches: TinyBatches,
  filter: CostFilter,
  intervalMs: number,
): LearnedCost | undefined {
  const { count, meanLoad, meanMs, msVariance, formerFixedMs } = tinyBatches;
  if (count < CHOSEN.tinyBatchCount.least) return undefined;
  const { fixedMs, typicalMs, typicalLoad } = costCurve(filter);
  const slowMs = (CHOSEN.tinySlowdown * (typicalMs - fixedMs)) / typicalLoad;
  const { slope, margin } = fitSlope(tinyBatches);
  if (slope - margin > slowMs)
    return { fixedMs: Math.max(0, meanMs - slope * meanLoad), perRecordMs: Math.min(slope, meanMs / meanLoad) };

  // Where sizes vary too little to tell, tiny batches that are all slow are blamed on their records. If that is wrong, the
  // next burst grows back in a few batches. The opposite mistake would be one batch of many intervals.
  const shortestMs = meanMs - CHOSEN.tinyDeviations * Math.sqrt(msVariance);
  const areAllSlow = shortestMs > formerFixedMs + slowMs * meanLoad + CHOSEN.tinyShare * intervalMs;
  const perRecordMs = (meanMs - formerFixedMs) / meanLoad;
  return areAllSlow && perRecordMs < slope + margin ? { fixedMs: formerFixedMs, perRecordMs } : undefined;
}
