// Minutes as the rules read them: rates and shares in place of totals, lag as a time, and many workers as one.
import { maxBy, minBy, sumBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import { KEPT_MINUTES, type Minute, merge, startOfMinute } from "./minutes.ts";
import type { ObservedWorker } from "./observation.ts";

export interface Point {
  /** Its first and last report. */
  from: number;
  at: number;
  readRate: number;
  allowedRate: number;
  batchMs?: number;
  lagRecords?: number;
  lagMs?: number;
  lowLagRecords?: number;
  lowLagMs?: number;
  lowDelayMs?: number;
  heldShare: number;
  gcShare: number;
}

/** The minutes up to `end` as one, going back until they span `spanMs`. */
export function stretch(minutes: readonly Minute[], spanMs: number, end = minutes.length - 1): Minute | undefined {
  let whole = minutes[end];
  for (let index = end - 1; whole && whole.spanMs < spanMs && index >= 0; index--) {
    whole = merge(minutes[index] as Minute, whole);
  }
  return whole;
}

/** Enough reports for a rate or a share. A minute that has only just begun borrows from the one before. */
export const STEADY_MS = 0.9 * MINUTE_MS;
export const RECENT_MS = 2.5 * MINUTE_MS;

export const shareOf = (ms: number, { spanMs }: Minute): number => Math.min(1, ms / Math.max(1, spanMs));
export const readRateOf = ({ records, spanMs }: Minute): number => (records * 1000) / Math.max(1, spanMs);

/** `startedAt` is when the group first reported. */
export function pointsOf({ minutes, intervalMs, batchAt, detail }: ObservedWorker, startedAt: number): Point[] {
  // A Kafka partition that ends in a transaction marker is one record behind for ever.
  const real = (lagRecords: number | undefined) => lagRecords && Math.max(0, lagRecords - (detail.shards.length || 1));
  let movedAt = Math.min(batchAt || startedAt, minutes[0]?.at ?? Infinity);
  return minutes.map((minute, index) => {
    const { at, spanMs, batches, lagRecords, lowDelayMs } = minute;
    const steady = stretch(minutes, STEADY_MS, index) ?? minute;
    const recentRate = readRateOf(stretch(minutes, RECENT_MS, index) ?? minute);
    const lowLagRecords = real(minute.lowLagRecords);
    if (minute.records > 0 || lowLagRecords === 0) movedAt = at;
    const ageOf = (records: number | undefined) =>
      records && (recentRate > 0 ? (records / recentRate) * 1000 : at - movedAt);
    return {
      from: Math.min(at, Math.max(startOfMinute(at), at - spanMs + intervalMs)),
      at,
      readRate: readRateOf(steady),
      allowedRate: (minute.limit * 1000) / intervalMs,
      batchMs: batches > 0 ? minute.processingMs / batches : undefined,
      lagRecords,
      lagMs: minute.lagMs ?? ageOf(real(lagRecords)),
      lowLagRecords,
      lowLagMs: minute.lowLagMs ?? ageOf(lowLagRecords),
      lowDelayMs: lowDelayMs ?? (steady.batches > 0 ? steady.lowDelayMs : 0),
      heldShare: shareOf(steady.heldMs, steady),
      gcShare: shareOf(steady.gcMs ?? 0, steady),
    };
  });
}

/** The sum, or the highest, of the values that are known. Undefined if none is. */
export function totalOf<T>(items: readonly T[], pick: (item: T) => number | undefined): number | undefined {
  return items.some((item) => pick(item) !== undefined) ? sumBy(items, (item) => pick(item) ?? 0) : undefined;
}

export function worstOf<T>(items: readonly T[], pick: (item: T) => number | undefined): number | undefined {
  const worst = maxBy(items, (item) => pick(item) ?? -Infinity);
  return worst === -Infinity ? undefined : worst;
}

/**
 * The group's points: totals over its workers, and the worst worker's times and shares. A worker's last point stands
 * until its next. One that has gone adds to no total in its last minute, which its successor counts too.
 */
export function combine(workers: readonly { points: Point[]; isPresent: boolean }[]): Point[] {
  const starts = new Set(workers.flatMap(({ points }) => points.map(({ at }) => startOfMinute(at))));
  const kept = [...starts].sort((a, b) => a - b).slice(-KEPT_MINUTES);
  return kept.map((start) => {
    const latest = workers.flatMap(({ points, isPresent }) => {
      const point = points.findLast(({ at }) => at < start + MINUTE_MS);
      return point ? { point, goesOn: isPresent || point !== points.at(-1) } : [];
    });
    const all = latest.filter(({ point, goesOn }) => goesOn || point.at >= start).map(({ point }) => point);
    const staying = latest.filter(({ goesOn }) => goesOn).map(({ point }) => point);
    const counted = staying.length > 0 ? staying : all;
    return {
      from: minBy(all, ({ from }) => (from < start ? Infinity : from)),
      at: maxBy(all, ({ at }) => at),
      readRate: sumBy(counted, (point) => point.readRate),
      allowedRate: sumBy(counted, (point) => point.allowedRate),
      lagRecords: totalOf(counted, (point) => point.lagRecords),
      lowLagRecords: totalOf(counted, (point) => point.lowLagRecords),
      batchMs: worstOf(all, (point) => point.batchMs),
      lagMs: worstOf(all, (point) => point.lagMs),
      lowLagMs: worstOf(all, (point) => point.lowLagMs),
      lowDelayMs: worstOf(all, (point) => point.lowDelayMs),
      heldShare: maxBy(all, (point) => point.heldShare),
      gcShare: maxBy(all, (point) => point.gcShare),
    };
  });
}
