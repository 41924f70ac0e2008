// How much of a shared rate a worker has a use for, judged from what it reads and what it leaves behind.
import { hasBacklog, lagOf } from "../contract/lag.ts";
import type { Report } from "../contract/report.ts";
import type { Demand } from "./claims.ts";

const USAGE_GAIN = 0.3;
const HEADROOM = 1.02;
/** Room for the estimate to grow between renewals. */
const GROWTH = 2;

export function nextUsage(usage: number | undefined, { records, batchIntervalMs }: Report): number {
  const rate = (records * 1000) / batchIntervalMs;
  return Number((usage === undefined ? rate : usage + USAGE_GAIN * (rate - usage)).toPrecision(4));
}

/** `granted` is the worker's last `maxRecords`, and `usable` the rate that it would get if it shared nothing. */
export function demandOf(report: Report, granted: number, usage: number, usable: number): Demand {
  const isBehind = hasBacklog(lagOf(report.shards), granted, report.batchIntervalMs);
  const isHungry = isBehind ?? report.records >= granted;
  const oneRecord = 1000 / report.batchIntervalMs;
  // Without lag, only a grant with a record to spare can show that the worker has had enough.
  const needed = Math.max(oneRecord, usage * HEADROOM + (isBehind === undefined ? oneRecord : 0));
  return { want: isHungry ? usable : Math.min(usable, needed), ceiling: GROWTH * usable };
}
