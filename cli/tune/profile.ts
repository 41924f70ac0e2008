// What a consumer's batches usually cost, and how far its speed strays from that.
import { hasBacklog } from "../../shared/contract/lag.ts";
import type { LearnedCost } from "../../shared/control/adaptive/cost.ts";
import { fixedShareOf, MOST_FIXED, type Sample } from "./fit-cost.ts";
import type { Past } from "./history.ts";
import { quantile } from "./quantile.ts";

export interface Profile {
  usual: LearnedCost;
  /** The costs with the least and the most fixed time that the data allows. */
  extremes: [LearnedCost, LearnedCost];
  /** False where the data cannot show a fixed time. All of the time is then put down to records. */
  knowsFixedTime: boolean;
  /** False where the records may take no time at all. */
  knowsRecordTime: boolean;
  /** For each batch, how many times slower than usual the consumer was then. */
  slowdowns: number[];
  /** The slowdown of the slowest batches, and of the last few. */
  slow: number;
  latest: number;
  largestBatch: number;
}

export const MIN_BATCHES = 10;
/** A fixed time is unknown if it could be anything from none to this share of a usual batch. */
const WIDE_SHARE = 0.6;
const TAIL = 0.05;
/** A batch under this share of the usual size says little of a full one's speed. */
const SMALL = 0.25;
const LATEST_BATCHES = 5;

export const succeeded = ({ records, failed }: Past): boolean => records > 0 && !failed;

export const timeOf = ({ fixedMs, perRecordMs }: LearnedCost, records: number): number =>
  fixedMs + perRecordMs * records;

const median = (values: number[]) => quantile(values, 0.5);
/** Clocks count whole milliseconds, so 0 stands for less than one. */
const sampleOf = ({ records, processingMs }: Past): Sample => ({ records, ms: processingMs || 0.5 });
const slowdownOf = (cost: LearnedCost, { records, ms }: Sample) => ms / timeOf(cost, records);

const FULL = { least: 0.7, most: 1.05 };
/** Sizes glide if they change from batch to batch by less than this share of their range. */
const GLIDING = 0.1;

/** A limit that follows a drifting speed keeps every batch as long as the interval, just as a fixed time would. */
function followedItsSpeed(worked: Past[]): boolean {
  const sizes = worked.map(({ records }) => records);
  const step = median(sizes.slice(1).map((size, index) => Math.abs(size - (sizes[index] ?? 0))));
  const fill = median(worked.map((batch) => batch.processingMs / batch.batchIntervalMs));
  const behind = worked.filter((batch) => hasBacklog(batch, batch.records, batch.batchIntervalMs));
  const glides = step < GLIDING * (quantile(sizes, 1 - TAIL) - quantile(sizes, TAIL));
  return glides && fill > FULL.least && fill < FULL.most && behind.length > worked.length / 2;
}

/** Nothing if too few batches succeeded. */
export function profileOf(batches: Past[]): Profile | undefined {
  const worked = batches.filter(succeeded);
  const samples = worked.map(sampleOf);
  if (samples.length < MIN_BATCHES) return undefined;
  const sizes = samples.map(({ records }) => records);
  const usualRecords = median(sizes);
  const isTelling = ({ records }: Sample) => records >= SMALL * usualRecords;
  const telling = samples.filter(isTelling);

  function costWith(fixedShare: number): LearnedCost {
    const shape = { fixedMs: fixedShare, perRecordMs: (1 - fixedShare) / usualRecords };
    const usualMs = median(telling.map((sample) => slowdownOf(shape, sample)));
    return { fixedMs: usualMs * shape.fixedMs, perRecordMs: usualMs * shape.perRecordMs };
  }
  const share = fixedShareOf(samples, usualRecords);
  const knowsFixedTime = share.most < WIDE_SHARE || (share.least > 0 && !followedItsSpeed(worked));
  const usual = costWith(knowsFixedTime ? share.best : 0);

  const slowdowns = telling.map((sample) => slowdownOf(usual, sample));
  let slowdown = 1;
  return {
    usual,
    extremes: [costWith(share.least), costWith(share.most)],
    knowsFixedTime,
    knowsRecordTime: share.most < MOST_FIXED,
    slowdowns: batches.map((batch) => {
      const sample = sampleOf(batch);
      if (succeeded(batch) && isTelling(sample)) slowdown = slowdownOf(usual, sample);
      return slowdown;
    }),
    slow: Math.max(1, quantile(slowdowns, 1 - TAIL)),
    latest: median(slowdowns.slice(-LATEST_BATCHES)),
    largestBatch: quantile(sizes, 1),
  };
}
