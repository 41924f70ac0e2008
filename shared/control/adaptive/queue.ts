// Feedback on scheduling delay. A reported delay is old news: the batches behind this one were read under earlier
// limits, some already cut to pay for it. So this counts those batches, and predicts the wait of the next one read.
import type { Report } from "../../contract/report.ts";
import { loadFor, timeFor } from "./cost.ts";
import type { Outlook } from "./model.ts";

/** An overrun below this share of the interval may be lost in the next batch's ordinary delay. */
const CLEAR_OVERRUN = 0.02;
/** Shapes the mean of a normal wait, given that it is above zero. */
const UNLUCKY = 1;

export interface Queue {
  /** How long after its deadline the last batch was done. Negative if it was early. */
  overrunMs: number;
  /** How many batches have been read and not reported, and their load. */
  batches: number;
  load: number;
  /** 1 for a worker that reads only once it is free: an overrun then delays no batch. Otherwise 0. */
  loops: number;
}

export const EMPTY_QUEUE: Queue = { overrunMs: 0, batches: 0, load: 0, loops: 0 };

/** `grantedLoad` is what each read since the last report was allowed. */
export function queueAfter(last: Queue, report: Report, load: number, grantedLoad: number): Queue {
  const { schedulingDelayMs, processingMs, batchIntervalMs } = report;
  const showsKind = report.records > 0 && last.overrunMs > CLEAR_OVERRUN * batchIntervalMs;
  const loops = showsKind ? Number(schedulingDelayMs < last.overrunMs / 2) : last.loops;
  const overrunMs = schedulingDelayMs + processingMs - batchIntervalMs;
  const batches = loops ? 0 : Math.max(0, Math.ceil(overrunMs / batchIntervalMs));
  const stillQueued = Math.min(batches, Math.max(0, last.batches - 1));
  const oldLoad = stillQueued > 0 ? Math.max(0, last.load - load) : 0;
  return { overrunMs, batches, load: oldLoad + (batches - stillQueued) * grantedLoad, loops };
}

/**
 * How long the next batch to be read will wait. These limits are read under only if the queue is still there by
 * then, since an earlier finish brings newer ones. So the wait is that of the unlucky cases, and never quite zero.
 */
export function expectedWaitMs({ overrunMs, batches, load }: Queue, cost: Outlook, intervalMs: number): number {
  if (batches === 0) return 0;
  // Reads that were granted nothing cost no fixed time. Their number is not kept, so the load stands in for it.
  const filled = Math.min(batches, Math.ceil(load / Math.max(1, loadFor(cost, intervalMs) / 2)));
  const workMs = filled > 0 ? filled * timeFor(cost, load / filled) : 0;
  const meanMs = overrunMs + workMs - batches * intervalMs;
  return (meanMs + Math.hypot(meanMs, (UNLUCKY * cost.deviation * workMs) / Math.sqrt(filled || 1))) / 2;
}
