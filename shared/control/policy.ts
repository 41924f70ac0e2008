import { DEFAULT_ALARMS } from "../contract/alarms.ts";
import type { Policy, PolicyView, Settings } from "../contract/policy.ts";
import type { Estimators } from "./estimator.ts";
import { builtInEstimators, DEFAULT_ESTIMATOR } from "./estimators.ts";

export const DEFAULT_INITIAL_RATE = 100;
const DEFAULT_MIN_RATE = 0.01;
const DEFAULT_GAINS = { proportional: 1, integral: 0.2, derived: 0 };
const CAPS = ["maxRatePerWorker", "maxRatePerShard", "maxRatePerGroup", "maxRecordsPerBatch", "budget"] as const;

/** `over` laid on `under`, field by field. */
export const layered = (under: Settings, over: Settings): Settings => ({
  ...under,
  ...over,
  ...(under.pid && over.pid && { pid: { ...under.pid, ...over.pid } }),
  ...(under.alarms && over.alarms && { alarms: { ...under.alarms, ...over.alarms } }),
});

export function withDefaults(settings: Settings, estimators: Estimators = builtInEstimators): Policy {
  const { estimator = DEFAULT_ESTIMATOR, mode = "enforce" } = settings;
  const runsAtItsCap = estimator === "fixed" && CAPS.some((cap) => settings[cap] !== undefined);
  return {
    estimator,
    mode,
    initialRate: runsAtItsCap ? undefined : DEFAULT_INITIAL_RATE,
    minRate: estimators.get(estimator)?.minRate ?? DEFAULT_MIN_RATE,
    maxWaitMs: 60_000,
    maxQueuedBatches: 1,
    retainedBatches: 1000,
    priority: 0,
    ...settings,
    pid: { ...DEFAULT_GAINS, ...settings.pid },
    alarms: { ...DEFAULT_ALARMS, ...settings.alarms },
  };
}

const fieldNames = (settings: object): string[] =>
  Object.entries(settings).flatMap(([field, value]) => {
    if (value === undefined) return [];
    const isNested = typeof value === "object" && !Array.isArray(value);
    return isNested ? fieldNames(value).map((inner) => `${field}.${inner}`) : [field];
  });

export const traceOrigins = (effective: Policy, deployment: Settings, api: Settings): PolicyView["origins"] =>
  Object.fromEntries([
    ...fieldNames(effective).map((field) => [field, "default"]),
    ...fieldNames(deployment).map((field) => [field, "deployment"]),
    ...fieldNames(api).map((field) => [field, "api"]),
  ]);
