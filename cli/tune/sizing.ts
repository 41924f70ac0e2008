// The interval and the rates that suit a consumer of a known cost.
import { MAX_INTERVAL_MS, MAX_RATE } from "../../shared/contract/values.ts";
import { capacityAt } from "../../shared/control/adaptive/cost.ts";
import { clamp } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import type { Profile } from "./profile.ts";

export interface Sizing {
  intervalMs: number;
  initialRate: number;
  minRate: number;
  maxRate: number;
}

/** The share of the interval to plan on. The rest is for ordinary swings in speed. */
export const FILL = 0.9;
/** Cost is trusted up to this many times the largest batch that was seen. */
export const TRUSTED_GROWTH = 2;
/** A fixed time over this share of the interval is worth a longer one, in which it takes the lighter share. */
const HEAVY_FIXED = 0.4;
const LIGHT_FIXED = 0.2;
/** Of the initial rate: low enough to drain a queue, high enough to learn from. */
const FLOOR = 0.1;
const LEAST_RATE = 0.001;

export const capacityOf = ({ usual }: Profile, intervalMs: number, slowdown = 1): number =>
  capacityAt({ fixedMs: usual.fixedMs * slowdown, perRecordMs: usual.perRecordMs * slowdown }, intervalMs);

/** A history supports no more digits than this. */
const rounded = (rate: number): number => Number(clamp(rate, LEAST_RATE, MAX_RATE).toPrecision(2));

function intervalFor(profile: Profile, currentMs: number, peakArrivals: number): number {
  const { fixedMs } = profile.usual;
  const keepsUp = capacityOf(profile, currentMs, 1 / FILL) > peakArrivals;
  if (keepsUp || fixedMs <= HEAVY_FIXED * currentMs) return currentMs;
  return Math.min(MAX_INTERVAL_MS, Math.ceil(fixedMs / LIGHT_FIXED / currentMs) * currentMs);
}

export function sizingOf(profile: Profile, currentIntervalMs: number, peakArrivals: number): Sizing {
  const intervalMs = intervalFor(profile, currentIntervalMs, peakArrivals);
  const trustedRate = ((TRUSTED_GROWTH * profile.largestBatch) / currentIntervalMs) * SECOND_MS;
  const capacity = capacityOf(profile, intervalMs);
  // Room for swings in speed is given up as far as the arrivals need it.
  const wanted = clamp((peakArrivals + capacity) / 2, capacityOf(profile, intervalMs, 1 / FILL), capacity);
  const maxRate = Math.min(trustedRate, wanted);
  const initialRate = clamp(capacityOf(profile, intervalMs, profile.slow), FLOOR * maxRate, maxRate);
  return {
    intervalMs,
    initialRate: rounded(initialRate),
    minRate: rounded(FLOOR * initialRate),
    maxRate: Number(clamp(maxRate, LEAST_RATE, MAX_RATE).toPrecision(3)),
  };
}
