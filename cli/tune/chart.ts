// The batches that the report draws, each with the limit that `adaptive` would have answered in observe mode.
import type { Batch } from "../../shared/contract/history.ts";
import { allowance } from "../../shared/control/allowance.ts";
import { learn, NEW_CONTROL } from "../../shared/control/control.ts";
import type { Grant } from "../../shared/control/estimator.ts";
import { builtInEstimators as estimators } from "../../shared/control/estimators.ts";
import { withDefaults } from "../../shared/control/policy.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { type Past, reportOf } from "./history.ts";
import { succeeded } from "./profile.ts";

const CHART_BATCHES = 2000;

function withLimits(batches: Past[]): Batch[] {
  const first = batches.find(succeeded);
  const initialRate = first && (first.records / first.batchIntervalMs) * SECOND_MS;
  const policy = withDefaults({ estimator: "adaptive", ...(initialRate && { initialRate }) });
  let control = NEW_CONTROL;
  const limitsAt = (intervalMs: number): Grant => {
    const { rate, maxRecords, limitedBy } = allowance(control, { policy, estimators, intervalMs, shards: [] });
    return { rate, maxRecords, limitedBy };
  };
  let limits = limitsAt(first?.batchIntervalMs ?? SECOND_MS);
  return batches.map((batch) => {
    ({ control } = learn(control, reportOf(batch), { policy, estimators, granted: limits }));
    limits = limitsAt(batch.batchIntervalMs);
    const { shards: _shards, stages: _stages, worker: _worker, ...totals } = batch;
    return { ...totals, ...limits };
  });
}

const totalMs = ({ processingMs, schedulingDelayMs }: Batch) => processingMs + schedulingDelayMs;

/** Where there are too many, each stretch is shown by the batch that took longest. */
export function chartOf(batches: Past[]): Batch[] {
  const all = withLimits(batches);
  const size = Math.ceil(all.length / CHART_BATCHES);
  return Array.from({ length: Math.ceil(all.length / size) }, (_, index) =>
    all.slice(index * size, (index + 1) * size).reduce((a, b) => (totalMs(b) > totalMs(a) ? b : a)),
  );
}
