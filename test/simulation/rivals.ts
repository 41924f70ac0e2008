// What a team would run in place of Headgate: a loop in each worker, with no service.
import { sleep } from "../../shared/clock.ts";
import { deliverEvents, type Job, pushChunks, type Runner, storeWaiting } from "./job.ts";
import type { WorkerKind } from "./world.ts";

/** Chooses the size of a loop's batches. */
export interface Limiter {
  size(): number;
  learn?(batch: { records: number; processingMs: number; failed: boolean }): void;
}

/**
 * One batch an interval, with jitter after a failure. With `slot`, they begin that share of the way into the interval,
 * or as near as they can.
 */
export async function runLoop(job: Job, limiter: Limiter, slot?: number): Promise<void> {
  const { options, signal, random } = job;
  const { clock, batchIntervalMs: intervalMs } = options;
  while (!signal.aborted) {
    const startedAt = clock.now();
    const batch = await storeWaiting(job, limiter.size());
    if (batch.records > 0) limiter.learn?.(batch);
    const nextAt =
      slot === undefined
        ? startedAt + intervalMs * random.between(1, batch.failed ? 1.5 : 1.02)
        : intervalMs * (Math.round(startedAt / intervalMs - slot) + 1 + slot);
    await sleep(clock, nextAt - clock.now());
  }
}

/** A plain loop takes whatever waits, up to this many intervals' arrivals. */
const PLAIN_INTERVALS = 10;

const runPlainLoop: Runner = (job) => {
  const { group, options } = job;
  return runLoop(job, {
    size: () => (PLAIN_INTERVALS * group.arrivals * options.batchIntervalMs) / 1000 / group.workers,
  });
};

/** For each way to use Headgate, the same program without it. */
export const PLAIN: Record<WorkerKind, Runner> = {
  consume: runPlainLoop,
  http: runPlainLoop,
  pacer: (job) => pushChunks(job, job.write),
  lambda: (job) =>
    deliverEvents(job, () => async ({ Records }) => {
      await job.write(Records.length);
      return { batchItemFailures: [] };
    }),
};

/**
 * A limiter that watches latency, after TCP Vegas and Netflix's concurrency-limits. It backs off when a batch fails or
 * overruns its interval, or its records take `tolerance` times their best time. It takes the present time for the best
 * if backing off is no help.
 */
export function latencyLimiter(intervalMs: number, tolerance: number): Limiter {
  const MOST_CUTS = 8;
  let size = 100;
  let threshold = Infinity;
  let bestMs = Infinity;
  let cutsInARow = 0;
  return {
    size: () => size,
    learn({ records, processingMs, failed }) {
      const recordMs = processingMs / records;
      if (!failed && (recordMs < bestMs || cutsInARow > MOST_CUTS)) bestMs = recordMs;
      const isCongested = failed || processingMs > intervalMs || recordMs > tolerance * bestMs;
      if (isCongested && cutsInARow === 0) threshold = size / 2;
      cutsInARow = isCongested ? cutsInARow + 1 : 0;
      if (isCongested) size = Math.max(1, size * (failed ? 0.75 : 0.9));
      else if (2 * records >= size) size += 0.2 + size * (size < threshold ? 0.4 : 0.03);
    },
  };
}
