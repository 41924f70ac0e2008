import { encode } from "./codec.ts";
import { contentOf, type Item, newItem } from "./item.ts";
import { budgetKey } from "./layout.ts";
import type { Table } from "./table.ts";

export const budgetRateOf = (item: Item | undefined, now: number): number | undefined =>
  contentOf<{ rate: number }>(item, now)?.rate;

export const writeBudget = (table: Table, name: string, rate: number): Promise<void> =>
  table.putAll([newItem(budgetKey(name), encode({ rate }))]);
