// Changes to a budget, and to which groups rank above others on it.

import { type Budget, type BudgetSettings, budgetSettingsSchema } from "../../contract/budget.ts";
import { groupName } from "../../contract/group-name.ts";
import type { Policy } from "../../contract/policy.ts";
import { Problem, parse } from "../../contract/problem.ts";
import type { GroupRef } from "../../contract/values.ts";
import { applyMergePatch } from "../../merge-patch.ts";
import { changeBudget, changeBudgetState, removeBudget } from "../../store/budgets.ts";
import { listStoredGroups } from "../../store/directory.ts";
import type { Service } from "../service.ts";
import { deployedBudget, effectiveBudget, findBudget } from "./load.ts";
import { getBudget } from "./status.ts";
import { noteBudgetChanges } from "./timeline.ts";

async function storeBudget(service: Service, name: string, change: (stored?: BudgetSettings) => BudgetSettings) {
  let before: BudgetSettings | undefined;
  const after = await changeBudget(service.table, name, (stored) => {
    before = effectiveBudget(service, name, stored);
    return change(stored);
  });
  await noteBudgetChanges(service, name, before, effectiveBudget(service, name, after));
  return getBudget(service, name);
}

export const setBudget = (service: Service, name: string, settings: BudgetSettings): Promise<Budget> =>
  storeBudget(service, name, () => settings);

/** Guards that the patch does not touch go on following the deployment. */
export const patchBudget = (service: Service, name: string, patch: unknown): Promise<Budget> =>
  storeBudget(service, name, (stored) => {
    const current = effectiveBudget(service, name, stored) ?? {};
    const { rate, guards } = parse(budgetSettingsSchema, applyMergePatch(current, patch, budgetSettingsSchema, 3));
    return { rate, guards: Object.hasOwn(Object(patch), "guards") ? guards : stored?.guards };
  });

/** If the deployment defines the budget too, it goes back to what the deployment set. */
export async function deleteBudget(service: Service, name: string): Promise<void> {
  const deployed = deployedBudget(service, name);
  if (!deployed) {
    // A group whose budget is gone would be granted nothing.
    for await (const { ref, group } of listStoredGroups(service.table)) {
      if (group().settings.budget !== name) continue;
      throw new Problem(409, `The policy of ${groupName(ref)} still names this budget.`);
    }
  }
  const before = await findBudget(service, name);
  if (!before) return;
  await removeBudget(service.table, name, { keepsState: deployed !== undefined });
  await noteBudgetChanges(service, name, before, deployed);
}

type Rank = Pick<Policy, "budget" | "priority">;

/** Tells the budgets that the group was and is on of its priority. Without `after`, the group is gone. */
export async function notePriority({ table }: Service, ref: GroupRef, before: Rank, after?: Rank): Promise<void> {
  const ranked = [before, after].flatMap((rank) =>
    rank?.budget !== undefined && rank.priority > 0 ? rank.budget : [],
  );
  for (const budget of new Set(ranked)) {
    await changeBudgetState(table, budget, (state) => {
      const priorities = state.priorities.filter(([group]) => group !== groupName(ref));
      if (after?.budget === budget && after.priority > 0) priorities.push([groupName(ref), after.priority]);
      return { ...state, priorities };
    });
  }
}
