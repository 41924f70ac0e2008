// A worker's lease on a pool, and when it is renewed.
//
// Limits are issued from a lease until `renewAt`, and are valid until `until`. The reservation behind the lease stays
// in the ledger until then, whether or not the worker heard the answer, so a fault can only grant too little.
import type { Limiter } from "../control/limiter.ts";
import { digest } from "../digest.ts";
import type { Demand } from "./demand.ts";

/** The usual time between two renewals. */
export const RENEW_MS = 7500;

/** A lease that was enough is renewed at once if the worker comes to want this multiple of it. */
const OUTGROWN = 1.2;

/** Something that workers share. */
export interface Pool {
  id: string;
  /** What `limitedBy` says when the lease binds. */
  limiter: Limiter;
  capacities?: number[];
  /** In place of `capacities`: the named budget, whose rate is read at each renewal. */
  budget?: string;
  isPerShard?: true;
  /** In observe mode: the id of the pool that this is a copy of. */
  adviceOn?: string;
}

export interface LeaseRequest {
  pool: Pool;
  /** One for each of the pool's capacities. */
  demands: Demand[];
  shards?: string[];
  priority: number;
  /** For its entry in the ledger. */
  reads: number;
  /** The worker has no backlog. */
  isCaughtUp: boolean;
  /** If not, it may only seem caught up because it is waiting for its limit. */
  reportsLag: boolean;
  /** It can hold its reports, so a longer lease saves it requests. */
  canHold: boolean;
  /** What it may read under a guard that has no rate yet. */
  startRate: number;
}

export interface GuardShare {
  name: string;
  rate: number;
  /** The gauges have room and the worker keeps up, so it is not held to this rate. To pass it only ends the lease. */
  isWaived?: true;
}

export interface Lease {
  /** The pool's id. */
  pool: string;
  /** Stands for the capacities and shards that the lease was taken on. If they change, it is renewed. */
  terms: string;
  /** One for each of the pool's capacities. */
  rates: number[];
  /** Whether it gave the worker all that it wanted at the time. */
  sufficed: boolean;
  /** On a budget that has guards: its share of the tightest. */
  guard?: GuardShare;
  /** Records a second that groups of a higher priority read. */
  readsAhead?: number;
  /** The worker's place among the pool's holders. With less than a record a batch each, they take turns in this order. */
  rank?: number;
  renewAt: number;
  until: number;
}

export const findLease = (leases: readonly Lease[], { id }: Pool): Lease | undefined =>
  leases.find(({ pool }) => pool === id);

export const leaseTerms = ({ pool: { capacities = [] }, shards }: LeaseRequest): string =>
  shards ? digest(`${capacities}\n${shards.toSorted().join("\n")}`) : String(capacities);

/** What the worker may go on reading whoever else reserves it, because it has held it without a gap. */
export function keptRates(lease: Lease | undefined, request: LeaseRequest, now: number): number[] {
  const isUnbroken = lease && lease.until > now && (!request.shards || lease.terms === leaseTerms(request));
  return isUnbroken ? lease.rates : [];
}

/** A report that must read the table anyway passes `early`, which makes a lease due from halfway to its renewal. */
export function isRenewalDue(
  lease: Lease | undefined,
  request: LeaseRequest,
  { now, intervalMs, early }: { now: number; intervalMs: number; early: boolean },
): boolean {
  if (!lease || lease.terms !== leaseTerms(request)) return true;
  const share = (unit: number) => Math.min(lease.rates[unit] ?? 0, lease.guard?.rate ?? Infinity);
  const isOutgrown = lease.sufficed && request.demands.some(({ want }, unit) => want > OUTGROWN * share(unit));
  return isOutgrown || now >= lease.renewAt - (early ? RENEW_MS / 2 : 0) || lease.until - now < 2 * intervalMs;
}
