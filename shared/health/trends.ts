// How long something has lasted, and which way it is going.
import { minBy, sumBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import type { Point } from "./points.ts";

/** When `holds` last became true, if it has held for `forMs` since, up to the latest point. */
export function lastingSince(points: readonly Point[], forMs: number, holds: (point: Point) => boolean) {
  const since = points[points.findLastIndex((point) => !holds(point)) + 1]?.from;
  return since !== undefined && (points.at(-1)?.at ?? 0) - since >= forMs ? since : undefined;
}

/** Trouble that was absent for less than this, as it is while a worker restarts, is the same trouble. */
const SAME_TROUBLE_MS = 2.5 * MINUTE_MS;

/** When trouble that has lasted since `since` really began, from these stretches of time in which some worker had it. */
export function traceBack(since: number, stretches: readonly { from: number; at: number }[]): number {
  return stretches
    .toSorted((a, b) => b.at - a.at)
    .reduce((start, { from, at }) => (at >= start - SAME_TROUBLE_MS ? Math.min(start, from) : start), since);
}

export interface TimedValue {
  from: number;
  at: number;
  value: number;
}

type NumericField = "lagMs" | "lowLagMs" | "lowLagRecords" | "schedulingDelayMs";

/** A figure that has not been reported for this long is no longer known. */
const STALE_MS = 5 * MINUTE_MS;

/** The points that have a figure, unless the last of them is stale. */
export function pointsWith(points: readonly Point[], field: NumericField): Point[] {
  const known = points.filter((point) => point[field] !== undefined);
  return (points.at(-1)?.at ?? 0) - (known.at(-1)?.at ?? 0) > STALE_MS ? [] : known;
}

export const fieldReadings = (points: readonly Point[], field: NumericField, scale = 1): TimedValue[] =>
  pointsWith(points, field).map((point) => ({ from: point.from, at: point.at, value: (point[field] ?? 0) * scale }));

/** Each minute's lowest lag as a time. Counts are all divided by one rate, so that only lag itself makes a trend. */
export function lagReadings(points: readonly Point[]): TimedValue[] {
  const readRate = sumBy(points, (point) => point.readRate) / points.length;
  const counts = readRate > 0 ? fieldReadings(points, "lowLagRecords", 1000 / readRate) : [];
  return counts.length > 0 ? counts : fieldReadings(points, "lowLagMs");
}

export interface Trend {
  /** The smaller of the two changes from one third of the readings to the next. Negative in a fall. */
  step: number;
  /** The gentler of those two changes, per millisecond. Negative in a fall. */
  slope: number;
  /** The lowest reading of the first third. */
  base: number;
  /** The lowest reading of the last third. */
  low: number;
}

/**
 * Splits the readings into thirds. There is a trend only if the lowest reading of each third keeps rising, or falling.
 */
export function findTrend(readings: readonly TimedValue[]): Trend | undefined {
  const [first, second, third] = [0, 1, 2].map((part): TimedValue | undefined => {
    const some = readings.slice(
      Math.floor((part * readings.length) / 3),
      Math.floor(((part + 1) * readings.length) / 3),
    );
    return some[0] && { from: some[0].from, at: some.at(-1)?.at ?? 0, value: minBy(some, ({ value }) => value) };
  });
  if (!first || !second || !third) return undefined;
  const sign = Math.sign(second.value - first.value);
  if (sign === 0 || sign !== Math.sign(third.value - second.value)) return undefined;
  // A third's lowest reading is at its start in a rise, and at its end in a fall.
  const when = sign > 0 ? "from" : "at";
  const gentler = (measure: (a: TimedValue, b: TimedValue) => number) =>
    sign * Math.min(sign * measure(first, second), sign * measure(second, third));
  return {
    step: gentler((a, b) => b.value - a.value),
    slope: gentler((a, b) => (b.value - a.value) / Math.max(1, b[when] - a[when])),
    base: first.value,
    low: third.value,
  };
}

/** In minutes: the shortest sees a rise soonest, and the longer ones see through a slower sawtooth. */
const WINDOWS = [6, 15, 30] as const;
const MIN_READINGS = 4;
const MIN_RISE_MS = 3 * MINUTE_MS;

/** When a rise began, which may be before the window that showed it. */
function riseStart(readings: readonly TimedValue[], { base, step, slope }: Trend): number {
  const inWindow = readings.findLastIndex(({ value }) => value <= base + step / 10);
  const foot = readings.findLast(({ from, value }, index) => {
    const before = readings[index - 1];
    return index <= inWindow && (!before || value - before.value < (slope * (from - before.from)) / 2);
  });
  return foot?.from ?? 0;
}

/** Looks in each window for a rise that `matters` and that has passed every reading before the window. */
export function findRise(readings: readonly TimedValue[], matters: (trend: Trend) => boolean) {
  const spanMs = (readings.at(-1)?.at ?? 0) - (readings[0]?.from ?? 0);
  if (readings.length < MIN_READINGS || spanMs < MIN_RISE_MS) return undefined;
  if ((findTrend(readings.slice(-WINDOWS[0]))?.step ?? 0) < 0) return undefined;
  for (const window of WINDOWS) {
    const trend = findTrend(readings.slice(-window));
    const isNewHigh = trend && readings.slice(0, -window).every(({ value }) => value < trend.low);
    if (isNewHigh && trend.step > 0 && matters(trend)) return { ...trend, since: riseStart(readings, trend) };
  }
  return undefined;
}
