// The shards that a worker has stopped reading, in one item that is rewritten when it lets go of more.
import type { WorkerRef } from "../contract/values.ts";
import type { Release } from "../health/releases.ts";
import { type Columns, encode, fromColumns, toColumns } from "./codec.ts";
import { contentOf, type Item, newItem } from "./item.ts";
import { releasesKey } from "./layout.ts";

// An item holds 400 KB.
const MAX_BYTES = 350_000;

export const releasesOf = (item: Item | undefined, now: number): Release[] =>
  fromColumns(contentOf<Columns<Release>>(item, now) ?? {});

/** Thousands of long ids may not fit. Then the oldest are forgotten, so that the report still goes through. */
export function releasesItem(ref: WorkerRef, releases: Release[], expiresAt: number): Item {
  const data = encode(toColumns(releases));
  if (data.length > MAX_BYTES) return releasesItem(ref, releases.slice(releases.length >> 1), expiresAt);
  return newItem(releasesKey(ref), data, expiresAt);
}
