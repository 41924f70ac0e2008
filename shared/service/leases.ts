// Takes and gives up leases. A claim is posted before it is relied on and checked against the ledger after,
// so of two workers that reach for the same free share, at least one sees the other.
import { groupName, type WorkerRef } from "../contract/values.ts";
import { digest } from "../digest.ts";
import { allot, type Claim, covers, type Entry, type Request } from "../sharing/claims.ts";
import { type Ask, CLOCK_MARGIN_MS, type Lease, leaseEnd, type Pool, renewalTime, termsOf } from "../sharing/lease.ts";
import { budgetRateOf } from "../store/budgets.ts";
import { budgetKey, type Key, ledgerKey } from "../store/layout.ts";
import { ledgerFrom, postEntry, readLedger, removeEntry } from "../store/ledgers.ts";
import { type Fetch, retryConflicts } from "../store/table.ts";
import type { Worker } from "../store/workers.ts";
import type { Service } from "./service.ts";

/** What a renewal begins by reading. */
export const keysOf = ({ pool, budget }: Pool): Key[] => [ledgerKey(pool, 0), ...(budget ? [budgetKey(budget)] : [])];

export async function budgetRate(service: Service, name: string, fetch: Fetch = (key) => service.table.get(key)) {
  const stored = budgetRateOf(await fetch(budgetKey(name)), service.now());
  return stored ?? service.deployment.budgets.find((budget) => budget.name === name)?.rate;
}

const holderOf = (ref: WorkerRef): string => digest(`${groupName(ref)}/${ref.worker}`);

export const unexpired = (entries: readonly Entry[], now: number): Entry[] =>
  entries
    .map((entry) => ({ ...entry, claims: entry.claims.filter(({ until }) => until + CLOCK_MARGIN_MS > now) }))
    .filter(({ claims }) => claims.length > 0);

// Six digits keep ledgers short. The first rounding takes out the noise by which 60 would be cut to 59.9999.
function roundedDown(value: number): number {
  const [digits = "", exponent] = value.toExponential(11).split("e");
  return Number(`${digits.slice(0, 7)}e${exponent}`);
}

/** What the worker may go on reading whoever else claims it, because it has held it without a gap. */
function ratesKept(previous: Lease | undefined, ask: Ask, now: number): number[] {
  return previous && previous.until > now && (!ask.shards || previous.terms === termsOf(ask)) ? previous.rates : [];
}

async function renew(service: Service, ref: WorkerRef, worker: Worker, ask: Ask, most: number, fetch: Fetch) {
  const { table } = service;
  const { pool, shards } = ask;
  const previous = worker.leases.find((lease) => lease.pool === pool);
  const capacities = ask.capacities ?? [(ask.budget && (await budgetRate(service, ask.budget, fetch))) || 0];
  const demands = ask.demands.map(({ want, ceiling }) => ({
    want: roundedDown(Math.min(want, most)),
    ceiling: roundedDown(Math.min(ceiling, most)),
  }));
  // In a group's own pool the name would only take up room.
  const request: Request = {
    holder: holderOf(ref),
    group: ask.by === "maxRatePerGroup" ? "" : groupName(ref),
    demands,
    shards,
  };
  const within = (entries: Entry[], now: number) => {
    const kept = ratesKept(previous, ask, now);
    return allot(capacities, request, unexpired(entries, now)).map(({ fair, free }, unit) => ({
      fair,
      rate: roundedDown(Math.min(fair, Math.max(free, kept[unit] ?? 0))),
    }));
  };

  let isFirstTry = true;
  return retryConflicts(async () => {
    const firstPage = await (isFirstTry ? fetch(ledgerKey(pool, 0)) : table.get(ledgerKey(pool, 0)));
    isFirstTry = false;
    const ledger = await ledgerFrom(table, pool, firstPage);
    const now = service.now();
    const shares = within(ledger.entries, now);
    const asks = demands.map((demand, unit) => ({ ...demand, rate: shares[unit]?.rate ?? 0 }));
    const claim: Claim = { until: leaseEnd(now, worker.intervalMs), asks, shards };
    const own = unexpired(
      ledger.entries.filter(({ holder }) => holder === request.holder),
      now,
    );
    const claims = withClaim(
      claim,
      own.flatMap((entry) => entry.claims),
    );
    const expired = ledger.entries.filter((entry) => unexpired([entry], now).length === 0);
    const posted = await postEntry(
      table,
      ledger,
      { holder: request.holder, group: request.group, claims },
      expired,
      now,
    );
    if (!posted) return undefined;

    let rates = asks.map(({ rate }) => rate);
    const kept = ratesKept(previous, ask, service.now());
    if (rates.some((rate, unit) => rate > (kept[unit] ?? 0))) {
      const checked = within((posted.spread ? await readLedger(table, pool) : posted).entries, service.now());
      rates = rates.map((rate, unit) => Math.min(rate, checked[unit]?.rate ?? 0));
    }
    const isWaiting = shares.some(({ fair }, unit) => (rates[unit] ?? 0) < 0.99 * fair);
    const sufficed = ask.demands.every(({ want }, unit) => (rates[unit] ?? 0) >= 0.99 * want);
    const lease = {
      pool,
      terms: termsOf(ask),
      rates,
      sufficed,
      renewAt: renewalTime(now, isWaiting),
      until: claim.until,
    };
    return { lease, fair: shares[0]?.fair ?? 0 };
  });
}

const withClaim = (claim: Claim, older: Claim[]): Claim[] => [claim, ...older.filter((each) => !covers(claim, each))];

export async function renewLeases(service: Service, ref: WorkerRef, worker: Worker, asks: Ask[], fetch: Fetch) {
  const leases: Lease[] = [];
  // A worker asks no more of a budget than its group's cap lets it use.
  let most = Infinity;
  for (const ask of asks) {
    const { lease, fair } = await renew(service, ref, worker, ask, ask.isPerShard ? Infinity : most, fetch);
    leases.push(lease);
    most = fair;
  }
  return leases;
}

/** Returns the step that frees the worker's claims, to be taken once no limits can be issued from them any more. */
export async function prepareRelease({ table }: Service, ref: WorkerRef, leases: Lease[]) {
  // Read beforehand: a claim that the worker posts after it has left, on coming back, must stay.
  const ledgers = await Promise.all(leases.map(({ pool }) => readLedger(table, pool)));
  const own = ledgers.flatMap(({ pool, entries }) =>
    entries.filter(({ holder }) => holder === holderOf(ref)).map((entry) => ({ pool, entry })),
  );
  return () => Promise.all(own.map(({ pool, entry }) => removeEntry(table, pool, entry)));
}
