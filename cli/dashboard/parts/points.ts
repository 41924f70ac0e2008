// What the charts draw: points whose figures the service has worked out, with gaps where nothing was reported.
import type { Figure } from "../../../shared/format.ts";
import { MISSED_BATCHES } from "../../../shared/series/batches.ts";
import type { FigureValues } from "../../../shared/series/figures.ts";
import { MINUTE_MS } from "../../../shared/time.ts";

/** A point with no figures makes a gap in the lines. One with `stepMs` stands for the period of that length around it. */
export type Point = FigureValues & { at: number; stepMs?: number; excessBy?: string };

/** A chart may also draw figures that a group does not have, such as a gauge's. */
export const valueAt = (point: Point | undefined, figure: string): Figure =>
  (point as Record<string, Figure> | undefined)?.[figure];

const longestGapMs = ({ intervalMs, batchMs, stepMs = 0 }: Point): number =>
  Math.max(2 * stepMs, MISSED_BATCHES * Math.max(MINUTE_MS, intervalMs ?? 0, batchMs ?? 0));

/** Adds an empty point wherever reports had stopped. */
export const breakAtGaps = (points: readonly Point[]): Point[] =>
  points.flatMap((point, index) => {
    const beforeAt = points[index - 1]?.at ?? Infinity;
    return point.at - beforeAt > longestGapMs(point) ? [{ at: beforeAt + 1 }, point] : [point];
  });

/** A status's series. */
export const asMinutes = (series: readonly Point[]): Point[] =>
  series.map((point) => ({ ...point, stepMs: MINUTE_MS }));

/** The readings of lag in all the lists, in order of time. They start with the last one before `from`. */
export function mergeLagPoints(lists: Point[][], from = -Infinity): Point[] {
  const known = lists.flat().filter(({ lagRecords, lagMs }) => (lagRecords ?? lagMs) != null);
  const points = [...new Map(known.map((point) => [point.at, point])).values()].sort((a, b) => a.at - b.at);
  const start = points.findLastIndex(({ at }) => at <= from);
  return breakAtGaps(points.slice(Math.max(0, start)));
}
