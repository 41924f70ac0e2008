import type { Budget } from "../contract/budget.ts";
import { Problem } from "../contract/problem.ts";
import { groupName } from "../contract/values.ts";
import { groupBy } from "../lists.ts";
import { maxBy, sumBy } from "../numbers.ts";
import { heldRate, unexpiredEntries } from "../sharing/ledger.ts";
import { isCapped } from "../sink/search.ts";
import { removeBudget, writeBudget } from "../store/budgets.ts";
import { listStoredGroups } from "../store/directory.ts";
import { budgetKey } from "../store/layout.ts";
import { readAllPages } from "../store/ledgers.ts";
import { readRound } from "../store/rounds.ts";
import { budgetPool, findBudget } from "./leases/pools.ts";
import type { Service } from "./service.ts";

export async function getBudget(service: Service, name: string): Promise<Budget> {
  const [settings, { round }, ledger] = await Promise.all([
    findBudget(service, name),
    readRound(service.table, budgetKey(name).pk, service.now()),
    readAllPages(service.table, budgetPool(name).id),
  ]);
  if (!settings) throw new Problem(404, `There is no budget "${name}".`);
  const byGroup = groupBy(unexpiredEntries(ledger.entries, service.now()), (entry) => entry.group);
  const groups = [...byGroup].map(([fullName, entries]) => {
    const [stream = "", group = ""] = fullName.split("/");
    const workers = [...groupBy(entries, ({ holder }) => holder).values()];
    const wants = sumBy(workers, (own) => maxBy(own, ({ reservations }) => reservations[0]?.holdings[0]?.want ?? 0));
    const leased = sumBy(workers, (own) => heldRate(own.flatMap(({ reservations }) => reservations)));
    return { stream, group, workers: workers.length, wants, leased };
  });
  groups.sort((a, b) => groupName(a).localeCompare(groupName(b)));
  return {
    name,
    rate: settings.rate,
    learnedRate: isCapped(round.search) ? round.search.learnedRate : undefined,
    leased: sumBy(groups, ({ leased }) => leased),
    groups,
  };
}

export async function setBudget(service: Service, name: string, rate?: number): Promise<Budget> {
  await writeBudget(service.table, name, { rate });
  return getBudget(service, name);
}

/** If the deployment defines the budget too, it goes back to the deployment's rate. */
export async function deleteBudget({ table, deployment }: Service, name: string): Promise<void> {
  if (!deployment.budgets.some((budget) => budget.name === name)) {
    // A group whose budget is gone would be granted nothing.
    for await (const { ref, group } of listStoredGroups(table)) {
      if (group().settings.budget !== name) continue;
      throw new Problem(409, `The policy of ${groupName(ref)} still names this budget.`);
    }
  }
  await removeBudget(table, name);
}
