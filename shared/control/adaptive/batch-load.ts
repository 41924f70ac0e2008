// From the time that a batch may take to the load that it may hold.
import type { Report } from "../../contract/report.ts";
import type { BatchTime } from "./batch-time.ts";
import { CHOSEN, TUNED } from "./constants.ts";
import { loadForTime } from "./cost-curve.ts";
import type { Forecast, Model } from "./model.ts";
import { planProbe } from "./probes.ts";
import { trialShare } from "./trials.ts";

export interface BatchLoad {
  /** For a batch that does not wait. */
  usual: number;
  /** For the next batch, given its wait. */
  next: number;
}

function cautiousLoad(cost: Forecast, ms: number): number {
  const isGrowing = ms > cost.typicalMs;
  const fixedMs = Math.max(0, cost.fixedMs - (isGrowing ? TUNED.growthCaution * cost.fixedErrorMs : 0));
  return loadForTime({ ...cost, fixedMs }, ms) + CHOSEN.roundingRecords;
}

/** Even small batches keep a queue alive if the fixed time is surely heavy, or may be over the whole interval. */
const mayKeepQueueAlive = ({ fixedMs, fixedErrorMs }: Forecast, intervalMs: number): boolean =>
  fixedMs - fixedErrorMs > TUNED.heavyFixedShare * intervalMs || fixedMs + fixedErrorMs > intervalMs;

export function planBatchLoad(model: Model, cost: Forecast, time: BatchTime, report: Report): BatchLoad {
  const fittingLoad = Math.max(1, cautiousLoad(cost, time.targetMs) || 0);
  const usual = trialShare(model.tasks) * planProbe(fittingLoad, model, cost, report);
  if (time.waitMs === 0) return { usual, next: usual };
  const least = mayKeepQueueAlive(cost, report.batchIntervalMs) ? 0 : TUNED.drainingShare * usual;
  const draining = Math.max(cautiousLoad(cost, time.leftMs), least);
  return { usual, next: draining >= 1 ? Math.min(usual, draining) : 0 };
}
