// Feedback on scheduling delay. A reported delay is old news: the batches behind this one were read under earlier
// limits, and some were already cut to pay for it. So this counts those batches, and predicts the next one's wait.
import type { Report } from "../../contract/report.ts";
import { CHOSEN } from "./constants.ts";
import { type CostCurve, loadForTime, timeForLoad } from "./cost-curve.ts";

export interface Queue {
  /** How long after its deadline the last batch was done. Negative if it was early. */
  overrunMs: number;
  /** How many batches have been read and not yet reported. */
  batches: number;
  /** The load of those batches together. */
  load: number;
  /** A poll loop reads only once it is free, so its overruns delay no other batch. */
  isPollLoop: boolean;
}

export const EMPTY_QUEUE: Queue = { overrunMs: 0, batches: 0, load: 0, isPollLoop: false };

/** `load` is the reported batch's. `grantedLoad` is what each read since the last report was allowed. */
export function updateQueue(last: Queue, report: Report, load: number, grantedLoad: number): Queue {
  const { schedulingDelayMs, processingMs, batchIntervalMs } = report;
  const followsOverrun = report.records > 0 && last.overrunMs > CHOSEN.clearOverrunShare * batchIntervalMs;
  const isPollLoop = report.elastic || (followsOverrun ? schedulingDelayMs < last.overrunMs / 2 : last.isPollLoop);
  const overrunMs = schedulingDelayMs + processingMs - batchIntervalMs;
  const batches = isPollLoop ? 0 : Math.max(0, Math.ceil(overrunMs / batchIntervalMs));
  const oldBatches = Math.min(batches, Math.max(0, last.batches - 1));
  const oldLoad = oldBatches > 0 ? Math.max(0, last.load - load) : 0;
  return { overrunMs, batches, load: oldLoad + (batches - oldBatches) * grantedLoad, isPollLoop };
}

/** How long the next batch to be read will wait for those ahead of it. */
export function expectedWaitMs({ overrunMs, batches, load }: Queue, cost: CostCurve, intervalMs: number): number {
  if (batches === 0) return 0;
  // Empty batches cost no fixed time. How many there are is not kept, so the others are taken to be half full or more.
  const halfLoad = Math.max(1, loadForTime(cost, intervalMs) / 2);
  const filledBatches = Math.min(batches, Math.ceil(load / halfLoad));
  const workMs = filledBatches > 0 ? filledBatches * timeForLoad(cost, load / filledBatches) : 0;
  return Math.max(0, overrunMs + workMs - batches * intervalMs);
}
