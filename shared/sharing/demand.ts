// How much of a shared rate a worker has a use for, judged from what it reads and what it leaves behind.
import { hasBacklog, lagOf } from "../contract/lag.ts";
import type { Report } from "../contract/report.ts";

export interface Demand {
  /** What the worker would use. */
  want: number;
  /** What it would take if nobody else wanted it, as room for a burst. At least `want`. */
  ceiling: number;
}

/** The weight of the latest batch in the running mean of a worker's usage. */
const USAGE_GAIN = 0.3;
/** A worker that keeps up wants this multiple of its usage, so that it does not fall behind by rounding. */
const USAGE_MARGIN = 1.02;
/** The ceiling, as a multiple of the worker's unshared rate. It leaves the estimate room to grow between renewals. */
const GROWTH = 2;

export function updateUsage(usage: number | undefined, { records, batchIntervalMs }: Report): number {
  const rate = (records * 1000) / batchIntervalMs;
  return Number((usage === undefined ? rate : usage + USAGE_GAIN * (rate - usage)).toPrecision(4));
}

interface Reader {
  /** What it was last granted. */
  maxRecords: number;
  usage: number;
  /** It has read beyond its limit, as a pacer does with a large piece of work, and is waiting to make up for that. */
  isInDebt: boolean;
  /** What it would get if it shared nothing. */
  unsharedRate: number;
}

export function estimateDemand(report: Report, { maxRecords, usage, isInDebt, unsharedRate }: Reader) {
  const isBehind = hasBacklog(lagOf(report.shards), maxRecords, report.batchIntervalMs);
  const wantsMore = isBehind ?? (isInDebt || report.records >= maxRecords);
  const oneRecord = 1000 / report.batchIntervalMs;
  // A worker that reports no lag can show that it has had enough only by leaving a record of its grant unused.
  const needed = Math.max(oneRecord, usage * USAGE_MARGIN + (isBehind === undefined ? oneRecord : 0));
  const demand: Demand = {
    want: wantsMore ? unsharedRate : Math.min(unsharedRate, needed),
    ceiling: GROWTH * unsharedRate,
  };
  return { demand, wantsMore, reportsLag: isBehind !== undefined };
}
