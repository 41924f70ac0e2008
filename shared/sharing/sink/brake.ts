// A cap on the rate alone lets a collapse feed on itself: slower batches overlap more, and so get slower still, all
// before the search has heard of it. So each worker also bounds the time that its batches take, as BBR bounds the data in
// flight beside its pacing rate. The bound acts at the worker's next report, and costs no call.
//
//   rate = min(share, speed * mostInFlight)
import { clamp } from "../../numbers.ts";
import { SINK } from "./constants.ts";
import { type Load, rounded, speed } from "./load.ts";
import type { Search } from "./plan.ts";

/**
 * For what share of its time a worker may have a batch in flight in this round. `ownInFlight` is that share in the last
 * round. Undefined where no brake applies.
 */
export function planBrake(search: Search, ownInFlight: number, workers: number): number | undefined {
  const { phase, cap = 0, good, ceiling, stride = 1 } = search;
  if (!good || (phase !== "probe" && phase !== "cruise")) return undefined;
  // One worker cannot crowd a sink. Turns make long batches by design. And a quota has nothing to do with speed.
  if (workers < 2 || stride > 1 || ceiling?.harm === "failing") return undefined;
  // Some workers meet more of their peers' batches than others do, for where in the interval they begin.
  const expected = Math.max(good.load.inFlight / workers, ownInFlight) * Math.max(1, cap / good.cap);
  const mostInFlight = expected * SINK.brake[phase];
  return mostInFlight < 1 ? rounded(mostInFlight) : undefined;
}

export const applyBrake = (share: number, load: Load, mostInFlight: number | undefined): number =>
  mostInFlight ? clamp(speed(load) * mostInFlight, share / SINK.brake.deepest, share) : share;
