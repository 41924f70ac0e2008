// A pool's ledger: one attribute per worker, holding its claims, so that workers' writes never conflict.
//
// A small pool has one page, and a write to it returns the whole ledger. Once that page is crowded it is marked
// `spread`, for good, and workers write to pages of their own choosing, so that no item grows large or hot.
import type { Claim, Entry } from "../sharing/claims.ts";
import { HOUR_MS } from "../time.ts";
import { checkFormat, expiry, type Item, keyOf, VERSION } from "./item.ts";
import { ledgerKey, TTL_ATTRIBUTE } from "./layout.ts";
import { inPartition, type Table } from "./table.ts";

const CROWDED_CHARACTERS = 2500;
const SPREAD_PAGES = 32;
const ENTRY_PREFIX = "@";
// An expression holds 4 KB.
const MAX_SWEPT = 40;

export interface StoredEntry extends Entry {
  page: number;
  /** The attribute as it was read, for the condition of the next write. */
  text: string;
}

export interface Ledger {
  pool: string;
  spread: boolean;
  entries: StoredEntry[];
}

type PackedClaim = [until: number, asks: [want: number, ceiling: number, rate: number][], shards?: string[]];

const packEntry = ({ group, claims }: Entry): string =>
  JSON.stringify([
    group,
    ...claims.map(({ until, asks, shards }): PackedClaim => {
      const packed = asks.map(({ want, ceiling, rate }): [number, number, number] => [want, ceiling, rate]);
      return shards ? [until, packed, shards] : [until, packed];
    }),
  ]);

const unpackClaim = ([until, asks, shards]: PackedClaim): Claim => ({
  until,
  asks: asks.map(([want, ceiling, rate]) => ({ want, ceiling, rate })),
  shards,
});

function entriesOf(item: Item): StoredEntry[] {
  checkFormat(item);
  const page = Number(keyOf(item).sk);
  return Object.entries(item).flatMap(([attribute, { S: text }]) => {
    if (!attribute.startsWith(ENTRY_PREFIX) || text === undefined) return [];
    const [group, ...claims]: [string, ...PackedClaim[]] = JSON.parse(text);
    return { holder: attribute.slice(ENTRY_PREFIX.length), group, claims: claims.map(unpackClaim), page, text };
  });
}

export async function readLedger(table: Table, pool: string): Promise<Ledger> {
  const pages = await table.queryAll(inPartition(ledgerKey(pool, 0).pk));
  return { pool, spread: pages.some((page) => page.spread), entries: pages.flatMap(entriesOf) };
}

/** The ledger, given its first page as just read. */
export async function ledgerFrom(table: Table, pool: string, firstPage: Item | undefined): Promise<Ledger> {
  if (firstPage?.spread) return readLedger(table, pool);
  return { pool, spread: false, entries: firstPage ? entriesOf(firstPage) : [] };
}

const pageOf = ({ spread }: Ledger, holder: string): number =>
  spread ? 1 + (Buffer.from(holder, "base64url").readUInt8() % SPREAD_PAGES) : 0;

/** Conditions that each of `entries` is as it was read, and the clause that removes them. */
function removalOf(entries: StoredEntry[]) {
  return {
    names: Object.fromEntries(entries.map(({ holder }, index) => [`#e${index}`, ENTRY_PREFIX + holder])),
    values: Object.fromEntries(entries.map(({ text }, index) => [`:e${index}`, { S: text }])),
    conditions: entries.map((_, index) => `(#e${index} = :e${index} OR attribute_not_exists(#e${index}))`),
    removed: entries.map((_, index) => `#e${index}`),
  };
}

/**
 * Replaces the holder's entry, and sweeps `expired` entries off its page, provided that all are as `ledger` has them.
 * Returns the ledger after the write, or undefined on a conflict. Once spread, only that page of it is up to date.
 */
export async function postEntry(table: Table, ledger: Ledger, entry: Entry, expired: StoredEntry[], now: number) {
  const page = pageOf(ledger, entry.holder);
  const onPage = ledger.entries.filter((stored) => stored.page === page);
  const previous = onPage.find(({ holder }) => holder === entry.holder);
  const sweep = removalOf(expired.filter((stored) => stored.page === page && stored !== previous).slice(0, MAX_SWEPT));
  const spreads = !ledger.spread && onPage.reduce((size, { text }) => size + text.length, 0) > CROWDED_CHARACTERS;
  // The page that says `spread` must outlive all the others.
  const removed = spreads ? [...sweep.removed, "#expiry"] : sweep.removed;
  const until = Math.max(now, ...[entry, ...onPage].flatMap(({ claims }) => claims.map((claim) => claim.until)));
  const item = await table.update(ledgerKey(ledger.pool, page), {
    UpdateExpression: `SET v = :version, #entry = :next, ${spreads ? "spread" : "#expiry"} = :mark${
      removed.length > 0 ? ` REMOVE ${removed.join(", ")}` : ""
    }`,
    ConditionExpression: [
      `(${previous ? "#entry = :previous" : "attribute_not_exists(#entry)"} OR #entry = :next)`,
      "attribute_not_exists(spread)",
      ...sweep.conditions,
    ].join(" AND "),
    ExpressionAttributeNames: { "#entry": ENTRY_PREFIX + entry.holder, "#expiry": TTL_ATTRIBUTE, ...sweep.names },
    ExpressionAttributeValues: {
      ":version": VERSION,
      ":next": { S: packEntry(entry) },
      ":mark": spreads ? { BOOL: true } : expiry(until + 7 * 24 * HOUR_MS),
      ...(previous && { ":previous": { S: previous.text } }),
      ...sweep.values,
    },
  });
  const elsewhere = ledger.entries.filter((stored) => stored.page !== page);
  return item && { pool: ledger.pool, spread: ledger.spread || spreads, entries: [...elsewhere, ...entriesOf(item)] };
}

/** An entry that has changed since it was read stays: its holder is back. */
export async function removeEntry(table: Table, pool: string, entry: StoredEntry): Promise<void> {
  const { names, values, removed } = removalOf([entry]);
  await table.update(ledgerKey(pool, entry.page), {
    UpdateExpression: `REMOVE ${removed}`,
    ConditionExpression: "#e0 = :e0",
    ExpressionAttributeNames: names,
    ExpressionAttributeValues: values,
  });
}
