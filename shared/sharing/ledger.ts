// Who holds what of a pool. Group caps, named budgets and Kinesis quotas are all pools, each with one ledger.
import { groupBy } from "../lists.ts";
import { maxBy, sumBy } from "../numbers.ts";
import type { Demand } from "./demand.ts";

/** How far the clocks of API instances may disagree. */
const CLOCK_MARGIN_MS = 2000;

/** What a worker wants of one of a pool's capacities, and the rate that it holds. */
export interface Holding extends Demand {
  rate: number;
}

/** Until `until`, the worker may have limits that allow the rate of each holding. */
export interface Reservation {
  until: number;
  /** One for each of the pool's capacities. */
  holdings: Holding[];
  /** In a pool whose capacities are per shard: the shards that it is for. The holdings apply to each of them. */
  shards?: string[];
}

export interface LedgerEntry {
  /** A hash of the worker's name. */
  holder: string;
  group: string;
  priority: number;
  /** Records a second that it was reading when it last renewed. One that a guard held back counts its whole limit. */
  reads: number;
  /** Newest first. An older one stays until it expires or the newest covers it. */
  reservations: Reservation[];
}

/** The entries without their expired reservations. An entry that has none left is left out. */
export const unexpiredEntries = (entries: readonly LedgerEntry[], now: number): LedgerEntry[] =>
  entries
    .map((entry) => ({
      ...entry,
      reservations: entry.reservations.filter(({ until }) => until + CLOCK_MARGIN_MS > now),
    }))
    .filter(({ reservations }) => reservations.length > 0);

/** What one worker holds of the pool's capacity number `unit`. Newer limits replace older ones, so it is no sum. */
export const heldRate = (reservations: readonly Reservation[], unit = 0): number =>
  Math.max(
    0,
    maxBy(reservations, ({ holdings }) => holdings[unit]?.rate ?? 0),
  );

/** Records a second that the workers read. While a ledger spreads, one may have two entries. */
export const totalReads = (entries: readonly LedgerEntry[]): number =>
  sumBy([...groupBy(entries, ({ holder }) => holder).values()], (own) => maxBy(own, ({ reads }) => reads));

/** How many other workers come before `holder`, in an order that every worker agrees on. */
export const holderRank = (entries: readonly LedgerEntry[], holder: string): number =>
  new Set(entries.map((entry) => entry.holder).filter((other) => other < holder)).size;

/** Whether `newer` holds all that `older` does, for at least as long. */
function covers(newer: Reservation, older: Reservation): boolean {
  const shards = new Set(newer.shards);
  return (
    newer.until >= older.until &&
    older.holdings.every(({ rate }, unit) => rate <= (newer.holdings[unit]?.rate ?? 0)) &&
    (older.shards ?? []).every((shard) => shards.has(shard))
  );
}

export const addReservation = (newest: Reservation, older: readonly Reservation[]): Reservation[] => [
  newest,
  ...older.filter((each) => !covers(newest, each)),
];
