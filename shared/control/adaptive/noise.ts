// How much batch times scatter around what was expected of them.
import { clamp } from "../../numbers.ts";
import type { Verdict } from "./fit.ts";

const FIRST_SPREAD = 0.09;
const FIRST_WEIGHT = 3;
const MIN_SPREAD = 0.005;
const MAX_SPREAD = 0.6;
const MEMORY = 40;
const MISFIT_GAIN = 0.12;
const LOST = 0.5;
/** In standard deviations. Headroom is no help against a pause, so a pause must not pass for much noise. */
const MAX_SURPRISE = 2.5;

export interface Noise {
  /** The standard deviation of the logarithm of a batch's time. */
  spread: number;
  /** How many batches that rests on. */
  weight: number;
  /** The mean size of the last few errors, each counted as a factor of e at most. */
  misfit: number;
}

export const firstNoise = (): Noise => ({ spread: FIRST_SPREAD, weight: FIRST_WEIGHT, misfit: 0 });

export function noiseAfter(last: Noise, { error, surprise, noiseShare }: Verdict): Noise {
  const weight = Math.min(last.weight + noiseShare, MEMORY);
  const excess = Math.min(MAX_SURPRISE, Math.abs(surprise)) ** 2 - 1;
  const spread = clamp(last.spread * Math.sqrt(1 + (excess * noiseShare) / weight), MIN_SPREAD, MAX_SPREAD);
  return { spread, weight, misfit: last.misfit + MISFIT_GAIN * (Math.min(1, Math.abs(error)) - last.misfit) };
}

/** Errors this large, batch after batch, are no noise: the fit has lost its way. */
export const isLost = ({ misfit }: Noise): boolean => misfit > LOST;
