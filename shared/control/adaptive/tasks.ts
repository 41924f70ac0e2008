// Some workers pool their shards, so that a batch's time follows its records. Others run a task for each shard, and
// the longest task sets the time. A batch's load is its records in the first case. In the second, it is the records
// that it would hold if every task were as long as the longest.
import type { Report, Shard } from "../../contract/report.ts";
import { clamp, maxBy, sumBy } from "../../numbers.ts";
import { weightsOf } from "../split.ts";

const FIRST_ODDS = -1;
const SURE_ODDS = 3;
const MAX_ODDS = 6;
/** With fewer records a shard than this, skew is mostly rounding. */
const FEW_RECORDS = 8;
/** Tasks whose speeds differ by less than this factor count as alike. */
const ALIKE = 1.5;
/** A trial batch may overrun by this factor, which is enough to tell the two kinds apart. */
const TRIAL_OVERRUN = 1.2;
/** A trial counts towards pooling by this much, so that trials end even if they show nothing. */
const TRIAL_ODDS = 0.5;

export interface Tasks {
  /** The logarithm of the odds that each shard has a task of its own. */
  odds: number;
  /** In a typical batch, the longest task over the mean one. */
  skew: number;
}

export const isPerShard = ({ odds }: Tasks): boolean => odds > 0;

export const loadOf = (tasks: Tasks, records: number, skew: number): number => records * (isPerShard(tasks) ? skew : 1);

/** Each shard's time per record over the median's. 1 where the report does not say. */
export function slownessOf(shards: readonly Shard[]): number[] {
  const paces = shards.map(({ records, processingMs }) => (records && processingMs ? processingMs / records : 0));
  const known = paces.filter((pace) => pace > 0).sort((a, b) => a - b);
  const median = known[(known.length - 1) >> 1] ?? 1;
  return paces.map((pace) => {
    const slowness = pace > 0 ? clamp(pace / median, 1e-6, 1e6) : 1;
    return slowness > ALIKE || slowness < 1 / ALIKE ? slowness : 1;
  });
}

export function skewOf({ records, shards }: Report): number {
  const slowness = slownessOf(shards);
  const longest = shards.reduce((most, shard, at) => Math.max(most, (shard.records ?? 0) * (slowness[at] ?? 1)), 0);
  return Math.max(1, (longest * shards.length) / records);
}

/** Tasks that add up to more than the batch's time ran side by side. */
function showsTasks({ processingMs, shards }: Report): boolean {
  const taskMs = (shard: Shard) => shard.processingMs ?? 0;
  return sumBy(shards, taskMs) > 1.1 * processingMs && maxBy(shards, taskMs) > processingMs / 2;
}

/** `evidence` is the logarithm of how much better a task per shard explains the batch's time than pooling does. */
export function oddsAfter(tasks: Tasks | undefined, report: Report, evidence: number): number {
  if (showsTasks(report)) return MAX_ODDS;
  const weight = Math.min(1, report.records / report.shards.length / FEW_RECORDS);
  return clamp((tasks?.odds ?? FIRST_ODDS) + weight * evidence, -MAX_ODDS, MAX_ODDS);
}

/**
 * Lag may be about to skew the batches of a worker whose kind is still unknown. This gives the share of a full batch
 * that is safe for either kind, and that batch then shows which it is.
 */
export function trialOf(tasks: Tasks, { shards, batchIntervalMs }: Report, records: number) {
  if (isPerShard(tasks) || tasks.odds <= -SURE_ODDS || !shards.some((shard) => shard.records)) return undefined;
  const nextSkew = maxBy(weightsOf(shards, records, batchIntervalMs), (weight) => weight) * shards.length;
  const share = (TRIAL_OVERRUN * tasks.skew) / nextSkew;
  return share < 1 ? { share, tasks: { ...tasks, odds: tasks.odds - TRIAL_ODDS } } : undefined;
}
