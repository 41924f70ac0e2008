// The first step of a renewal: read the ledger, and post a reservation for as much of the fair share as is free.

import { MAX_RATE } from "../../contract/values.ts";
import type { Guard } from "../../guard/guard.ts";
import { maxBy, minBy } from "../../numbers.ts";
import { type Applicant, allot } from "../../sharing/fair-shares.ts";
import { findGuardShare } from "../../sharing/guard-share.ts";
import { type GuardShare, keptRates, type Lease, type LeaseRequest } from "../../sharing/lease.ts";
import { type LeaseTimes, leaseTimes } from "../../sharing/lease-times.ts";
import { addReservation, type LedgerEntry, unexpiredEntries } from "../../sharing/ledger.ts";
import { limitSpare } from "../../sharing/spare.ts";
import { type Ledger, postEntry, readLedger } from "../../store/ledgers.ts";
import type { LoadedBudget } from "../budgets/load.ts";
import type { Service } from "../service.ts";

/** All that the renewal of one lease is worked out from. */
export interface Renewal {
  request: LeaseRequest;
  applicant: Applicant;
  capacities: number[];
  budget: LoadedBudget | undefined;
  previous: Lease | undefined;
  intervalMs: number;
}

export interface Share {
  /** What the worker should have once shares settle. */
  fair: number;
  /** What it can have now. */
  rate: number;
}

export interface Reserved {
  /** As the write left it. */
  ledger: Ledger;
  shares: Share[];
  guard: GuardShare | undefined;
  times: LeaseTimes;
  at: number;
  until: number;
}

/** To six digits, which keeps ledgers short. Rounding to twelve first stops 59.99999999999999 from becoming 59.9999. */
export function roundDown(value: number): number {
  const [digits = "", exponent] = value.toExponential(11).split("e");
  return Number(`${digits.slice(0, 7)}e${exponent}`);
}

/** One share for each of the pool's capacities. */
export function availableShares(renewal: Renewal, entries: readonly LedgerEntry[], now: number): Share[] {
  const kept = keptRates(renewal.previous, renewal.request, now);
  return allot(renewal.capacities, renewal.applicant, unexpiredEntries(entries, now)).map(({ fair, free }, unit) => ({
    fair,
    rate: roundDown(Math.min(fair, Math.max(free, kept[unit] ?? 0))),
  }));
}

/** A rate counts as met from this share of it, which allows for rounding. */
export const NEARLY_ALL = 0.99;

/** A want has settled once it has fallen by less than this factor since the last renewal. */
const SETTLED = 1.2;

/** How often a worker's share of the guard can change. */
function changesEveryMs({ rate, condition, periodMs = 0 }: Guard): number {
  if (rate === undefined) return 0;
  return condition === "silent" ? Infinity : periodMs;
}

/** `entries` must be unexpired. */
function planTimes(renewal: Renewal, guard: GuardShare | undefined, entries: readonly LedgerEntry[]): LeaseTimes {
  const { request, applicant, capacities, budget, intervalMs } = renewal;
  const { priority, demands } = applicant;
  const [capacity = 0, want = 0] = [capacities[0], demands[0]?.want];
  const guards = budget?.guards ?? [];
  const lastWant = entries.find(({ holder }) => holder === applicant.holder)?.reservations[0]?.holdings[0]?.want ?? 0;
  // Just after a backlog, a worker still seems to want more than it will. A long lease would keep that from others.
  const isSettled = request.isCaughtUp && lastWant <= SETTLED * want;
  const isGuarded = guard && (guard.rate < NEARLY_ALL * want || !(isSettled || guards.every(({ hasRoom }) => hasRoom)));
  const rivals = entries.filter(({ group }) => group !== applicant.group);
  const standing = {
    capacity: capacity < MAX_RATE ? capacity : Infinity,
    entries,
    priority,
    topPriority: Math.max(
      budget?.topPriority ?? priority,
      maxBy(rivals, (entry) => entry.priority),
    ),
    isMet: isSettled && (allot(capacities, applicant, entries)[0]?.fair ?? 0) >= NEARLY_ALL * want,
    guardPeriodMs: isGuarded ? minBy(guards, changesEveryMs) : undefined,
  };
  return leaseTimes(request, standing, intervalMs);
}

/** Undefined if the write met a conflict. */
export async function reserve(service: Service, renewal: Renewal): Promise<Reserved | undefined> {
  const { request, capacities, budget } = renewal;
  const before = await readLedger(service.table, request.pool.id);
  const at = service.now();
  const unexpired = unexpiredEntries(before.entries, at);
  const guard = findGuardShare(budget?.guards ?? [], request, renewal.applicant, unexpired);
  const times = planTimes(renewal, guard, unexpired);
  const until = Math.ceil(at + times.lengthMs);
  const applicant = request.pool.budget
    ? limitSpare(renewal.applicant, capacities[0] ?? 0, times.lengthMs, before.entries, at)
    : renewal.applicant;
  const { holder, group, priority, reads, demands, shards } = applicant;
  const shares = availableShares({ ...renewal, applicant }, before.entries, at);
  const holdings = demands.map((demand, unit) => ({ ...demand, rate: shares[unit]?.rate ?? 0 }));

  const older = unexpired.flatMap((entry) => (entry.holder === holder ? entry.reservations : []));
  const entry = { holder, group, priority, reads, reservations: addReservation({ until, holdings, shards }, older) };
  const ledger = await postEntry(service.table, before, entry, at);
  return ledger && { ledger, shares, guard, times, at, until };
}
