// The second step of a renewal: check the reservation against the ledger as it is after the write. Of two workers that
// reserved the same free share at once, at least one sees the other here, and takes less.
import { roundFigure } from "../../format.ts";
import { keptRates, type Lease, leaseTerms } from "../../sharing/lease.ts";
import { holderRank, totalReads, unexpiredEntries } from "../../sharing/ledger.ts";
import { readAllPages } from "../../store/ledgers.ts";
import type { Service } from "../service.ts";
import { availableShares, NEARLY_ALL, type Renewal, type Reserved } from "./reserve.ts";

async function confirmRates(service: Service, renewal: Renewal, { ledger, shares }: Reserved): Promise<number[]> {
  const rates = shares.map(({ rate }) => rate);
  const kept = keptRates(renewal.previous, renewal.request, service.now());
  // Nobody else can have taken what the worker already held.
  if (rates.every((rate, unit) => rate <= (kept[unit] ?? 0))) return rates;
  const { entries } = ledger.spread ? await readAllPages(service.table, ledger.pool) : ledger;
  const confirmed = availableShares(renewal, entries, service.now());
  return rates.map((rate, unit) => Math.min(rate, confirmed[unit]?.rate ?? 0));
}

export async function confirm(service: Service, renewal: Renewal, reserved: Reserved): Promise<Lease> {
  const { request, applicant } = renewal;
  const { guard, times, ledger, at } = reserved;
  const entries = unexpiredEntries(ledger.entries, at);
  const rates = await confirmRates(service, renewal, reserved);
  const meets = (wanted: number, unit: number) => (rates[unit] ?? 0) >= NEARLY_ALL * wanted;
  const isWaiting = !reserved.shares.every(({ fair }, unit) => meets(fair, unit));
  return {
    pool: request.pool.id,
    terms: leaseTerms(request),
    rates,
    sufficed: request.demands.every(
      ({ want }, unit) => meets(want, unit) && (guard?.rate ?? want) >= NEARLY_ALL * want,
    ),
    guard,
    readsAhead: roundFigure(totalReads(entries.filter(({ priority }) => priority > applicant.priority))) || undefined,
    rank: request.shards ? undefined : holderRank(entries, applicant.holder),
    renewAt: Math.ceil(at + Math.min(times.renewMs, isWaiting ? times.retryMs : Infinity)),
    until: reserved.until,
  };
}
