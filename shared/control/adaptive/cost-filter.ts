// One Kalman filter that tracks the cost curve.
//
//   state         [fixedMs, typicalMs], each a random walk
//   measurement   a batch's time, which the curve predicts from its load
import { clamp } from "../../numbers.ts";
import { CHOSEN, TUNED } from "./constants.ts";
import { type CostCurve, relativeWork, timeForLoad } from "./cost-curve.ts";
import * as kalman from "./kalman.ts";

/** `typicalLoad` and `bend` complete the curve, and are set outside the Kalman update. */
export interface CostFilter extends kalman.Gaussian, Pick<CostCurve, "typicalLoad" | "bend"> {}

/** One batch that succeeded. */
export interface Measurement {
  load: number;
  ms: number;
  intervalMs: number;
  isElastic?: boolean;
}

/** How a measurement compares with its prediction. */
export interface Innovation {
  expectedMs: number;
  /** The logarithm of the measured time over the expected one. */
  logRatio: number;
  /** The same in standard deviations. Above 0 if the batch was slow. */
  deviations: number;
  logLikelihood: number;
  /** The share of the innovation's variance that is measurement noise. The rest is the filter's own uncertainty. */
  noiseShare: number;
}

/** Keeps the state within what is physically possible. */
function constrain({ mean, covariance }: kalman.Gaussian, typicalLoad: number, bend: number): CostFilter {
  const typicalMs = mean[1];
  return { mean: [clamp(mean[0], 0, CHOSEN.maxFixedShare * typicalMs), typicalMs], covariance, typicalLoad, bend };
}

export const costCurve = ({ mean, typicalLoad, bend }: CostFilter): CostCurve => ({
  fixedMs: mean[0],
  typicalMs: mean[1],
  typicalLoad,
  bend,
});

export const fixedTimeError = (filter: CostFilter): number => Math.sqrt(kalman.projectVariance(filter, [1, 0]));

/**
 * The time that a load is expected to take. `noise` and `deviation` are standard deviations, as shares of that time.
 */
export function predictMeasurement(filter: CostFilter, load: number, noise: number) {
  const curve = costCurve(filter);
  const expectedMs = timeForLoad(curve, load);
  const work = relativeWork(curve, load);
  const weights: kalman.Vector = [1 - work, work];
  const deviation = Math.sqrt(noise ** 2 + kalman.projectVariance(filter, weights) / expectedMs ** 2);
  return { expectedMs, weights, deviation };
}

export function innovation(filter: CostFilter, { load, ms }: Measurement, noise: number): Innovation {
  const { expectedMs, deviation } = predictMeasurement(filter, load, noise);
  const logRatio = Math.log(ms / expectedMs);
  // Times are log-normal, so the mean of their logarithm is half a variance below the logarithm of their mean.
  const deviations = (logRatio + noise ** 2 / 2) / deviation;
  const freedom = TUNED.degreesOfFreedom;
  const logLikelihood = -Math.log(deviation) - ((freedom + 1) / 2) * Math.log(1 + deviations ** 2 / freedom);
  return { expectedMs, logRatio, deviations, logLikelihood, noiseShare: (noise / deviation) ** 2 };
}

/** A filter whose curve passes through one measurement. */
export function startFilter(
  { load, ms }: Measurement,
  fixedMs: number,
  fixedErrorMs: number,
  noise: number,
  bend: number,
) {
  const covariance = kalman.independentErrors([fixedErrorMs, noise * ms]);
  return constrain({ mean: [fixedMs, ms], covariance }, load, bend);
}

export const firstFilter = (
  first: Measurement,
  noise: number,
  fixedMs = TUNED.firstFixedShare * first.ms,
): CostFilter => startFilter(first, fixedMs, TUNED.firstFixedError * first.ms, noise, 0);

/**
 * Advances the filter by one batch, in which the fixed time and the time per record may each wander by the share
 * `drift`.
 */
export function predict(filter: CostFilter, drift: number, intervalMs: number): CostFilter {
  const { fixedMs, typicalMs } = costCurve(filter);
  const fixedNoiseMs = TUNED.fixedNoise * typicalMs + CHOSEN.overrunNoise * Math.max(0, fixedMs - intervalMs);
  const doubted = kalman.predict(filter, [fixedNoiseMs, drift * (typicalMs - fixedMs)]);
  // The typical time includes the fixed time, so it moves with it.
  const predicted = kalman.predictTogether(doubted, drift * fixedMs);
  return constrain(predicted, filter.typicalLoad, (1 - CHOSEN.bendDecay) * filter.bend);
}

export function update(filter: CostFilter, { load, ms }: Measurement, noise: number): CostFilter {
  const { expectedMs, weights } = predictMeasurement(filter, load, noise);
  const updated = kalman.update(filter, weights, ms - expectedMs, (noise * expectedMs) ** 2);
  // A batch far from the typical load can push the typical time to zero or below. Such an update is dropped.
  const isPossible = updated.mean[1] > filter.mean[1] / 100;
  return isPossible ? constrain(updated, filter.typicalLoad, filter.bend) : filter;
}

/** The same curve, with `load` as its typical load. */
export function moveTypicalLoad(filter: CostFilter, load: number): CostFilter {
  const { weights } = predictMeasurement(filter, load, 0);
  return constrain(kalman.transform(filter, [[1, 0], weights]), load, filter.bend);
}

/** The same curve, with less certainty of how the typical time divides into a fixed part and the rest. */
export const addFixedTimeUncertainty = (filter: CostFilter, deviationMs: number): CostFilter =>
  constrain(kalman.predict(filter, [deviationMs, 0]), filter.typicalLoad, filter.bend);

/** Takes in a measurement whose innovation is put down to the fixed time. */
export function updateFixedTime(filter: CostFilter, tinyBatch: Measurement, noise: number): CostFilter {
  const innovationMs = tinyBatch.ms - timeForLoad(costCurve(filter), tinyBatch.load);
  return update(addFixedTimeUncertainty(filter, CHOSEN.tinyGain * innovationMs), tinyBatch, noise);
}

export function mix(a: CostFilter, b: CostFilter, chance: number): CostFilter {
  const { mean, covariance } = kalman.mix(a, b, chance);
  return { mean, covariance, typicalLoad: a.typicalLoad, bend: a.bend };
}
