// The ways to scale that are compared. Each is made anew for a day.
import { maxBy } from "../../../shared/numbers.ts";
import { MINUTE_MS } from "../../../shared/time.ts";

export const onNeededWorkers = () => async (seen) => (await seen.judge()).figures.workersNeeded;

/**
 * A worker for every so many records of lag, as a Kubernetes autoscaler does it: it ignores a difference of a tenth, at
 * most doubles or adds four, and comes down only to the highest count of the last `stableMs`.
 */
export const onLagPerWorker =
  (seconds, stableMs = 5 * MINUTE_MS) =>
  ({ capacity }) => {
    let recent = [];
    return ({ atMs, workers, lagRecords }) => {
      const exact = lagRecords / (seconds * capacity);
      const count = Math.abs(exact / workers - 1) <= 0.1 ? workers : Math.ceil(exact);
      recent = [...recent.filter((each) => atMs - each.atMs < stableMs), { atMs, count }];
      if (count > workers) return Math.min(count, Math.max(2 * workers, workers + 4));
      return Math.min(
        workers,
        maxBy(recent, (each) => each.count),
      );
    };
  };

/**
 * Two alarms on the age of lag: half as many again when it is high, and one fewer once it has been low for `calmMs`.
 */
export const onLagAlarms = (highMs, calmMs) => () => {
  let [grownAtMs, calmSinceMs] = [-Infinity, 0];
  return ({ atMs, workers, lagMs }) => {
    if (lagMs > highMs / 4) calmSinceMs = atMs;
    if (lagMs > highMs && atMs - grownAtMs >= 3 * MINUTE_MS) {
      grownAtMs = atMs;
      return Math.ceil(1.5 * workers);
    }
    if (atMs - calmSinceMs < calmMs) return workers;
    calmSinceMs = atMs;
    return workers - 1;
  };
};
