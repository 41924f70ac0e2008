import { createHandler, type Estimator, lagOf } from "headgate/server";

const CATCH_UP_SECONDS = 60;

/** Reads as fast as the last batch did, plus enough to clear the lag in a minute, but no faster than it can process. */
const followLag: Estimator<undefined> = {
  estimate(state, { records, processingMs, batchIntervalMs, shards }) {
    const { lagRecords = 0 } = lagOf(shards);
    if (records === 0 || processingMs === 0) return { state, reason: "nothing to learn from" };
    const needed = (records * 1000) / batchIntervalMs + lagRecords / CATCH_UP_SECONDS;
    const speed = (records * 1000) / processingMs;
    return { state, rate: Math.min(needed, speed), reason: `${lagRecords} records behind` };
  },
};

export const handler = createHandler({ estimators: { "follow-lag": followLag } });
