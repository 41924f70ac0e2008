// How the timeline's figures are joined into longer periods.
import { roundOrNull } from "../format.ts";
import { groupBy } from "../lists.ts";
import { maxBy, sumBy } from "../numbers.ts";
import { mapFigures, type SeriesPoint } from "../series/figures.ts";
import { joinExcessBy, joinTimes } from "../series/join.ts";
import { MINUTE_MS } from "../time.ts";

/** A group's figures over a minute or more. */
export interface Period extends SeriesPoint {
  /** How many of its minutes had a report. This is its weight in a mean. */
  minutes: number;
}

/** Periods begin at whole multiples of their length, so that every run of the watcher cuts time alike. */
export const periodStart = (at: number, stepMs: number): number => at - (at % stepMs);

function joinPeriods(periods: readonly Period[]): Period {
  const joined = joinTimes(periods, ({ minutes }) => minutes);
  return {
    at: maxBy(periods, ({ at }) => at),
    minutes: sumBy(periods, ({ minutes }) => minutes),
    ...mapFigures((name) => roundOrNull(joined[name])),
    ...joinExcessBy(periods),
  };
}

const byStep = <Point extends { at: number }>(periods: readonly Point[], stepMs: number): Point[][] => [
  ...groupBy(periods, ({ at }) => periodStart(at, stepMs)).values(),
];

/** Joins the periods that fall within the same step. */
export const coarsen = (periods: readonly Period[], stepMs: number): Period[] =>
  byStep(periods, stepMs).map(joinPeriods);

/** Keeps one period for each step, oldest first. Two runs of the watcher that overlap may both have stored it. */
export const withoutRepeats = (periods: readonly Period[], stepMs: number): Period[] =>
  byStep(
    periods.toSorted((a, b) => a.at - b.at),
    stepMs,
  ).flatMap((repeats) => repeats.slice(-1));

/** Round lengths of time. Those above ten minutes are multiples of it, so that they never cut a stored period. */
const STEPS_MS = [1, 2, 5, 10, 20, 30, 60, 120, 180, 360, 720, 1440].map((minutes) => minutes * MINUTE_MS);

/** The shortest step that leaves at most `count` periods, or else a day. */
export const chooseStep = (periods: readonly { at: number }[], count: number): number =>
  STEPS_MS.find((stepMs) => byStep(periods, stepMs).length <= count) ?? Math.max(...STEPS_MS);
