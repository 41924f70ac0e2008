import { clamp, maxBy, sumBy } from "../numbers.ts";
import type { Scenario } from "./scenario.ts";
import type { Batch } from "./simulate.ts";
import { openSource } from "./source.ts";

export interface Score {
  /** How long past its deadline, one interval after the read, the average record was done. In intervals. */
  lateness: number;
  /** Records a second that were finished within the run. */
  throughput: number;
  /** Records that had arrived but were not finished, averaged over time. */
  unfinished: number;
  /** Records finished within the run, by shard. */
  shardRecords: number[];
  /** The share of the run that was spent processing. */
  utilization: number;
  longestWaitMs: number;
}

export type ScoredBatch = Pick<Batch, "readMs" | "doneMs" | "report">;

const SAMPLES = 1000;

function meanArrived(scenario: Scenario): number {
  const source = openSource(scenario);
  let total = 0;
  for (let sample = 0.5; sample < SAMPLES; sample++) {
    source.advanceTo((sample / SAMPLES) * scenario.durationMs);
    total += source.arrived();
  }
  return total / SAMPLES;
}

export function score(scenario: Scenario, batches: readonly ScoredBatch[]): Score {
  const { durationMs, shardWeights = [1] } = scenario;
  const succeeded = batches.filter(({ report }) => !report.failed);
  const sumOverRecords = (pick: (batch: ScoredBatch) => number) =>
    sumBy(succeeded, (batch) => batch.report.records * pick(batch));
  const partWithinRun = ({ doneMs, report }: ScoredBatch) =>
    clamp(1 - (doneMs - durationMs) / (report.processingMs || 1), 0, 1);
  const intervalsLate = ({ readMs, doneMs, report }: ScoredBatch) =>
    Math.max(0, (doneMs - readMs) / report.batchIntervalMs - 1);
  return {
    lateness: sumOverRecords(intervalsLate) / (sumOverRecords(() => 1) || 1),
    throughput: (sumOverRecords(partWithinRun) / durationMs) * 1000,
    unfinished: meanArrived(scenario) - sumOverRecords(({ doneMs }) => Math.max(0, 1 - doneMs / durationMs)),
    shardRecords: shardWeights.map((_, shard) =>
      sumBy(succeeded, (batch) => (batch.report.shards[shard]?.records ?? 0) * partWithinRun(batch)),
    ),
    utilization: sumBy(batches, (batch) => batch.report.processingMs * partWithinRun(batch)) / durationMs,
    longestWaitMs: maxBy(batches, ({ report }) => report.schedulingDelayMs),
  };
}
