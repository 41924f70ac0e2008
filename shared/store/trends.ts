// A worker's past minutes, in one item that is rewritten as each minute closes.
import type { WorkerRef } from "../contract/values.ts";
import type { Minute } from "../health/minutes.ts";
import { type Columns, encode, fromColumns, toColumns } from "./codec.ts";
import { contentOf, type Item, newItem } from "./item.ts";
import { trendKey } from "./layout.ts";

export const minutesOf = (item: Item | undefined, now: number): Minute[] =>
  fromColumns(contentOf<Columns<Minute>>(item, now) ?? {});

export const trendItem = (ref: WorkerRef, minutes: Minute[], expiresAt: number): Item =>
  newItem(trendKey(ref), encode(toColumns(minutes)), expiresAt);
