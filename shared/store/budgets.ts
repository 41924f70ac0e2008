import type { BudgetSettings } from "../contract/budget.ts";
import { type BudgetState, storedBudget, storedBudgetState } from "./formats/budget.ts";
import { decodeItem } from "./item.ts";
import { budgetKey, budgetStateKey, roundKey } from "./layout.ts";
import type { Table } from "./table.ts";

const NEW_STATE: BudgetState = { guards: [], priorities: [] };

/** What was set through the API. */
export const readBudget = async (table: Table, name: string): Promise<BudgetSettings | undefined> =>
  decodeItem(storedBudget, await table.get(budgetKey(name)), 0);

export const changeBudget = (table: Table, name: string, change: (stored?: BudgetSettings) => BudgetSettings) =>
  table.change(budgetKey(name), storedBudget, change);

export const readBudgetState = async (table: Table, name: string): Promise<BudgetState> =>
  decodeItem(storedBudgetState, await table.get(budgetStateKey(name)), 0) ?? NEW_STATE;

export const changeBudgetState = (table: Table, name: string, change: (stored: BudgetState) => BudgetState) =>
  table.change(budgetStateKey(name), storedBudgetState, (stored = NEW_STATE) => change(stored));

/** What was learned of its sink goes with it. Its state stays if the deployment defines the budget too. */
export async function removeBudget(table: Table, name: string, { keepsState }: { keepsState: boolean }): Promise<void> {
  await table.delete(roundKey(budgetKey(name).pk));
  if (!keepsState) await table.delete(budgetStateKey(name));
  await table.delete(budgetKey(name));
}
