// Fits the cost to one more batch. This is a Kalman filter: the gap between the expected and the measured time is
// shared among its possible causes (noise, the typical time, the fixed time, the bend) by how uncertain each is.
import { clamp } from "../../numbers.ts";
import { bendAt, type Cost, loadAtScale, scaleOf, timeFor } from "./cost.ts";

// One batch says nothing of the fixed time. A low guess is the safe one: it makes growth slow, never excessive.
const FIRST_FIXED_SHARE = 0.17;
const FIRST_FIXED_ERROR = 0.3;
const MAX_FIXED_SHARE = 0.98;
/** What the fixed time may drift by in one batch, as a share of the typical time. */
const FIXED_DRIFT = 0.003;
/** The part of a sudden change that may lie in the fixed time. */
const FIXED_JUMP = 0.12;
/** No cost is quite linear: the line's error for each factor of e away from the typical load. */
const LINE_ERROR = 0.05;
/** A batch must be this much larger than the typical one for its size to explain that it was slow. */
const BEND_EVIDENCE = 1.17;
const BEND_ERROR = 0.85;
const BEND_KEEP = 0.99;
const MAX_BEND = 4;

export interface Sample {
  load: number;
  ms: number;
}

export interface Fit {
  expectedMs: number;
  /** How much slower than expected the batch was, in standard deviations. */
  surprise: number;
  /** Its logarithm, with heavy tails, so that one outlier settles nothing. */
  likelihood: number;
  /** What each cause adds to the variance of the logarithm of the time. */
  variance: { noise: number; typical: number; shape: number };
}

export const firstCost = ({ load, ms }: Sample, noise: number): Cost => ({
  fixedMs: FIRST_FIXED_SHARE * ms,
  typicalLoad: load,
  typicalMs: ms,
  bend: 0,
  fixedErrorMs: FIRST_FIXED_ERROR * ms,
  typicalError: noise,
});

const bounded = (cost: Cost): Cost => ({
  fixedMs: clamp(cost.fixedMs, 0, MAX_FIXED_SHARE * cost.typicalMs),
  typicalLoad: cost.typicalLoad,
  typicalMs: cost.typicalMs,
  bend: clamp(cost.bend, 0, MAX_BEND),
  fixedErrorMs: Math.min(cost.fixedErrorMs, cost.typicalMs),
  typicalError: Math.min(cost.typicalError, 1),
});

/** How far one standard error in each parameter moves the expected time of a load, as a share of that time. */
function leverage(cost: Cost, load: number) {
  const [expectedMs, scale] = [timeFor(cost, load), scaleOf(cost, load)];
  const variableShare = 1 - cost.fixedMs / expectedMs;
  return {
    typical: (cost.typicalError * cost.typicalMs * scale) / expectedMs,
    fixed: (cost.fixedErrorMs * (1 - scale)) / expectedMs,
    bend: BEND_ERROR * cost.bend * variableShare * bendAt(cost, load),
    line: LINE_ERROR * variableShare * Math.log(load / cost.typicalLoad),
  };
}

export function fitOf(cost: Cost, { load, ms }: Sample, noise: number): Fit {
  const { typical, fixed, bend, line } = leverage(cost, load);
  const variance = { noise: noise ** 2 + line ** 2, typical: typical ** 2, shape: fixed ** 2 + bend ** 2 };
  const deviation = Math.sqrt(variance.noise + variance.typical + variance.shape);
  const expectedMs = timeFor(cost, load);
  const surprise = Math.log(ms / expectedMs) / deviation;
  // Student's t with 4 degrees of freedom.
  const likelihood = -Math.log(deviation) - 2.5 * Math.log(1 + surprise ** 2 / 4);
  return { expectedMs, surprise, likelihood, variance };
}

/** The weight of the newest batch in the typical one. */
export const gainOf = ({ variance }: Fit): number => variance.typical / (variance.typical + variance.noise);

/** The cost one batch later: slower by `trend`, and less certain by `drift`, as far as a batch of `load` can show. */
export function aged(cost: Cost, load: number, trend: number, drift: number): Cost {
  const { fixedMs, typicalMs } = cost;
  const variableShare = 1 - fixedMs / timeFor(cost, load);
  return bounded({
    ...cost,
    typicalMs: typicalMs + (typicalMs - fixedMs) * trend * variableShare,
    bend: cost.bend * BEND_KEEP,
    fixedErrorMs: Math.hypot(cost.fixedErrorMs, FIXED_DRIFT * typicalMs),
    typicalError: Math.hypot(cost.typicalError, drift * Math.min(1, variableShare / (1 - fixedMs / typicalMs))),
  });
}

/** For a batch that took about as long as expected. */
export function refined(cost: Cost, { load, ms }: Sample, fit: Fit): Cost {
  const { fixed, bend } = leverage(cost, load);
  const total = fit.variance.noise + fit.variance.typical + fit.variance.shape;
  const ratio = ms / fit.expectedMs;
  const bent = { ...cost, bend: clamp(cost.bend * (1 + (BEND_ERROR * bend * Math.log(ratio)) / total), 0, MAX_BEND) };

  // The typical batch is a mean by time per record, which keeps its error apart from that of the fixed time.
  const [gain, scale] = [gainOf(fit), scaleOf(bent, load)];
  const newScale = 1 / (1 - gain + gain / scale);
  const typicalMs = newScale * ((1 - gain) * cost.typicalMs + (gain * ms) / scale);
  return bounded({
    fixedMs: cost.fixedMs + (cost.fixedErrorMs * fixed * (ratio - 1)) / total,
    typicalLoad: loadAtScale(bent, newScale),
    typicalMs,
    bend: bent.bend,
    fixedErrorMs: cost.fixedErrorMs * Math.sqrt(Math.max(0, 1 - fixed ** 2 / total)),
    typicalError: (cost.typicalError * Math.sqrt(1 - gain) * cost.typicalMs * newScale) / typicalMs,
  });
}

/**
 * For a batch that the cost cannot explain: the line moves to it. Each reading is the cautious one. A slow batch is
 * blamed on its records, and on its size if it was unusually large; a fast one is credited to the fixed time as well.
 */
export function restarted(cost: Cost, { load, ms }: Sample, noise: number, intervalMs: number): Cost {
  const { fixedMs, typicalMs } = cost;
  const [expectedMs, growth] = [timeFor(cost, load), load / cost.typicalLoad];
  const isBent = ms > expectedMs && growth > BEND_EVIDENCE;
  return bounded({
    fixedMs: fixedMs * Math.min(1, ms / expectedMs),
    typicalLoad: load,
    typicalMs: ms,
    bend: isBent ? Math.log((ms - fixedMs) / (typicalMs - fixedMs)) / Math.log(growth) - 1 : cost.bend,
    fixedErrorMs: Math.hypot(cost.fixedErrorMs, FIXED_JUMP * Math.min(Math.abs(ms - expectedMs), ms, intervalMs)),
    typicalError: noise,
  });
}

/** For a batch too small to say anything of the time per record. */
export function withFixedTime(cost: Cost, { load, ms }: Sample, noise: number): Cost {
  const expectedMs = timeFor(cost, load);
  const variance = cost.fixedErrorMs ** 2 + (FIXED_DRIFT * cost.typicalMs) ** 2;
  const gain = variance / (variance + (noise * Math.max(ms, expectedMs)) ** 2 + (expectedMs - cost.fixedMs) ** 2);
  return bounded({
    ...cost,
    fixedMs: cost.fixedMs + gain * (ms - expectedMs),
    fixedErrorMs: Math.sqrt(variance * (1 - gain)),
  });
}
