// Runs one simulated consumer in a closed loop with an estimator, for `tune` and for judging estimators.
import type { Settings } from "../contract/policy.ts";
import type { Report, Shard } from "../contract/report.ts";
import { type Allowance, allowance } from "../control/allowance.ts";
import { type Control, learn, NEW_CONTROL } from "../control/control.ts";
import type { Estimators } from "../control/estimator.ts";
import { builtInEstimators } from "../control/estimators.ts";
import { withDefaults } from "../control/policy.ts";
import { policyAt } from "../control/windows.ts";
import { sum } from "../numbers.ts";
import { type Scenario, type Varying, valueAt } from "./scenario.ts";
import { openSource, type Source } from "./source.ts";
import { type Work, work } from "./work.ts";

export interface Options {
  settings?: Varying<Settings>;
  estimators?: Estimators;
  seed?: number;
  /** The epoch time at which the run starts. */
  startAt?: number;
}

export interface Batch {
  /** When it was read, and when it was done, from the start of the run. */
  readMs: number;
  doneMs: number;
  report: Report;
  /** The answer to the report. */
  limits: Allowance;
  control: Control;
  reason: string;
  /** Records that had arrived but were not finished once it was done. */
  unfinished: number;
}

interface Running extends Work {
  readMs: number;
  startMs: number;
  doneMs: number;
  intervalMs: number;
  taken: number[];
}

const DEFAULT_START = Date.UTC(2025, 0, 6);

function reportShards({ lagAs = "records" }: Scenario, source: Source, { taken, taskMs }: Running): Shard[] {
  const lags = lagAs === "age" ? source.ages() : source.lags();
  return taken.map((records, index) => {
    const shard: Shard = { id: String(index), records };
    if (lagAs !== "unknown") shard[lagAs === "age" ? "lagMs" : "lagRecords"] = lags[index];
    if (taskMs) shard.processingMs = taskMs[index];
    return shard;
  });
}

/** Every batch read within the scenario's duration, in order. The last few may be done after it. */
export function simulate(scenario: Scenario, options: Options = {}): Batch[] {
  const { settings = {}, estimators = builtInEstimators, seed = 1, startAt = DEFAULT_START } = options;
  const steadyPolicy = typeof settings === "function" ? undefined : withDefaults(settings, estimators);
  const currentPolicy = (atMs: number) =>
    policyAt(steadyPolicy ?? withDefaults(valueAt(settings, atMs), estimators), startAt + atMs);
  const source = openSource(scenario);
  const batches: Batch[] = [];
  const queue: Running[] = [];
  let finished = 0;
  let control = NEW_CONTROL;
  let limits = allowance(control, {
    policy: currentPolicy(0),
    estimators,
    intervalMs: valueAt(scenario.intervalMs, 0),
    shards: source.lags().map((_, index) => ({ id: String(index) })),
  });

  function read(readMs: number): Running {
    source.advanceTo(readMs);
    const overreads = valueAt(scenario.overreads ?? 1, readMs);
    const allowed = limits.shardRecords.map((records) => (overreads === Infinity ? Infinity : records * overreads));
    const taken = source
      .lags()
      .map((lag, index) =>
        Math.floor(Math.min(lag, allowed[index] ?? 0, scenario.shardYield?.(index, readMs) ?? Infinity)),
      );
    source.take(taken);
    const startMs = Math.max(readMs, queue.at(-1)?.doneMs ?? 0);
    const { processingMs, failed, taskMs } = work(scenario, taken, startMs, seed);
    const intervalMs = valueAt(scenario.intervalMs, readMs);
    return { processingMs, failed, taskMs, readMs, startMs, doneMs: startMs + processingMs, intervalMs, taken };
  }

  function finish(batch: Running): void {
    const { readMs, startMs, doneMs, processingMs, failed, taken } = batch;
    source.advanceTo(doneMs);
    if (failed) source.take(taken.map((records) => -records));
    else finished += sum(taken);
    const report: Report = {
      completedAt: Math.round(startAt + doneMs),
      batchIntervalMs: batch.intervalMs,
      records: sum(taken),
      processingMs,
      schedulingDelayMs: startMs - readMs,
      shards: reportShards(scenario, source, batch),
      ...(failed && { failed }),
    };
    const policy = currentPolicy(doneMs);
    const learned = learn(control, report, { policy, estimators, granted: limits });
    control = learned.control;
    limits = allowance(control, { policy, estimators, intervalMs: report.batchIntervalMs, shards: report.shards });
    const unfinished = source.arrived() - finished;
    batches.push({ readMs, doneMs, report, limits, control, reason: learned.reason, unfinished });
  }

  function finishUntil(atMs: number): void {
    for (let batch = queue[0]; batch && batch.doneMs <= atMs; batch = queue[0]) {
      queue.shift();
      finish(batch);
    }
  }

  for (let nowMs = 0; nowMs < scenario.durationMs; ) {
    finishUntil(nowMs);
    const batch = read(nowMs);
    queue.push(batch);
    nowMs = Math.max(nowMs + batch.intervalMs, scenario.consumer === "looping" ? batch.doneMs : 0);
  }
  finishUntil(Infinity);
  return batches;
}
