// Finds out which of two kinds a worker is. One kind pools its shards, so that a batch's time follows its records. The
// other runs a task for each shard, and the longest task sets the time.
//
//   skew = the longest task / the mean task
//   load = records           if shards are pooled
//   load = records * skew    with a task per shard
import type { Report, Shard } from "../../contract/report.ts";
import { clamp, maxBy, sumBy } from "../../numbers.ts";
import { CHOSEN } from "./constants.ts";

/** Either the shards get even shares, or their lag sets them, in a batch that is this share of a full one. */
export type SplitTrial = "even" | { share: number };

export interface Tasks {
  /** The logarithm of the odds that each shard has a task of its own. */
  odds: number;
  /** The skew of a typical batch. */
  skew: number;
  /** Present if the next batch is a trial. See trials.ts. */
  trial?: SplitTrial;
}

/** A shard's speed counts as at most this many times the median, or this many times less. It keeps sums finite. */
const SPEED_RANGE = 1e6;

export const hasTaskPerShard = ({ odds }: Tasks): boolean => odds > 0;

export const loadPerRecord = (tasks: Tasks, skew = tasks.skew): number => (hasTaskPerShard(tasks) ? skew : 1);

/** Each shard's time per record, over the median shard's. 1 where the report does not say. */
export function shardSlowdowns(shards: readonly Shard[]): number[] {
  const recordTimes = shards.map(({ records, processingMs }) => (records && processingMs ? processingMs / records : 0));
  const known = recordTimes.filter((ms) => ms > 0).sort((a, b) => a - b);
  const medianMs = known[(known.length - 1) >> 1] ?? 1;
  return recordTimes.map((ms) => {
    const slowdown = ms > 0 ? clamp(ms / medianMs, 1 / SPEED_RANGE, SPEED_RANGE) : 1;
    return Math.max(slowdown, 1 / slowdown) > CHOSEN.alikeSpeeds ? slowdown : 1;
  });
}

export function measureSkew({ records, shards }: Report): number {
  const slowdowns = shardSlowdowns(shards);
  const longest = shards.reduce((most, shard, at) => Math.max(most, (shard.records ?? 0) * (slowdowns[at] ?? 1)), 0);
  // Shards that add up to more than the batch were counted in another way, so only their proportions are used.
  const counted = sumBy(shards, (shard) => shard.records ?? 0);
  return Math.max(1, (longest * shards.length) / Math.max(records, counted));
}

/** Whether the report's task times prove that tasks ran side by side, and that the longest set the batch's time. */
function provesTasks({ processingMs, shards }: Report): boolean {
  const taskMs = (shard: Shard) => shard.processingMs ?? 0;
  return sumBy(shards, taskMs) > CHOSEN.overlapFactor * processingMs && maxBy(shards, taskMs) > processingMs / 2;
}

export const firstTasks = (report: Report): Tasks => ({
  odds: provesTasks(report) ? CHOSEN.maxOdds : CHOSEN.firstOdds,
  skew: measureSkew(report),
});

/** Bayes' rule. `logLikelihood` says how well a kind of worker explains the batch's time. */
export function updateOdds({ odds, skew }: Tasks, report: Report, logLikelihood: (kind: Tasks) => number): Tasks {
  const { maxOdds, sureOdds, oddsDecay, fewRecords } = CHOSEN;
  const withOdds = (next: number): Tasks => ({ odds: clamp(next, -maxOdds, maxOdds), skew });
  if (provesTasks(report)) return withOdds(maxOdds);
  const weight = Math.min(1, report.records / report.shards.length / fewRecords);
  const evidence = weight * (logLikelihood(withOdds(maxOdds)) - logLikelihood(withOdds(-maxOdds)));
  return withOdds(odds + evidence - (odds > sureOdds - oddsDecay ? oddsDecay : 0));
}

/** Takes in the skew of a batch of `size` times the typical load. */
export const updateSkew = (tasks: Tasks, skew: number, size: number): Tasks => ({
  odds: tasks.odds,
  skew: tasks.skew + CHOSEN.skewGain * Math.min(1, size) * (skew - tasks.skew),
});
