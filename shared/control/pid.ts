// Spark Streaming's rate estimator, to the last digit. With T the interval:
//
//   speed  = records / processingMs * 1000
//   error  = lastRate - speed
//   queued = schedulingDelayMs * speed / T
//   trend  = (error - lastError) / seconds since the last counted report
//   rate   = max(minRate, lastRate - P*error - I*queued - D*trend)
import type { Estimator } from "./estimator.ts";

interface PidState {
  at: number;
  rate: number;
  error: number;
}

export const pid: Estimator<PidState> = {
  minRate: 100,

  estimate(last, { completedAt: at, records, processingMs, schedulingDelayMs, batchIntervalMs, failed }, policy) {
    const speed = (records / processingMs) * 1000;
    // A batch that is refused at once would pass for a very fast one.
    const isFalseSpeed = failed && speed > (last?.rate ?? 0);
    if (records === 0 || processingMs === 0 || at <= (last?.at ?? 0) || isFalseSpeed) {
      return { state: last, reason: "nothing to learn from" };
    }
    if (!last) return { state: { at, rate: speed, error: 0 }, reason: "first batch" };

    const { proportional, integral, derived } = policy.pid;
    const error = last.rate - speed;
    const queued = (schedulingDelayMs * speed) / batchIntervalMs;
    const trend = (error - last.error) / ((at - last.at) / 1000);
    const rate = Math.max(policy.minRate, last.rate - proportional * error - integral * queued - derived * trend);
    const reason = `processed ${Math.round(speed)} a second after a wait of ${Math.round(schedulingDelayMs)} ms`;
    return { state: { at, rate, error }, rate, reason };
  },
};
