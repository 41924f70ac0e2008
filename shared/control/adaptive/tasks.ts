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
/** A change of skew by this factor tells the two kinds apart. A trial may overrun by as much. */
const TELLING = 1.2;
/** A worker that seems to pool its shards gets at least this share of a full batch in a trial. */
const MIN_TRIAL = 0.25;
/** Even shares would starve the hot shard of a worker that pools, so the odds of a task per shard wear off. */
const ODDS_DECAY = 0.15;
/** A trial counts towards the likelier kind by this much, so that trials end even if they show nothing. */
const TRIAL_ODDS = 0.5;
const SKEW_GAIN = 0.4;

export interface Tasks {
  /** The logarithm of the odds that each shard has a task of its own. */
  odds: number;
  /** In a typical batch, the longest task over the mean one. */
  skew: number;
  /** 1 if the next batch is a trial, which follows lag whatever the kind. Otherwise 0. */
  isOnTrial: number;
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
  // Shards that add up to more than the batch were counted in another way, and only their proportions tell.
  const counted = sumBy(shards, (shard) => shard.records ?? 0);
  return Math.max(1, (longest * shards.length) / Math.max(records, counted));
}

/** Tasks that add up to more than the batch's time ran side by side. */
function showsTasks({ processingMs, shards }: Report): boolean {
  const taskMs = (shard: Shard) => shard.processingMs ?? 0;
  return sumBy(shards, taskMs) > 1.1 * processingMs && maxBy(shards, taskMs) > processingMs / 2;
}

export const firstTasks = (report: Report): Tasks => ({
  odds: showsTasks(report) ? MAX_ODDS : FIRST_ODDS,
  skew: skewOf(report),
  isOnTrial: 0,
});

/** `likelihoodAs` gives the logarithm of how well a kind of worker explains the batch's time. */
export function tasksAfter({ odds, skew }: Tasks, report: Report, likelihoodAs: (kind: Tasks) => number): Tasks {
  const withOdds = (each: number) => ({ odds: clamp(each, -MAX_ODDS, MAX_ODDS), skew, isOnTrial: 0 });
  if (showsTasks(report)) return withOdds(MAX_ODDS);
  const weight = Math.min(1, report.records / report.shards.length / FEW_RECORDS);
  const evidence = weight * (likelihoodAs(withOdds(MAX_ODDS)) - likelihoodAs(withOdds(-MAX_ODDS)));
  return withOdds(odds + evidence - (odds > SURE_ODDS - ODDS_DECAY ? ODDS_DECAY : 0));
}

/** After a batch of `size` times the typical load. */
export const withSkew = (tasks: Tasks, skew: number, size: number): Tasks => ({
  ...tasks,
  skew: tasks.skew + SKEW_GAIN * Math.min(1, size) * (skew - tasks.skew),
});

/**
 * While the worker's kind is in doubt, a batch that lag will skew is a trial. This gives the share of a full batch
 * that is safe for either kind, and that batch then shows which it is.
 */
export function trialOf(tasks: Tasks, report: Report, records: number) {
  const { shards, batchIntervalMs } = report;
  if (Math.abs(tasks.odds) >= SURE_ODDS || !shards.some((shard) => shard.records)) return undefined;
  const nextSkew = maxBy(weightsOf(shards, records, batchIntervalMs), (weight) => weight) * shards.length;
  const odds = tasks.odds + (isPerShard(tasks) ? TRIAL_ODDS : -TRIAL_ODDS);
  // It is a change of skew that tells.
  if (nextSkew <= TELLING * (isPerShard(tasks) ? skewOf(report) : tasks.skew)) return undefined;
  const share = isPerShard(tasks) ? 1 / nextSkew : Math.max(MIN_TRIAL, (TELLING * tasks.skew) / nextSkew);
  return { share, tasks: { ...tasks, odds, isOnTrial: 1 } };
}
