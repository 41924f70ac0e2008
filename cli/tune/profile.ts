// What a consumer's batches usually cost, and how far its speed strays from that.
import { hasBacklog } from "../../shared/contract/lag.ts";
import { capacityAt, type LearnedCost } from "../../shared/control/cost.ts";
import { fitFixedCost, MOST_FIXED, SMALL_BATCH, type TimedBatch } from "../../shared/control/fixed-cost.ts";
import { quantile } from "../../shared/numbers.ts";
import type { PastBatch } from "./history.ts";

export interface CostProfile {
  usual: LearnedCost;
  /** The costs with the least and the most fixed time that the data allows. */
  extremes: [LearnedCost, LearnedCost];
  /** False where the data cannot show a fixed time. All of the time is then put down to records. */
  knowsFixedTime: boolean;
  /** False where the records may take no time at all. */
  knowsRecordTime: boolean;
  /** True where the largest batches took longer than any fit allows. The cost is then theirs alone. */
  isContradicted: boolean;
  hasCoarseTimes: boolean;
  /** For each batch, how many times slower than usual the consumer was then. */
  slowdowns: number[];
  /** The slowdown that only the slowest 5% of batches exceed. */
  slow: number;
  /** The median slowdown of the last few batches. */
  latest: number;
  largestBatch: number;
}

export const MIN_BATCHES = 10;
/** A fixed time is unknown if it could be anything from none to this share of a usual batch. */
const WIDE_SHARE = 0.6;
const TAIL = 0.05;
const LATEST_BATCHES = 5;

export const isSuccessful = ({ records, failed }: PastBatch): boolean => records > 0 && !failed;

export const batchTimeMs = ({ fixedMs, perRecordMs }: LearnedCost, records: number): number =>
  fixedMs + perRecordMs * records;

const median = (values: number[]) => quantile(values, 0.5);
/** Clocks count whole milliseconds, so 0 stands for less than one. */
const toTimedBatch = ({ records, processingMs }: PastBatch): TimedBatch => ({ records, ms: processingMs || 0.5 });
const sampleSlowdown = (cost: LearnedCost, { records, ms }: TimedBatch) => ms / batchTimeMs(cost, records);

/** A batch counts as filling its interval if it takes between these shares of it. */
const FULL = { least: 0.7, most: 1.05 };
/** Sizes count as changing smoothly if the usual step between batches is under this share of their range. */
const SMOOTH_STEP = 0.1;

/**
 * Whether a rate limit sized the batches to the consumer's drifting speed. Every batch then takes about one interval
 * whatever its size, which looks like a fixed time but is not.
 */
function wasSizedToItsSpeed(successful: PastBatch[]): boolean {
  const sizes = successful.map(({ records }) => records);
  const step = median(sizes.slice(1).map((size, index) => Math.abs(size - (sizes[index] ?? 0))));
  const fill = median(successful.map((batch) => batch.processingMs / batch.batchIntervalMs));
  const behind = successful.filter((batch) => hasBacklog(batch, batch.records, batch.batchIntervalMs));
  const changesSmoothly = step < SMOOTH_STEP * (quantile(sizes, 1 - TAIL) - quantile(sizes, TAIL));
  return changesSmoothly && fill > FULL.least && fill < FULL.most && behind.length > successful.length / 2;
}

/** The largest batches are this share of all. A fit may promise this many times the rate that they reached. */
const LARGEST = { share: 0.1, fewest: 3, margin: 1.15 };

/**
 * Capacity is read off the top of the line, so that is where a wrong fit does harm. If the largest batches all but
 * filled the interval, no fit may promise much more than they did. Returns their own cost where `fitted` does.
 */
function findContradiction(fitted: LearnedCost, successful: PastBatch[]): LearnedCost | undefined {
  const count = Math.max(LARGEST.fewest, Math.ceil(LARGEST.share * successful.length));
  const leastRecords = successful.map(({ records }) => records).sort((a, b) => b - a)[count - 1] ?? 0;
  // Under a cap, many batches are the largest. The first of them alone may all be from one slow spell.
  const largest = successful.filter(({ records }) => records >= leastRecords);
  const intervalMs = median(largest.map((batch) => batch.batchIntervalMs));
  const samples = largest.map(toTimedBatch);
  const own = { fixedMs: 0, perRecordMs: median(samples.map(({ records, ms }) => ms / records)) };
  const wereFull = median(samples.map(({ ms }) => ms)) * LARGEST.margin > intervalMs;
  return wereFull && capacityAt(fitted, intervalMs) > LARGEST.margin * capacityAt(own, intervalMs) ? own : undefined;
}

/** Returns undefined if too few batches succeeded. */
export function learnProfile(batches: PastBatch[]): CostProfile | undefined {
  const successful = batches.filter(isSuccessful);
  const samples = successful.map(toTimedBatch);
  if (samples.length < MIN_BATCHES) return undefined;
  const sizes = samples.map(({ records }) => records);
  const usualRecords = median(sizes);
  const isLargeEnough = ({ records }: TimedBatch) => records >= SMALL_BATCH * usualRecords;
  const largeEnough = samples.filter(isLargeEnough);

  const { share, costAt, isCoarse } = fitFixedCost(samples);
  const showsFixedTime = share.most < WIDE_SHARE || (share.least > 0 && !wasSizedToItsSpeed(successful));
  const fitted = costAt(showsFixedTime ? share.best : 0);
  const contradiction = findContradiction(fitted, successful);
  const usual = contradiction ?? fitted;

  const slowdowns = largeEnough.map((sample) => sampleSlowdown(usual, sample));
  let slowdown = 1;
  return {
    usual,
    extremes: [costAt(share.least), costAt(share.most)],
    knowsFixedTime: showsFixedTime && !contradiction,
    isContradicted: contradiction !== undefined,
    hasCoarseTimes: isCoarse,
    knowsRecordTime: share.most < MOST_FIXED,
    slowdowns: batches.map((batch) => {
      const sample = toTimedBatch(batch);
      if (isSuccessful(batch) && isLargeEnough(sample)) slowdown = sampleSlowdown(usual, sample);
      return slowdown;
    }),
    slow: Math.max(1, quantile(slowdowns, 1 - TAIL)),
    latest: median(slowdowns.slice(-LATEST_BATCHES)),
    largestBatch: quantile(sizes, 1),
  };
}
