import type { Budget } from "../contract/budget.ts";
import { Problem } from "../contract/problem.ts";
import { groupName } from "../contract/values.ts";
import { groupBy } from "../lists.ts";
import { maxBy, sumBy } from "../numbers.ts";
import { heldIn } from "../sharing/claims.ts";
import { writeBudget } from "../store/budgets.ts";
import { groupItems, groupOf, refOf } from "../store/groups.ts";
import { budgetKey } from "../store/layout.ts";
import { readLedger } from "../store/ledgers.ts";
import { budgetRate, unexpired } from "./leases.ts";
import { budgetPool } from "./pools.ts";
import type { Service } from "./service.ts";

export async function getBudget(service: Service, name: string): Promise<Budget> {
  const [rate, ledger] = await Promise.all([
    budgetRate(service, name),
    readLedger(service.table, budgetPool(name).pool),
  ]);
  if (rate === undefined) throw new Problem(404, `There is no budget "${name}".`);
  const byGroup = groupBy(unexpired(ledger.entries, service.now()), (entry) => entry.group);
  const groups = [...byGroup].map(([fullName, entries]) => {
    const [stream = "", group = ""] = fullName.split("/");
    const workers = [...groupBy(entries, ({ holder }) => holder).values()];
    const wants = sumBy(workers, (own) => maxBy(own, ({ claims }) => claims[0]?.asks[0]?.want ?? 0));
    const leased = sumBy(workers, (own) => heldIn(own.flatMap(({ claims }) => claims)));
    return { stream, group, workers: workers.length, wants, leased };
  });
  groups.sort((a, b) => groupName(a).localeCompare(groupName(b)));
  return { name, rate, leased: sumBy(groups, ({ leased }) => leased), groups };
}

export async function setBudget(service: Service, name: string, rate: number): Promise<Budget> {
  await writeBudget(service.table, name, rate);
  return getBudget(service, name);
}

/** One that the deployment defines goes back to the deployment's rate. */
export async function deleteBudget({ table, deployment }: Service, name: string): Promise<void> {
  if (!deployment.budgets.some((budget) => budget.name === name)) {
    // A group whose budget is gone would be granted nothing.
    for await (const item of groupItems(table)) {
      if (groupOf(item).settings.budget !== name) continue;
      throw new Problem(409, `The policy of ${groupName(refOf(item))} still names this budget.`);
    }
  }
  await table.delete(budgetKey(name));
}
