// One running fit of the cost. It is a Kalman filter on four numbers: the fixed time, the time of a typical load, the
// bend, and the share by which each batch is slower than the last. The gap between a batch's expected and measured
// time is shared among those, and noise, by how uncertain each is.
import { clamp } from "../../numbers.ts";
import { bendAt, type Cost, scaleOf, timeFor } from "./cost.ts";
import { type Belief, blended, corrected, independent, loosened, replaced, type Vector, varianceOf } from "./kalman.ts";

// One batch says nothing of the fixed time. A low guess is the safe one: it makes growth slow, never excessive.
const FIRST_FIXED_SHARE = 0.17;
const FIRST_FIXED_ERROR = 0.4;
const FIRST_TREND_ERROR = 0.02;
const MAX_FIXED_SHARE = 0.98;
/** What the fixed time may drift by in one batch, as a share of the typical time. */
const FIXED_DRIFT = 0.002;
/** A fixed time over the interval is costly to believe wrongly, so this share of the excess is always in doubt. */
const OVERRUN_DRIFT = 0.2;
/** Drift is fully seen by batches of this share of the typical load. */
const WATCHFUL = 0.25;
/** The part of a sudden change that may lie in the fixed time. */
const FIXED_JUMP = 0.1;
/** No cost is quite linear: the line's error for each factor of e away from the typical load. */
const LINE_ERROR = 0.035;
/** Even the smallest batch's time varies by this share of the typical time. */
const JITTER = 0.003;
/** A batch must be this much larger than the typical one for its size to explain that it was slow. */
const BEND_EVIDENCE = 1.15;
const BEND_ERROR = 0.33;
const BEND_KEEP = 0.99;
const MAX_BEND = 5;
const TREND_KEEP = 0.94;
const MAX_TREND = 0.2;
/** A batch under this share of the typical one, and of the interval, says nothing of the time per record. */
const TRICKLE = 0.05;
/** The part of a trickle's error by which the fixed time may have moved. */
const TRICKLE_GAIN = 0.3;
/** Surprises are weighed as Student's t with this many degrees of freedom, so that one outlier settles nothing. */
const FREEDOM = 8;

const [FIXED, TYPICAL, BEND, TREND] = [0, 1, 2, 3] as const;

export interface Sample {
  load: number;
  ms: number;
  intervalMs: number;
}

export interface Fit extends Belief {
  typicalLoad: number;
}

/** How far the time per record, and its trend, wander in one batch. */
export interface Drift {
  level: number;
  trend: number;
}

export const fitAt = ({ mean, covariance }: Belief, typicalLoad: number): Fit => ({ mean, covariance, typicalLoad });

export const blendedFit = (a: Fit, b: Fit, share: number): Fit => fitAt(blended(a, b, share), a.typicalLoad);

export const costOf = ({ mean, covariance, typicalLoad }: Fit): Cost => ({
  fixedMs: mean[FIXED],
  typicalLoad,
  typicalMs: mean[TYPICAL],
  bend: mean[BEND],
  fixedErrorMs: Math.sqrt(Math.max(0, covariance[FIXED][FIXED])),
});

/** How the time of a load depends on each of the four numbers. */
function slopesAt(cost: Cost, load: number): Vector {
  const scale = scaleOf(cost, load);
  return [1 - scale, scale, (cost.typicalMs - cost.fixedMs) * scale * bendAt(cost, load), 0];
}

function bounded({ mean, covariance }: Belief, typicalLoad: number): Fit {
  const [fixedMs, typicalMs, bend, trend] = mean;
  const fixed = clamp(fixedMs, 0, MAX_FIXED_SHARE * typicalMs);
  return {
    mean: [fixed, typicalMs, clamp(bend, 0, MAX_BEND), clamp(trend, -MAX_TREND, MAX_TREND)],
    covariance,
    typicalLoad,
  };
}

export const firstFit = ({ load, ms }: Sample, noise: number): Fit =>
  fitAt(
    independent([FIRST_FIXED_SHARE * ms, ms, 0, 0], [FIRST_FIXED_ERROR * ms, noise * ms, 0, FIRST_TREND_ERROR]),
    load,
  );

/** The same line, held at another load. */
export function anchored(fit: Fit, load: number): Fit {
  const cost = costOf(fit);
  return bounded(replaced(fit, TYPICAL, timeFor(cost, load), slopesAt(cost, load)), load);
}

/** One batch after `last`. */
export function aged(fit: Fit, drift: Drift, last: Sample): Fit {
  const [fixedMs, typicalMs, bend, trend] = fit.mean;
  // A drift that batches are too small to show must not pile up unchecked.
  const variableMs = (typicalMs - fixedMs) * Math.min(1, last.load / (WATCHFUL * fit.typicalLoad));
  const fixedDriftMs = FIXED_DRIFT * typicalMs + OVERRUN_DRIFT * Math.max(0, fixedMs - last.intervalMs);
  const keep = drift.trend > 0 ? TREND_KEEP : 0;
  const moved = replaced(fit, TYPICAL, typicalMs + variableMs * trend, [0, 1, 0, variableMs]);
  const calmed = replaced(moved, TREND, keep * trend, [0, 0, 0, keep]);
  const eased = bend > 0 ? replaced(calmed, BEND, BEND_KEEP * bend, [0, 0, BEND_KEEP, 0]) : calmed;
  return bounded(loosened(eased, [fixedDriftMs, drift.level * variableMs, 0, drift.trend]), fit.typicalLoad);
}

/** `deviation` is what noise and doubt together may put the time off by, as a share of it. */
export function forecast(fit: Fit, load: number, noise: number) {
  const cost = costOf(fit);
  const [expectedMs, slopes] = [timeFor(cost, load), slopesAt(cost, load)];
  const lineMs = LINE_ERROR * (expectedMs - cost.fixedMs) * Math.log(load / cost.typicalLoad);
  const noiseVariance =
    (noise * expectedMs) ** 2 + lineMs ** 2 + (JITTER * Math.min(cost.typicalMs, expectedMs / TRICKLE)) ** 2;
  const deviation = Math.sqrt(noiseVariance + varianceOf(fit, slopes)) / expectedMs;
  return { expectedMs, slopes, noiseVariance, deviation };
}

export interface Verdict {
  expectedMs: number;
  /** How much slower than expected the batch was: as the logarithm of a factor, and in standard deviations. */
  error: number;
  surprise: number;
  /** Its logarithm. */
  likelihood: number;
  /** The share of the doubt that was noise. */
  noiseShare: number;
}

export function judged(fit: Fit, { load, ms }: Sample, noise: number): Verdict {
  const { expectedMs, deviation } = forecast(fit, load, noise);
  const error = Math.log(ms / expectedMs);
  const surprise = (error + noise ** 2 / 2) / deviation;
  const likelihood = -Math.log(deviation) - ((FREEDOM + 1) / 2) * Math.log(1 + surprise ** 2 / FREEDOM);
  return { expectedMs, error, surprise, likelihood, noiseShare: (noise / deviation) ** 2 };
}

/** After a batch that took about as long as expected. */
export function refined(fit: Fit, { load, ms }: Sample, noise: number): Fit {
  const { expectedMs, slopes, noiseVariance } = forecast(fit, load, noise);
  const better = corrected(fit, slopes, ms - expectedMs, noiseVariance);
  // Far from its typical load the line may be pushed through zero, and is then no guide.
  return better.mean[TYPICAL] > fit.mean[TYPICAL] / 100 ? bounded(better, fit.typicalLoad) : fit;
}

export function isTrickle(fit: Fit, { load, ms, intervalMs }: Sample): boolean {
  const cost = costOf(fit);
  const isSmall = load < TRICKLE * cost.typicalLoad && timeFor(cost, load) - cost.fixedMs < TRICKLE * intervalMs;
  return isSmall && ms < Math.min(intervalMs, cost.typicalMs);
}

/** After a trickle. Whatever it took is put down to the fixed time. */
export function withFixedTime(fit: Fit, sample: Sample, noise: number): Fit {
  const gapMs = sample.ms - timeFor(costOf(fit), sample.load);
  return refined(fitAt(loosened(fit, [TRICKLE_GAIN * gapMs, 0, 0, 0]), fit.typicalLoad), sample, noise);
}

/**
 * After a batch that the fit cannot explain: the line moves to it. Each reading is the cautious one. A slow batch is
 * blamed on its records, and on its size if it was unusually large; a fast one is credited to the fixed time as well.
 */
export function restarted(fit: Fit, { load, ms, intervalMs }: Sample, noise: number): Fit {
  const cost = costOf(fit);
  const { fixedMs, typicalMs } = cost;
  const [expectedMs, growth] = [timeFor(cost, load), load / cost.typicalLoad];
  const gapMs = Math.abs(ms - expectedMs);
  const neededBend = Math.log((ms - fixedMs) / (typicalMs - fixedMs)) / Math.log(growth) - 1;
  const bend = ms > expectedMs && growth > BEND_EVIDENCE && neededBend < MAX_BEND ? neededBend : cost.bend;
  const fixedErrorMs = Math.min(ms, Math.hypot(cost.fixedErrorMs, FIXED_JUMP * Math.min(gapMs, ms, intervalMs)));
  const mean: Vector = [fixedMs * Math.min(1, ms / expectedMs), ms, bend, 0];
  return bounded(independent(mean, [fixedErrorMs, noise * ms, BEND_ERROR * bend, FIRST_TREND_ERROR]), load);
}
