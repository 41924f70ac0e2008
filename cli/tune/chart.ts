// The batches that the report draws, each with the limit that `adaptive` would have answered in observe mode.
import type { HistoryEntry } from "../../shared/contract/history.ts";
import { allowance } from "../../shared/control/allowance.ts";
import { learn, NEW_CONTROL } from "../../shared/control/control.ts";
import type { Grant } from "../../shared/control/estimator.ts";
import { builtInEstimators as estimators } from "../../shared/control/estimators.ts";
import { toPublicGrant } from "../../shared/control/limiter.ts";
import { withDefaults } from "../../shared/control/policy.ts";
import { type BatchPoint, batchPoints } from "../../shared/series/batches.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { type PastBatch, toReport } from "./history.ts";
import { isSuccessful } from "./profile.ts";

const CHART_BATCHES = 2000;

function withLimits(batches: PastBatch[]): HistoryEntry[] {
  const first = batches.find(isSuccessful);
  const initialRate = first && (first.records / first.batchIntervalMs) * SECOND_MS;
  const policy = withDefaults({ estimator: "adaptive", ...(initialRate && { initialRate }) });
  let control = NEW_CONTROL;
  const limitsAt = (intervalMs: number): Grant => {
    const { rate, maxRecords, limitedBy } = allowance(control, { policy, estimators, intervalMs, shards: [] });
    return { rate, maxRecords, limitedBy };
  };
  let limits = limitsAt(first?.batchIntervalMs ?? SECOND_MS);
  return batches.map((batch) => {
    ({ control } = learn(control, toReport(batch), { policy, estimators, granted: limits }));
    limits = limitsAt(batch.batchIntervalMs);
    const { shards: _shards, stages: _stages, worker: _worker, ...totals } = batch;
    return { ...totals, ...toPublicGrant(limits) };
  });
}

const totalMs = ({ batchMs, longestDelayMs }: BatchPoint) => (batchMs ?? 0) + (longestDelayMs ?? 0);

/** Returns at most `CHART_BATCHES`. With more, each run of neighbours is represented by its slowest batch. */
export function chartBatches(batches: PastBatch[]): BatchPoint[] {
  const all = batchPoints(withLimits(batches));
  const size = Math.ceil(all.length / CHART_BATCHES);
  return Array.from({ length: Math.ceil(all.length / size) }, (_, index) =>
    all.slice(index * size, (index + 1) * size).reduce((a, b) => (totalMs(b) > totalMs(a) ? b : a)),
  );
}
