// What the charts draw: the state of a worker, or of several together, at one time.
import type { HistoryEntry } from "../../../shared/contract/history.ts";
import type { TimelinePoint } from "../../../shared/contract/timeline.ts";
import type { Figure } from "../../../shared/format.ts";
import { maxBy, sum } from "../../../shared/numbers.ts";
import { MINUTE_MS, SECOND_MS } from "../../../shared/time.ts";

export type Measure =
  | "inputRate"
  | "limit"
  | "processingMs"
  | "intervalMs"
  | "schedulingDelayMs"
  | "lagRecords"
  | "lagMs"
  | "backpressure"
  | "workers"
  | "value"
  | "max";

/** A point with no measures makes a gap in the lines. */
export type Point = { at: number } & { [M in Measure]?: Figure };

/** A worker that has missed this many batches is left out of the group's figures. */
export const MISSED_BATCHES = 3;

const readAt = (batch: HistoryEntry): number => batch.completedAt - batch.processingMs - batch.schedulingDelayMs;

/** The input rate uses the time since the batch `before`, because a consumer that overruns may read less often. */
export function batchPoint(batch: HistoryEntry, before?: HistoryEntry): Point {
  const { completedAt: at, batchIntervalMs: intervalMs, processingMs, schedulingDelayMs, lagRecords, lagMs } = batch;
  const spanMs = Math.max(intervalMs, before ? readAt(batch) - readAt(before) : 0);
  const inputRate = (batch.records * SECOND_MS) / spanMs;
  return { at, inputRate, limit: batch.rate, processingMs, intervalMs, schedulingDelayMs, lagRecords, lagMs };
}

function combinePoints(at: number, points: Point[]): Point {
  const combine = (measure: Measure, how: (values: number[]) => number) => {
    const known = points.flatMap((point) => point[measure] ?? []);
    return known.length > 0 ? how(known) : null;
  };
  const most = (values: number[]) => Math.max(...values);
  const load = ({ processingMs, intervalMs }: Point) => (processingMs ?? 0) / (intervalMs ?? 1);
  const busiest = points.reduce((a, b) => (load(b) > load(a) ? b : a));
  return {
    ...busiest,
    at,
    inputRate: combine("inputRate", sum),
    limit: combine("limit", sum),
    schedulingDelayMs: combine("schedulingDelayMs", most),
    lagRecords: combine("lagRecords", sum),
    lagMs: combine("lagMs", most),
  };
}

export interface WorkerHistory {
  /** Oldest first. */
  batches: HistoryEntry[];
  /** True if the worker has older batches that were not loaded. */
  hasOlder: boolean;
  /** True if other workers have taken over its shards, so that its last figures must not be added to theirs. */
  isGone: boolean;
}

/** Makes a point for each batch, combined with the latest batch of every other worker. */
export function workerPoints(histories: WorkerHistory[]): Point[] {
  const steps = histories.flatMap(({ batches, isGone }, worker) =>
    batches.map((batch, index) => {
      const isFinal = isGone && index === batches.length - 1;
      const countsForMs = MISSED_BATCHES * maxBy([batch, batches[index + 1] ?? batch], expectedGapMs);
      return {
        worker,
        point: batchPoint(batch, batches[index - 1]),
        until: batch.completedAt + (isFinal ? 0 : countsForMs),
      };
    }),
  );
  const points: Point[] = [];
  let current: typeof steps = [];
  for (const step of steps.sort((a, b) => a.point.at - b.point.at)) {
    const { at } = step.point;
    const until = maxBy(current, (each) => each.until);
    if (current.length > 0 && until < at) points.push({ at: (until + at) / 2 });
    current = [...current.filter((each) => each.worker !== step.worker && each.until >= at), step];
    if (points.at(-1)?.at === at) points.pop();
    points.push(
      combinePoints(
        at,
        current.map((each) => each.point),
      ),
    );
  }
  // Start where every worker's history is loaded. Earlier sums would lack a worker.
  const from = maxBy(histories, ({ hasOlder, batches }) => (hasOlder ? (batches[0]?.completedAt ?? 0) : 0));
  return points.filter(({ at }) => at >= from);
}

const expectedGapMs = (batch: HistoryEntry): number => Math.max(batch.batchIntervalMs, batch.processingMs);

/** Adds an empty point wherever a point follows the one before it by more than `longestGapMs`. */
export function breakAtGaps<Full extends Point>(points: Full[], longestGapMs: (point: Full) => number): Point[] {
  return points.flatMap((point, index) => {
    const beforeAt = points[index - 1]?.at ?? Infinity;
    return point.at - beforeAt > longestGapMs(point) ? [{ at: beforeAt + 1 }, point] : [point];
  });
}

const usualGapMs = ({ intervalMs, processingMs }: Point): number =>
  MISSED_BATCHES * Math.max(MINUTE_MS, intervalMs ?? 0, processingMs ?? 0);

/** From a status's minutes or a timeline's periods. Each shows its longest wait, which no quick batch can hide. */
export function seriesPoints(series: (Omit<TimelinePoint, "stepMs"> & { stepMs?: number })[]): Point[] {
  const points = series.map(({ readRate, rate, batchMs, longestDelayMs, ...rest }) => ({
    ...rest,
    inputRate: readRate,
    limit: rate,
    processingMs: batchMs,
    schedulingDelayMs: longestDelayMs,
  }));
  return breakAtGaps(points, (point) => Math.max(2 * (point.stepMs ?? 0), usualGapMs(point)));
}

/** The readings of lag in all the lists, in order of time. They start with the last one before `from`. */
export function mergeLagPoints(lists: Point[][], from = -Infinity): Point[] {
  const known = lists.flat().filter(({ lagRecords, lagMs }) => (lagRecords ?? lagMs) != null);
  const points = [...new Map(known.map((point) => [point.at, point])).values()].sort((a, b) => a.at - b.at);
  const start = points.findLastIndex(({ at }) => at <= from);
  return breakAtGaps(points.slice(Math.max(0, start)), usualGapMs);
}
