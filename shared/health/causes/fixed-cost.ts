// The cause in the interval: it is too short for any batch, however small.
import { learnedCost } from "../../control/control.ts";
import { duration } from "../../format.ts";
import { maxBy, minBy, sumBy } from "../../numbers.ts";
import type { Minute } from "../minutes.ts";
import { detectFirst, type Rule, who } from "../rule.ts";
import type { WorkerView } from "../view.ts";
import { hotShardsAmong } from "./uneven.ts";

/** Once a batch's fixed time takes this share of the interval, too little of it is left for records. */
const FIXED_SHARE = 0.7;
/** A first batch or two may be slow only because the worker was cold. */
const MIN_BATCHES = 3;
/** Two sizes of batch must differ by this much to show how time depends on size. */
const SMALLER_SHARE = 2 / 3;

/**
 * The time of a batch with no records, by a line through each minute's smallest batch and its mean one. Comparing
 * one minute with another would mistake a worker that has slowed, and so reads less in the same time, for this.
 */
function fixedMsFromMinutes({ minutes, recent, intervalMs }: WorkerView): number {
  if (recent.records > 0 && recent.records <= recent.batches) return recent.processingMs / recent.batches;
  const lines = minutes.flatMap(({ batches, failedBatches, records, processingMs, smallRecords = 0, smallMs = 0 }) => {
    const smallShare = (smallRecords * batches) / records;
    if (failedBatches || !(smallShare <= SMALLER_SHARE)) return [];
    return Math.min(smallMs, (smallMs - (smallShare * processingMs) / batches) / (1 - smallShare));
  });
  // One line may cross such a slowdown. It is believed only if no cut has made a batch fit its interval.
  const fixedMs = Math.min(...lines.slice(-3));
  return lines.length >= 3 || (lines.length > 0 && fixedMs > intervalMs) ? fixedMs : 0;
}

/**
 * The same, by a line through two minutes of a worker whose batches go on overrunning though they are being cut. The
 * first such minute is left out, since the worker may have slowed in the middle of it.
 */
function fixedMsFromOverruns({ minutes, intervalMs }: WorkerView): number {
  const timed = minutes.filter(({ records }) => records > 0);
  const overruns = timed.slice(timed.findLastIndex(({ smallMs = 0 }) => smallMs <= intervalMs) + 2);
  const [large, small] = [overruns[0], overruns.at(-1)];
  if (!large || !small) return 0;
  const share = small.records / small.batches / (large.records / large.batches);
  const meanMs = ({ processingMs, batches }: Minute) => processingMs / batches;
  const fixedMs = (meanMs(small) - share * meanMs(large)) / (1 - share);
  return share <= SMALLER_SHARE && fixedMs > intervalMs ? fixedMs : 0;
}

function hasVariedSizes({ remembered: { minutes } }: WorkerView): boolean {
  const smallest = minBy(minutes, ({ smallRecords = Infinity }) => smallRecords);
  return smallest <= SMALLER_SHARE * maxBy(minutes, ({ records, batches }) => records / (batches || 1));
}

export const detectFixedCost: Rule = (view) =>
  detectFirst(view.present, (worker) => {
    const { control, intervalMs, recent } = worker;
    if (sumBy(worker.minutes, ({ batches }) => batches) < MIN_BATCHES) return undefined;
    // From batches of one size, what the estimator says is only its prior.
    const learnedMs = (control && hasVariedSizes(worker) ? learnedCost(control)?.fixedMs : undefined) ?? 0;
    // The fixed time cannot be more than the smallest batch took.
    const fixedMs = Math.min(
      Math.max(learnedMs, fixedMsFromMinutes(worker), fixedMsFromOverruns(worker)),
      recent.smallMs ?? 0,
    );
    if (fixedMs < FIXED_SHARE * intervalMs) return undefined;
    // Waiting for one hot shard also makes a batch take the same time whatever its size. That is skew.
    if (fixedMs <= intervalMs && hotShardsAmong(view, [worker]).length > 0) return undefined;
    const suggested = Number((4 * fixedMs).toPrecision(1));
    return {
      summary: `${who(worker)} spends about ${duration(fixedMs)} on each batch however small it is, and its interval is ${duration(intervalMs)}. Smaller batches are no faster.`,
      evidence: { worker: worker.name, fixedMs, batchIntervalMs: intervalMs, suggested },
      remedy: `Lengthen the interval to about ${duration(suggested)}, or run fewer tasks and calls for each batch.`,
    };
  });
