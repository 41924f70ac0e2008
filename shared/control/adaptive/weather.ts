// How the worker's speed moves from batch to batch. Errors that scatter are noise, and are best averaged over many
// batches. Errors that lean one way are drift, and the cost must then follow the latest few.
import { clamp } from "../../numbers.ts";
import type { Fit } from "./fit.ts";

const FIRST_NOISE = 0.07;
const FIRST_WEIGHT = 3;
const MIN_NOISE = 0.005;
const NOISE_MEMORY = 25;
/** In standard deviations. Headroom is no help against a pause, so a pause must not pass for much noise. */
const MAX_SURPRISE = 2.5;
// A new worker is taken to be drifting, since most warm up.
const FIRST_DRIFT = 0.6;
const USUAL_DRIFT = 0.15;
const MAX_DRIFT = 2;
const DRIFT_GAIN = 0.25;
const DRIFT_LEAK = 0.02;
const DRIFT_AFTER_JUMP = 1.2;
const LEAN_GAIN = 0.3;
const TREND_GAIN = 0.1;
const TREND_KEEP = 0.9;

export interface Weather {
  /** The standard deviation of the logarithm of a batch's time. */
  noise: number;
  /** How many batches `noise` rests on. */
  weight: number;
  /** How far the cost wanders in one batch, as a multiple of the noise. */
  drift: number;
  /** The mean of the latest surprises. */
  lean: number;
  /** The share by which each batch is slower than the last. */
  trend: number;
}

export const FIRST_WEATHER: Weather = {
  noise: FIRST_NOISE,
  weight: FIRST_WEIGHT,
  drift: FIRST_DRIFT,
  lean: 0,
  trend: 0,
};

export function weatherAfter(last: Weather, { surprise, variance }: Fit, isJump: boolean): Weather {
  // An error says little of the weather where the shape of the cost was in doubt.
  const relevance = 1 - variance.shape / (variance.noise + variance.typical + variance.shape);
  const error = clamp(surprise, -MAX_SURPRISE, MAX_SURPRISE);
  const weight = Math.min(last.weight + relevance, NOISE_MEMORY);
  const noise = clamp(last.noise * Math.sqrt(1 + ((error ** 2 - 1) * relevance) / weight), MIN_NOISE, 1);
  const lean = last.lean + LEAN_GAIN * (error * relevance - last.lean);
  if (isJump) return { ...last, noise, weight, lean, drift: Math.min(MAX_DRIFT, last.drift * DRIFT_AFTER_JUMP) };

  const agreement = error * relevance * last.lean;
  const drift = last.drift * Math.exp(DRIFT_GAIN * agreement) * (USUAL_DRIFT / last.drift) ** DRIFT_LEAK;
  const trend = TREND_KEEP * last.trend + TREND_GAIN * Math.min(1, drift) * error * relevance * last.noise;
  return { noise, weight, lean, drift: Math.min(MAX_DRIFT, drift), trend: clamp(trend, -0.5, 0.5) };
}
