// A budget's settings, and what its guards allow now.
import type { BudgetSettings } from "../../contract/budget.ts";
import { Problem } from "../../contract/problem.ts";
import { type Guard, viewGuard } from "../../guard/guard.ts";
import { maxBy } from "../../numbers.ts";
import { readBudget, readBudgetState } from "../../store/budgets.ts";
import type { BudgetState } from "../../store/formats/budget.ts";
import type { Service } from "../service.ts";

export interface LoadedBudget {
  settings: BudgetSettings;
  state: BudgetState;
  guards: Guard[];
  /** The highest priority of any group that names it, or 0. */
  topPriority: number;
}

export function deployedBudget({ deployment }: Service, name: string): BudgetSettings | undefined {
  const deployed = deployment.budgets.find((budget) => budget.name === name);
  return deployed && { rate: deployed.rate, guards: deployed.guards };
}

/** What was set through the API replaces the deployment's rate. It replaces its guards only if it has `guards`. */
export function effectiveBudget(service: Service, name: string, stored: BudgetSettings | undefined) {
  const deployed = deployedBudget(service, name);
  return stored ? { rate: stored.rate, guards: stored.guards ?? deployed?.guards } : deployed;
}

/** Undefined if there is no such budget. */
export const findBudget = async (service: Service, name: string): Promise<BudgetSettings | undefined> =>
  effectiveBudget(service, name, await readBudget(service.table, name));

export const noSuchBudget = (name: string): Problem => new Problem(404, `There is no budget "${name}".`);

/** Undefined if there is no such budget. */
export async function loadBudget(service: Service, name: string): Promise<LoadedBudget | undefined> {
  const [settings, state] = await Promise.all([findBudget(service, name), readBudgetState(service.table, name)]);
  if (!settings) return undefined;
  const guards = Object.entries(settings.guards ?? {}).map(([gauge, { max }]) => {
    const stored = state.guards.find((guard) => guard.name === gauge);
    return viewGuard(gauge, max, stored, service.now());
  });
  const topPriority = Math.max(
    0,
    maxBy(state.priorities, ([, priority]) => priority),
    maxBy(service.deployment.groups, ({ policy }) => (policy?.budget === name ? (policy.priority ?? 0) : 0)),
  );
  return { settings, state, guards, topPriority };
}
