import type { Estimator } from "./estimator.ts";

/** No feedback, like Spark without backpressure: the rate is `initialRate` or, where none is set, the lowest cap. */
export const fixed: Estimator = {
  estimate: () => ({ state: undefined, reason: "the policy sets the rate" }),
};
