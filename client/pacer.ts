// For sources that push: callers wait their turn at the current rate, and what they did is reported once an interval.
import { ConditionVariable } from "./clock.ts";
import { requireAtLeast, type WorkerOptions } from "./options.ts";
import { Reporter } from "./reporter.ts";

/** Unused rate is saved for this long, so that late timers cost nothing and an idle spell leads to no flood. */
const BURST_MS = 100;

export interface PacerOptions extends WorkerOptions {
  /** How many pieces of work the sink can have under way at once. 1 by default. */
  concurrency?: number;
}

export interface Pacer {
  /** Waits until `records` may be processed. Callers go in order. Nothing is timed, so the policy sets the rate. */
  acquire(records?: number): Promise<void>;
  /** The same, and then runs `work`. Its time and its failures are what the service learns the rate from. */
  acquire<Result>(records: number, work: () => Result): Promise<Awaited<Result>>;
  /** Leaves the group. Callers that still wait are rejected. */
  close(options?: { done?: boolean }): Promise<void>;
}

const emptyTally = () => ({ pieces: 0, records: 0, failedRecords: 0, workMs: 0 });

/** Rejects on a mistake in the set-up. */
export async function createPacer(options: PacerOptions): Promise<Pacer> {
  const concurrency = requireAtLeast("concurrency", options.concurrency ?? 1, 1);
  const reporter = new Reporter(options);
  const { clock } = reporter;
  const closing = new AbortController();
  const changes = new ConditionVariable(clock, closing.signal);

  // Work that is never timed looks free to an estimator, which would raise the rate without end.
  let isTimed = false;
  let highestSetRate = 0;
  let hasWarned = false;
  const isGuessed = () => !isTimed && reporter.limits.limitedBy === "estimate";
  const rateNow = () => Math.min(reporter.inForce.rate, isGuessed() ? highestSetRate : Infinity);
  reporter.onLimits = () => {
    if (!isGuessed() || highestSetRate === 0) {
      highestSetRate = Math.max(highestSetRate, reporter.limits.rate);
    } else if (reporter.limits.rate > highestSetRate && !hasWarned) {
      reporter.emit({ type: "untimed", rate: highestSetRate });
      hasWarned = true;
    }
    changes.notifyAll();
  };
  await reporter.start();

  // A token bucket that may go into debt, so any number of records can be acquired at once. The next caller waits.
  let credit = 0;
  let creditedAt = clock.now();
  let rate = rateNow();
  async function take(records: number): Promise<void> {
    while (!closing.signal.aborted) {
      const now = clock.now();
      const earned = (Math.max(0, now - creditedAt) * Math.min(rate, rateNow())) / 1000;
      [rate, creditedAt] = [rateNow(), now];
      credit = Math.min(credit + earned, (rate * BURST_MS) / 1000);
      if (reporter.limits.mode === "observe") return;
      if (credit >= 0 && rate > 0) {
        credit -= records;
        return;
      }
      const waitMs = rate > 0 ? Math.max(1, (-credit * 1000) / rate) : Infinity;
      await changes.wait(Math.min(now + waitMs, now + reporter.limits.batchIntervalMs, reporter.inForce.expiresAt));
    }
    throw new Error("The pacer is closed.");
  }

  let tally = emptyTally();
  async function reportEachInterval(): Promise<void> {
    while (!closing.signal.aborted) {
      await changes.sleepUntil(clock.now() + reporter.limits.batchIntervalMs);
      const { pieces, records, failedRecords, workMs } = tally;
      tally = emptyTally();
      if (records === 0) continue;
      reporter.report({
        records,
        pieceRecords: Math.ceil(records / pieces),
        processingMs: workMs / concurrency,
        failed: failedRecords > records / 2,
      });
    }
  }
  const reporting = reportEachInterval();

  let lastInLine: Promise<unknown> = Promise.resolve();
  return {
    async acquire(records = 1, work?: () => unknown) {
      if (!Number.isSafeInteger(records) || records < 0) {
        throw new RangeError(`acquire takes a whole number of records. It was given ${records}.`);
      }
      const turn = lastInLine.then(() => take(records));
      lastInLine = turn.catch(() => {});
      await turn;
      isTimed ||= work !== undefined;
      const startedAt = clock.now();
      try {
        return (await work?.()) as never;
      } catch (error) {
        tally.failedRecords += records;
        throw error;
      } finally {
        tally.pieces++;
        tally.records += records;
        if (work) tally.workMs = Math.max(1, tally.workMs + clock.now() - startedAt);
      }
    },
    async close(options) {
      closing.abort();
      await reporting;
      await reporter.close(options);
    },
  };
}
