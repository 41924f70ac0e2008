// When a lease is renewed, and how long it lasts. A short lease follows change quickly, and a long one costs less.
//
// A lease cannot be taken back, so a share changes hands within the lease's length, the clock margin and a retry.
import { clamp, sumBy } from "../numbers.ts";
import { type LeaseRequest, RENEW_MS } from "./lease.ts";
import type { LedgerEntry } from "./ledger.ts";

/** For a worker that is caught up. It is just short of the longest that reports are held. */
const QUIET_RENEW_MS = 24_500;
/** For a worker that must give way soon. In a large pool it is longer, since each renewal reads every entry. */
const BRIEF = { renewMs: 1500, renewMsPerEntry: 15, validityMs: 3500 };
/** On a stream: a renewal is put off for this many intervals, within this time. */
const STREAM_RENEW_INTERVALS = 4;
const LONGEST_RENEW_MS = 90_000;
/** How soon a worker renews while it waits for others' reservations to expire. */
const RETRY_MS = { usually: 2500, forPriority: 500 };
const MIN_VALIDITY_MS = 6000;
const VALID_INTERVALS = 3;
/** Groups that are outranked may have long leases while they want no more than this share of a budget. */
const OUTRANKED_QUIET_SHARE = 0.25;

export interface LeaseTimes {
  renewMs: number;
  lengthMs: number;
  retryMs: number;
}

/** What a renewal knows of the pool, and of the worker's place in it. */
export interface Standing {
  capacity: number;
  entries: readonly LedgerEntry[];
  priority: number;
  /** The highest of any group that draws on the pool, whether or not it is running. */
  topPriority: number;
  /** It wants much the same as before, and its share is all of that. */
  isMet: boolean;
  /** The time between the readings of a guard that holds it back, or soon may. */
  guardPeriodMs?: number;
}

function isQuiet({ pool, demands, isCaughtUp, canHold }: LeaseRequest, standing: Standing): boolean {
  // One that takes at most half of a shard leaves enough of it free for a group that joins meanwhile.
  if (pool.isPerShard)
    return Boolean(isCaughtUp) && demands.every(({ ceiling }, unit) => ceiling <= (pool.capacities?.[unit] ?? 0) / 2);
  const { capacity, entries, priority, topPriority, isMet, guardPeriodMs } = standing;
  if (!pool.budget || !isCaughtUp || !canHold || !isMet || guardPeriodMs !== undefined) return false;
  const outranked = entries.filter((entry) => entry.priority < topPriority);
  const wanted = sumBy(outranked, ({ reservations }) => reservations[0]?.holdings[0]?.want ?? 0);
  return priority >= topPriority || Math.max(wanted, demands[0]?.want ?? 0) <= OUTRANKED_QUIET_SHARE * capacity;
}

export function leaseTimes(request: LeaseRequest, standing: Standing, intervalMs: number): LeaseTimes {
  const { entries, priority, topPriority, guardPeriodMs = Infinity } = standing;
  const quiet = isQuiet(request, standing);
  const briefMs = Math.max(BRIEF.renewMs, BRIEF.renewMsPerEntry * entries.length);
  const leastMs = quiet ? QUIET_RENEW_MS : RENEW_MS;
  const usualMs = request.pool.isPerShard
    ? clamp(STREAM_RENEW_INTERVALS * intervalMs, leastMs, LONGEST_RENEW_MS)
    : leastMs;
  const givesWay = priority < topPriority && !quiet && standing.capacity < Infinity;
  const leasedMs = givesWay ? Math.min(usualMs, briefMs) : usualMs;
  const validityMs = Math.max(givesWay ? BRIEF.validityMs : MIN_VALIDITY_MS, VALID_INTERVALS * intervalMs);
  return {
    renewMs: Math.min(leasedMs, Math.max(briefMs, guardPeriodMs / 2)),
    lengthMs: Math.ceil(leasedMs + validityMs),
    retryMs: RETRY_MS[entries.some((entry) => entry.priority < priority) ? "forPriority" : "usually"],
  };
}
