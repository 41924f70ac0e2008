// The figures of a status, which the rules quote too. Each is undefined where the reports do not tell.

import { USUAL_LAG_BATCHES } from "../contract/lag.ts";
import type { Shard } from "../contract/report.ts";
import type { Figures } from "../contract/status.ts";
import { learnedCost } from "../control/adaptive/adaptive.ts";
import { capacityAt } from "../control/adaptive/cost.ts";
import { maxBy, minBy, sumBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import { RECENT_MS, totalOf, worstOf } from "./timeline.ts";
import { pointsWith } from "./trends.ts";
import type { View, WorkerView } from "./view.ts";
import { rounded } from "./words.ts";

/** Lag that changes by less than this share of the time passing is steady. */
const STEADY_PACE = 0.02;
/** A worker that reads less than this share of what arrives shows too little of it for an age to give its rate. */
const MIN_READ_SHARE = 0.02;
export const LOW_BACKPRESSURE = 0.1;
const HIGH_BACKPRESSURE = 0.5;

export const isCaughtUp = ({ lagMs, intervalMs }: WorkerView): boolean =>
  lagMs !== undefined && lagMs <= USUAL_LAG_BATCHES * intervalMs;

/**
 * A shard whose age grows by half a second each second is read at half the rate of its arrivals. Only the oldest
 * shard's `ageing` is kept, so the others are taken to age in proportion to how far behind they are.
 */
function readShareByAge(shards: readonly Shard[], queueing: number, ageing: number): number {
  const oldestMs = maxBy(shards, ({ lagMs = 0 }) => lagMs);
  const records = sumBy(shards, (shard) => shard.records ?? 0);
  if (!(oldestMs > 0) || 1 - queueing - ageing < MIN_READ_SHARE) return 1 - queueing - ageing;
  const partOf = (shard: Shard) => (records > 0 ? (shard.records ?? 0) / records : 1 / shards.length);
  return 1 / sumBy(shards, (shard) => partOf(shard) / (1 - queueing - (ageing * (shard.lagMs ?? 0)) / oldestMs));
}

/** What arrives for a worker: what it reads, and what piles up at the source and in its own queue. */
function flowOf({ points, minutes, detail }: WorkerView) {
  const known = pointsWith(points, "lagMs");
  const last = known.at(-1);
  if (!last) return undefined;
  const first = known.findLast(({ at }) => last.at - at >= RECENT_MS) ?? known[0] ?? last;
  if (first === last) return undefined;
  const spanMs = last.at - first.at;
  const between = minutes.filter(({ at }) => at > first.at && at <= last.at);
  const readRate = (sumBy(between, ({ records }) => records) * 1000) / spanMs;
  const queueing = ((last.lowDelayMs ?? 0) - (first.lowDelayMs ?? 0)) / Math.max(spanMs, last.from - first.from);
  const isCounted = last.lagRecords !== undefined && first.lagRecords !== undefined;
  const growthRate = isCounted ? (((last.lagRecords ?? 0) - (first.lagRecords ?? 0)) * 1000) / spanMs : 0;
  const ageing = ((last.lagMs ?? 0) - (first.lagMs ?? 0)) / spanMs;
  const readShare = isCounted ? 1 - queueing : readShareByAge(detail.shards, queueing, ageing);
  return {
    arrivalRate: readShare >= MIN_READ_SHARE ? Math.max(0, readRate / readShare + growthRate) : undefined,
    /** Milliseconds of lag gained each millisecond. */
    pace: isCounted && readRate > 0 ? growthRate / readRate : ageing,
  };
}

/** A worker too new to show a trend is taken to read what arrives, unless all are. */
export function arrivalRateOf(workers: readonly WorkerView[]): number | undefined {
  const flows = workers.map(flowOf);
  const rates = workers.map(({ lagMs, points }, index) =>
    flows[index] || lagMs === undefined ? flows[index]?.arrivalRate : points.at(-1)?.readRate,
  );
  return flows.some(Boolean) && !rates.includes(undefined) ? totalOf(rates, (rate) => rate) : undefined;
}

/** Its speed while at work or, if that is more, what its learned cost allows in full batches. */
export function capacityOf({ recent, control, intervalMs }: WorkerView): number | undefined {
  const cost = control && learnedCost(control);
  const speed = recent.records > 0 ? (recent.records * 1000) / Math.max(1, recent.processingMs) : undefined;
  return worstOf([speed, cost && capacityAt(cost, intervalMs)], (rate) => (Number.isFinite(rate) ? rate : undefined));
}

/** Infinity while lag is not falling. */
export function catchUpMsOf(worker: WorkerView): number {
  if (isCaughtUp(worker)) return 0;
  const pace = flowOf(worker)?.pace ?? 0;
  return pace < -STEADY_PACE ? (worker.lagMs ?? 0) / -pace : Infinity;
}

function lagTrendOf(worker: WorkerView): Figures["lagTrend"] {
  const pace = flowOf(worker)?.pace;
  if (pace === undefined) return null;
  if (isCaughtUp(worker) || Math.abs(pace) <= STEADY_PACE) return "steady";
  return pace > 0 ? "growing" : "falling";
}

/** The age of a worker's oldest unread record, as far as it is certain enough to raise an alarm on. */
function unreadAgeOf({ points, minutes, recent }: WorkerView): number | undefined {
  const known = pointsWith(points, "lowLagMs");
  const last = known.at(-1);
  if (!last) return undefined;
  if (recent.lagMs !== undefined && minutes.at(-1)?.batches) return last.lowLagMs;
  // An empty page may show any age, and lag ÷ read rate is far off until the rate has settled.
  const settled = known.findLastIndex(({ from }) => last.at - from >= 3 * MINUTE_MS);
  if (settled < 0) return undefined;
  const caughtUpAt = known.findLast(({ lowLagMs = 0 }) => lowLagMs < MINUTE_MS)?.from ?? -Infinity;
  const lowestMs = minBy(known.slice(settled), ({ lowLagMs = 0 }) => lowLagMs);
  return recent.lagMs === undefined ? Math.min(lowestMs, last.at - caughtUpAt + MINUTE_MS) : lowestMs;
}

/** When the oldest unread record was written. Where nobody reads, it is as old as it last was, plus the time since. */
export function unreadSinceOf({ workers, readers, lastSeen }: View): number | undefined {
  if (workers.length === 0) return lastSeen?.unreadSince;
  const sinceOf = (worker: WorkerView) => {
    if (worker.state === "replaced") return Infinity;
    const ageMs = unreadAgeOf(worker) ?? (worker.isPresent ? undefined : (worker.recent.lagMs ?? 0));
    return ageMs === undefined ? Infinity : worker.lastReportAt - ageMs;
  };
  const since = Math.min(
    minBy(workers, sinceOf),
    minBy(readers, ({ isUnread, at }) => (isUnread ? at : Infinity)),
  );
  return since === Infinity ? undefined : since;
}

export const retentionMsOf = ({ kinesis, policy }: View): number | undefined =>
  kinesis?.retentionMs ?? policy.alarms.retentionMs;

/** Limits that are only advice hold nobody back, so then only a pipeline's stages can tell. */
export const showsBackpressure = ({ isEnforced, present }: View): boolean =>
  isEnforced || present.some(({ detail }) => detail.stages);

export const orNull = (value: number | undefined): number | null =>
  value !== undefined && Number.isFinite(value) ? rounded(value) : null;

function levelOf(backpressure: number | undefined): Figures["backpressureLevel"] {
  if (backpressure === undefined) return null;
  if (backpressure > HIGH_BACKPRESSURE) return "HIGH";
  return backpressure > LOW_BACKPRESSURE ? "LOW" : "OK";
}

export function figuresOf(view: View): Figures {
  const { now, present } = view;
  const latest = present.flatMap(({ points }) => points.slice(-1));
  const backpressure = showsBackpressure(view) ? worstOf(latest, ({ heldShare }) => heldShare) : undefined;
  const capacities = present.map(capacityOf);
  const expiresAt = (unreadSinceOf(view) ?? Number.NaN) + (retentionMsOf(view) ?? Number.NaN);
  return {
    lagRecords: orNull(totalOf(present, ({ lagRecords }) => lagRecords)),
    lagMs: orNull(worstOf(present, ({ lagMs }) => lagMs)),
    lagTrend: present[0] ? lagTrendOf(present[0]) : null,
    readRate: orNull(totalOf(latest, ({ readRate }) => readRate)),
    arrivalRate: orNull(arrivalRateOf(present)),
    capacity: capacities.includes(undefined) ? null : orNull(totalOf(capacities, (rate) => rate)),
    rate: orNull(totalOf(present, ({ granted }) => granted?.rate)),
    limitedBy: present[0]?.granted?.limitedBy ?? null,
    schedulingDelayMs: orNull(worstOf(latest, ({ lowDelayMs }) => lowDelayMs)),
    backpressure: orNull(backpressure),
    backpressureLevel: levelOf(backpressure),
    catchUpMs: orNull(maxBy(present, catchUpMsOf)),
    expiresInMs: orNull(Math.max(0, expiresAt - now)),
  };
}
