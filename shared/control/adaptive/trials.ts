// Only a change of skew tells pooled shards from a task per shard (see tasks.ts), and either belief tends to keep skew as
// it is. So while the kind is in doubt, a batch becomes a trial: it is split as the other kind would have it.
import type { Report, Shard } from "../../contract/report.ts";
import { maxBy, sumBy } from "../../numbers.ts";
import { expectWaiting, shardWeights } from "../split.ts";
import { CHOSEN } from "./constants.ts";
import type { Model } from "./model.ts";
import { hasTaskPerShard, measureSkew, type SplitTrial, shardSlowdowns, type Tasks } from "./tasks.ts";

/** A split by lag, if that would skew the batch more than usual. It is cut to a size that is safe for either kind. */
function planTrialByLag(tasks: Tasks, report: Report, fullLoad: number): SplitTrial | undefined {
  const { shards, batchIntervalMs } = report;
  const nextSkew = maxBy(shardWeights(shards, fullLoad, batchIntervalMs), (weight) => weight) * shards.length;
  const isPerShard = hasTaskPerShard(tasks);
  const detectableSkew = CHOSEN.trialSkew * (isPerShard ? measureSkew(report) : tasks.skew);
  if (nextSkew <= detectableSkew) return undefined;
  return { share: isPerShard ? 1 / nextSkew : Math.max(CHOSEN.minTrialShare, detectableSkew / nextSkew) };
}

/** Whether a hot shard is keeping others waiting, which could fill even shares. Such a trial costs no throughput. */
function suitsEvenTrial(report: Report): boolean {
  const { records, shards, batchIntervalMs } = report;
  if (measureSkew(report) < CHOSEN.evenTrial.skew) return false;
  const filled = sumBy(expectWaiting(shards, records, batchIntervalMs), (waiting) =>
    Math.min(waiting, records / shards.length),
  );
  return filled >= CHOSEN.evenTrial.filledShare * records;
}

export function planTrial({ tasks, noise }: Model, report: Report, fullLoad: number): Tasks {
  if (!report.shards.some((shard) => shard.records)) return tasks;
  const mayBeEven = !hasTaskPerShard(tasks) && noise.batches >= CHOSEN.evenTrial.afterBatches && suitsEvenTrial(report);
  // If the hot shard has a task of its own, the others are waiting for nothing. So certainty that it has not wears off.
  const odds = tasks.odds + (mayBeEven && tasks.odds <= -CHOSEN.sureOdds ? CHOSEN.oddsDecay : 0);
  const isInDoubt = Math.abs(odds) < CHOSEN.sureOdds;
  const trial = isInDoubt && (mayBeEven ? "even" : planTrialByLag(tasks, report, fullLoad));
  return trial ? { odds: odds - CHOSEN.trialOdds, skew: tasks.skew, trial } : { odds, skew: tasks.skew };
}

/** The share of a full batch that the next may hold. */
export const trialShare = ({ trial }: Tasks): number => (typeof trial === "object" ? trial.share : 1);

/** Each shard's part of `rate`, by its speed. Undefined where lag is to set the shares. */
export function evenRates(tasks: Tasks, shards: readonly Shard[], rate: number): number[] | undefined {
  const isEven = tasks.trial ? tasks.trial === "even" : hasTaskPerShard(tasks);
  return isEven ? shardSlowdowns(shards).map((slowdown) => rate / shards.length / slowdown) : undefined;
}

/** A worker that holds its reports would go on with a trial, or never be given the one that they bring on. */
export function batchesBeforeTrialChange({ odds, trial }: Tasks): number {
  if (trial) return 1;
  return odds >= CHOSEN.sureOdds ? (odds - CHOSEN.sureOdds) / CHOSEN.oddsDecay : Infinity;
}
