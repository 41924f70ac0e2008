import type { BudgetSettings } from "../contract/budget.ts";
import { storedBudget } from "./formats/budget.ts";
import { decodeItem, newItem } from "./item.ts";
import { budgetKey, roundKey } from "./layout.ts";
import type { Table } from "./table.ts";

export const readBudget = async (table: Table, name: string, now: number): Promise<BudgetSettings | undefined> =>
  decodeItem(storedBudget, await table.get(budgetKey(name)), now);

export const writeBudget = (table: Table, name: string, settings: BudgetSettings): Promise<void> =>
  table.putAll([newItem(budgetKey(name), storedBudget.encode(settings))]);

/** What was learned of its sink goes with it. */
export async function removeBudget(table: Table, name: string): Promise<void> {
  await table.delete(roundKey(budgetKey(name).pk));
  await table.delete(budgetKey(name));
}
