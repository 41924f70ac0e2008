// Turns stored minutes into the points that rules read: totals become rates and shares, and lag becomes a time.
import { formatLimiter } from "../control/limiter.ts";
import type { FigureName, FigureValues } from "../series/figures.ts";
import { join } from "../series/join.ts";
import { MINUTE_MS } from "../time.ts";
import { firstReportTime, higher, type Minute, mergeMinutes } from "./minutes.ts";
import type { ObservedWorker } from "./observation.ts";

export interface Point {
  /** The times of the minute's first and last report. */
  from: number;
  at: number;
  assignment?: number;
  shardCount: number;
  /** Nobody was reading for minutes before it, as between the runs of a scheduled consumer. */
  followsRest?: boolean;
  paused?: true;
  readRate: number;
  rate: number;
  batchMs?: number;
  lagRecords?: number;
  lagMs?: number;
  /** Lag is higher than at the point before. */
  hasLagRisen: boolean;
  lowLagRecords?: number;
  lowLagMs?: number;
  schedulingDelayMs?: number;
  backpressure: number;
  gcShare: number;
  /** What a series says of the minute. There, lag is its highest reading and not its last. */
  shown: FigureValues & { excessBy?: string };
}

/** Merges the minute at index `end` with those before it, until together they span `spanMs`. */
export function mergeLatest(minutes: readonly Minute[], spanMs: number, end = minutes.length - 1): Minute | undefined {
  let whole = minutes[end];
  for (let index = end - 1; whole && whole.spanMs < spanMs && index >= 0; index--) {
    whole = mergeMinutes(minutes[index] as Minute, whole);
  }
  return whole;
}

/** A rate or a share is taken over at least this long, so a minute that has just begun is merged with the one before. */
export const STEADY_MS = 0.9 * MINUTE_MS;
/** How far back "recent" goes. */
export const RECENT_MS = 2.5 * MINUTE_MS;

const followsRest = ({ at, spanMs }: Minute, before: Minute): boolean => at - spanMs - before.at > RECENT_MS;

export const timeShare = (ms: number, { spanMs }: Minute): number => Math.min(1, ms / Math.max(1, spanMs));
export const recordsPerSecond = ({ records, spanMs }: Minute): number => (records * 1000) / Math.max(1, spanMs);
export const excessPerSecond = ({ excess = 0, spanMs }: Minute): number =>
  (Math.max(0, excess) * 1000) / Math.max(1, spanMs);

/** A Kafka partition that ends in a transaction marker is one record behind for ever. */
const withoutMarkers = (lagRecords: number | undefined, shardCount: number) =>
  lagRecords && Math.max(0, lagRecords - Math.max(1, shardCount));

/**
 * `startedAt` is when the group first reported. Where lag is a count, its time is lag ÷ read rate, but `lagMs` never
 * grows faster than the clock: a burst after a trickle is seconds old, not hours.
 */
export function workerPoints({ minutes, intervalMs, batchAt, detail }: ObservedWorker, startedAt: number): Point[] {
  let movedAt = Math.min(batchAt || startedAt, minutes[0]?.at ?? Infinity);
  let unreadSince = -Infinity;
  let lastLagMs = 0;
  const isObserved = minutes.some(({ excess }) => excess);
  return minutes.map((minute, index) => {
    const { at, spanMs, batches, lagRecords, highLagRecords, lowDelayMs, assignment } = minute;
    const { shardCount = detail.shards.length } = minute;
    const [before, next] = [minutes[index - 1], minutes[index + 1]];
    const steady = mergeLatest(minutes, STEADY_MS, index) ?? minute;
    const recentRate = recordsPerSecond(mergeLatest(minutes, RECENT_MS, index) ?? minute);
    // A plunge in the last report before a stop had no later report to confirm it.
    const isLast = !next || followsRest(next, minute);
    const low = (lowest: number | undefined, latest = Infinity) =>
      lowest && Math.min(lowest, isLast ? latest : Infinity);
    const lowLagRecords = withoutMarkers(low(minute.lowLagRecords, lagRecords), shardCount);
    if (minute.records > 0 || lowLagRecords === 0) movedAt = at;
    const lagAsTime = (records: number | undefined) =>
      records && (recentRate > 0 ? (records / recentRate) * 1000 : at - movedAt);
    const [countedMs, lowCountedMs] = [lagAsTime(withoutMarkers(lagRecords, shardCount)), lagAsTime(lowLagRecords)];
    // Shards that a worker takes over may bring a backlog that is as much older as it is larger.
    const growth = assignment === before?.assignment ? 1 : ((lagRecords ?? 0) + 1) / ((before?.lagRecords ?? 0) + 1);
    if (growth > 1) unreadSince = at - (at - unreadSince) * growth;
    const highCountedMs = Math.min(lagAsTime(withoutMarkers(highLagRecords, shardCount)) ?? 0, at - unreadSince);
    if (countedMs !== undefined) {
      const lowMs = lowCountedMs ?? 0;
      unreadSince = Math.max(unreadSince, at - Math.min(Math.max(countedMs, lowMs), lowMs + spanMs));
    }
    const lagMs = minute.lagMs ?? (countedMs && Math.min(countedMs, at - unreadSince));
    // The read rate may have leapt since the peak, and lag that has only grown is no younger than it was.
    const grownMs = (highLagRecords ?? 0) > (before?.lagRecords ?? Infinity) ? lastLagMs : 0;
    const highMs =
      minute.lagMs === undefined
        ? Math.max(grownMs, Math.min(highCountedMs, (lowCountedMs ?? 0) + spanMs))
        : minute.highLagMs;
    lastLagMs = lagMs ?? 0;
    const shown = {
      readRate: recordsPerSecond(steady),
      rate: (minute.limit * 1000) / intervalMs,
      excessRate: isObserved ? excessPerSecond(steady) : undefined,
      excessBy: steady.excessBy && excessPerSecond(steady) > 0 ? formatLimiter(steady.excessBy) : undefined,
      batchMs: minute.processingMs > 0 ? minute.processingMs / batches : undefined,
      intervalMs,
      schedulingDelayMs: lowDelayMs ?? (steady.batches > 0 ? steady.lowDelayMs : 0),
      longestDelayMs: minute.longestDelayMs ?? lowDelayMs,
      lagRecords: higher(lagRecords, highLagRecords),
      lagMs: lagMs === undefined ? undefined : higher(lagMs, highMs),
      backpressure: timeShare(steady.backpressuredMs, steady),
      workers: 1,
    } satisfies Record<FigureName, number | undefined> & Point["shown"];
    const { readRate, rate, batchMs, schedulingDelayMs, backpressure } = shown;
    return {
      from: firstReportTime(minute, intervalMs),
      at,
      assignment,
      shardCount,
      followsRest: before && followsRest(minute, before),
      paused: minute.paused,
      readRate,
      rate,
      batchMs,
      lagRecords,
      lagMs,
      hasLagRisen: (lagRecords ?? minute.lagMs ?? 0) > (before?.lagRecords ?? before?.lagMs ?? 0),
      lowLagRecords,
      lowLagMs: low(minute.lowLagMs, minute.lagMs) ?? lowCountedMs,
      schedulingDelayMs,
      backpressure,
      gcShare: timeShare(steady.gcMs ?? 0, steady),
      shown,
    };
  });
}

/** The points with their lag raised to that of a shard whose oldest unread record was written at `unreadSince`. */
export const withLagSince = (points: readonly Point[], unreadSince: number): Point[] =>
  points.map((point) => {
    const { from, at, lagMs = 0, lowLagMs = 0, shown } = point;
    if (at <= unreadSince) return point;
    return {
      ...point,
      lagMs: Math.max(lagMs, at - unreadSince),
      lowLagMs: Math.max(lowLagMs, from - unreadSince),
      shown: { ...shown, lagMs: Math.max(shown.lagMs ?? 0, at - unreadSince) },
    };
  });

/** The sum of the values that are known. Undefined if none is. */
export const sumKnown = <T>(items: readonly T[], pick: (item: T) => number | undefined) => join("sum", items, pick);

/** The highest of the values that are known. Undefined if none is. */
export const maxKnown = <T>(items: readonly T[], pick: (item: T) => number | undefined) => join("highest", items, pick);
