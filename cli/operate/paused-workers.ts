// How far each worker of a paused group has got with stopping. Headgate cannot call a worker, so this goes by reports.
import type { Status, WorkerStatus } from "../../shared/contract/status.ts";
import { SECOND_MS } from "../../shared/time.ts";

export interface PausedWorker {
  worker: string;
  progress: "stopped" | "finishing" | "not-told" | "out-of-touch";
}

/** A worker may hold its reports for 25 s. Past this, and past two intervals, its next report is overdue. */
const OVERDUE_MS = 35 * SECOND_MS;

function progress(worker: WorkerStatus, now: number): PausedWorker["progress"] {
  const { limitedBy, lastReportAt, lastBatchAt, batchIntervalMs } = worker;
  // Being told is not enough: the answer may have been lost, and the worker may have batches in hand.
  const isTold = limitedBy === "paused";
  if (isTold && lastReportAt > (lastBatchAt ?? 0)) return "stopped";
  if (now - lastReportAt > Math.max(OVERDUE_MS, 2 * batchIntervalMs)) return "out-of-touch";
  return isTold ? "finishing" : "not-told";
}

/** The workers that may be running. An idle one runs only when it is invoked. */
export const pausedWorkers = ({ workers, judgedAt }: Pick<Status, "workers" | "judgedAt">): PausedWorker[] =>
  workers
    .filter(({ state }) => state === "active" || state === "paused" || state === "silent")
    .map((worker) => ({ worker: worker.worker, progress: progress(worker, judgedAt) }));
