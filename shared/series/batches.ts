// The figures batch by batch: of one worker's history, and of several workers' together.
import type { HistoryEntry } from "../contract/history.ts";
import { maxBy } from "../numbers.ts";
import { SECOND_MS } from "../time.ts";
import type { FigureValues } from "./figures.ts";
import { joinWorkers } from "./join.ts";

/** A point with no figures stands for a time without reports. */
export type BatchPoint = FigureValues & { at: number };

/** A worker that has missed this many batches is left out of the group's figures. */
export const MISSED_BATCHES = 3;
/** Batches that were read this share of an interval apart belong to different intervals. */
const INTERVAL_SHARE = 0.95;

const readAt = (batch: HistoryEntry): number => batch.completedAt - batch.processingMs - batch.schedulingDelayMs;

/**
 * A point for each of one worker's batches, which are oldest first. The read rate is taken over at least an interval:
 * Lambda may run many batches in one, and a loop that overruns takes longer for each.
 */
export function batchPoints(batches: readonly HistoryEntry[]): BatchPoint[] {
  const finished = (batch: HistoryEntry) => (batch.failed ? 0 : batch.records);
  let [first, records] = [0, 0];
  return batches.map((batch, index) => {
    const { completedAt: at, batchIntervalMs: intervalMs, processingMs: batchMs, rate, lagRecords, lagMs } = batch;
    // Batches are an interval apart by when they were read, or else by when they ended.
    const sinceMs = (earlier: HistoryEntry | undefined) =>
      earlier ? Math.max(readAt(batch) - readAt(earlier), Math.min(intervalMs, at - earlier.completedAt)) : 0;
    records += finished(batch);
    for (; first < index && sinceMs(batches[first]) >= INTERVAL_SHARE * intervalMs; first++) {
      records -= finished(batches[first] as HistoryEntry);
    }
    const readRate = (records * SECOND_MS) / Math.max(intervalMs, sinceMs(batches[first - 1]));
    return { at, readRate, rate, batchMs, intervalMs, longestDelayMs: batch.schedulingDelayMs, lagRecords, lagMs };
  });
}

export interface WorkerHistory {
  /** Oldest first, and dated by the worker's clock. */
  batches: HistoryEntry[];
  /** That clock minus the service's. */
  clockOffsetMs?: number;
  /** True if the worker has older batches that were not loaded. */
  hasOlder: boolean;
  /** True if other workers have taken over its shards, so that its last figures must not be added to theirs. */
  isGone: boolean;
}

const expectedGapMs = ({ intervalMs, batchMs }: BatchPoint): number => Math.max(intervalMs ?? 0, batchMs ?? 0);

/** Each of a worker's points, by the service's clock, with the time until which it stands for the worker. */
function standingPoints({ batches, clockOffsetMs = 0, isGone }: WorkerHistory, worker: number) {
  const points = batchPoints(batches).map((point) => ({ ...point, at: point.at - clockOffsetMs }));
  return points.map((point, index) => {
    const next = points[index + 1];
    const standsForMs = isGone && !next ? 0 : MISSED_BATCHES * maxBy([point, next ?? point], expectedGapMs);
    return { worker, point, until: point.at + standsForMs };
  });
}

/** A point for each batch, joined with the latest batch of every other worker. */
export function groupBatchPoints(histories: readonly WorkerHistory[]): BatchPoint[] {
  const byWorker = histories.map(standingPoints);
  const points: BatchPoint[] = [];
  let standing: (typeof byWorker)[number] = [];
  for (const step of byWorker.flat().sort((a, b) => a.point.at - b.point.at)) {
    const { at } = step.point;
    const until = maxBy(standing, (each) => each.until);
    if (standing.length > 0 && until < at) points.push({ at: (until + at) / 2 });
    standing = [...standing.filter((each) => each.worker !== step.worker && each.until >= at), step];
    if (points.at(-1)?.at === at) points.pop();
    points.push({ at, ...joinWorkers(standing) });
  }
  // Start where every worker's history is loaded. Earlier sums would lack a worker.
  const from = maxBy(byWorker, ([first]) => (first && histories[first.worker]?.hasOlder ? first.point.at : 0));
  return points.filter(({ at }) => at >= from);
}
