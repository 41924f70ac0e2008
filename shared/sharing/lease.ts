// A worker's lease on a pool, and when it is renewed.
//
// Limits are issued from a lease until `renewAt` and are valid until `until`. The claim behind the lease stands in
// the ledger until then, whether or not the worker heard the answer, so a fault can only grant too little. A share
// changes hands within RENEW_MS + MIN_VALIDITY_MS + CLOCK_MARGIN_MS + RETRY_MS, each rounded up to a report.
import { digest } from "../digest.ts";
import type { Demand } from "./claims.ts";

const RENEW_MS = 7500;
/** While a worker waits for others' claims to run out. */
const RETRY_MS = 2500;
const MIN_VALIDITY_MS = 6000;
const VALID_INTERVALS = 3;
/** How far the clocks of API instances may disagree. */
export const CLOCK_MARGIN_MS = 2000;

/** Something that workers share. */
export interface Pool {
  pool: string;
  /** What `limitedBy` says when the lease binds. */
  by: string;
  capacities?: number[];
  /** In place of `capacities`: the named budget, whose rate is read at each renewal. */
  budget?: string;
  isPerShard?: true;
}

/** What a worker asks of one pool. */
export interface Ask extends Pool {
  demands: Demand[];
  shards?: string[];
}

export interface Lease {
  pool: string;
  /** Of the capacities and shards that it was taken on. */
  terms: string;
  rates: number[];
  /** Whether it met the worker's wants at the time. */
  sufficed: boolean;
  renewAt: number;
  until: number;
}

export const termsOf = ({ capacities = [], shards }: Ask): string =>
  shards ? digest(`${capacities}\n${shards.toSorted().join("\n")}`) : String(capacities);

export const leaseEnd = (now: number, intervalMs: number): number =>
  Math.ceil(now + RENEW_MS + Math.max(MIN_VALIDITY_MS, VALID_INTERVALS * intervalMs));

export const renewalTime = (now: number, isWaiting: boolean): number => now + (isWaiting ? RETRY_MS : RENEW_MS);

/** `early` renews a lease past its midlife too, for when the read that a renewal needs is being made anyway. */
export function isDue(lease: Lease | undefined, ask: Ask, now: number, intervalMs: number, early = false): boolean {
  if (!lease || lease.terms !== termsOf(ask)) return true;
  const isOutgrown = lease.sufficed && ask.demands.some(({ want }, unit) => want > 1.2 * (lease.rates[unit] ?? 0));
  return isOutgrown || now >= lease.renewAt - (early ? RENEW_MS / 2 : 0) || lease.until - now < 2 * intervalMs;
}
