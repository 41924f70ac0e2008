// From the time that a batch may take to the load that it may hold.
import { type Cost, loadFor } from "./cost.ts";

/** A fixed time that is overrated makes growth look cheap, so growth counts on less of it, by this share of its error. */
const CAUTION = 0.5;
/** Record counts are rounded down, which would cost a worker with very small batches much of its throughput. */
const ROUND = 0.3;
/** The share of the usual load that is kept while a queue drains. */
const DRAINING_SHARE = 0.1;
/** With a fixed time over this share of the interval, even small batches keep a queue from draining: none is read. */
const HEAVY_FIXED = 0.35;

export function loadWithin(cost: Cost, ms: number): number {
  const doubtMs = ms > cost.typicalMs ? CAUTION * cost.fixedErrorMs : 0;
  return loadFor({ ...cost, fixedMs: Math.max(0, cost.fixedMs - doubtMs) }, ms) + ROUND;
}

/** For a batch that has only `ms` left, behind a queue or a pause. */
export function drainingLoad(cost: Cost, ms: number, usualLoad: number, intervalMs: number): number {
  const isHeavy = cost.fixedMs - cost.fixedErrorMs > HEAVY_FIXED * intervalMs;
  const load = Math.max(loadWithin(cost, ms), isHeavy ? 0 : DRAINING_SHARE * usualLoad);
  return load >= 1 ? Math.min(usualLoad, load) : 0;
}
