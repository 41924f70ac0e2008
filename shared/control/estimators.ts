import type { Estimator, Estimators } from "./estimator.ts";
import { fixed } from "./fixed.ts";
import { pid } from "./pid.ts";

export const DEFAULT_ESTIMATOR = "pid";

export const builtInEstimators: Estimators = new Map<string, Estimator>([
  ["pid", pid],
  ["fixed", fixed],
]);
