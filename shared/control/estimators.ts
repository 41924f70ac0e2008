import { adaptive } from "./adaptive/adaptive.ts";
import type { Estimator, Estimators } from "./estimator.ts";
import { fixed } from "./fixed.ts";
import { pid } from "./pid.ts";

export const DEFAULT_ESTIMATOR = "adaptive";

export const builtInEstimators: Estimators = new Map<string, Estimator>([
  ["adaptive", adaptive],
  ["pid", pid],
  ["fixed", fixed],
]);
