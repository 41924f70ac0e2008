// A budget's timeline, and the watcher's part in keeping it.
import { isDeepStrictEqual } from "node:util";
import type { BudgetSettings, BudgetTimeline } from "../../contract/budget.ts";
import type { TimelineQuery } from "../../contract/queries.ts";
import { flattenFields } from "../../fields.ts";
import { addBudgetPoint, readBudgetPoints } from "../../store/budget-timeline.ts";
import { changeBudgetState } from "../../store/budgets.ts";
import { budgetChangesPartition } from "../../store/layout.ts";
import { MAX_CHANGES, readChanges, type TimeRange, writeChanges } from "../../store/timeline.ts";
import { MINUTE_MS } from "../../time.ts";
import { budgetPoint, coarsenBudget } from "../../timeline/budget-points.ts";
import { chooseStep, periodStart } from "../../timeline/points.ts";
import { compareValues, type FieldValues, withoutRepeatedChanges } from "../../timeline/policy-changes.ts";
import { resolveRange } from "../../timeline/range.ts";
import type { Service } from "../service.ts";
import { deployedBudget, loadBudget, noSuchBudget } from "./load.ts";
import { describeBudget } from "./status.ts";

/** Named in full, since they also appear among the changes of the budget's groups. */
const budgetValues = (name: string, settings: BudgetSettings = {}): FieldValues =>
  Object.fromEntries(flattenFields(settings, `budgets.${name}.`).filter(([, value]) => value !== undefined));

/** The change has been made by now, so a failure to put it on the timeline must not fail the request. */
export async function noteBudgetChanges(
  { table, now, log }: Service,
  budget: string,
  before: BudgetSettings | undefined,
  after: BudgetSettings | undefined,
): Promise<void> {
  const changes = compareValues(budgetValues(budget, before), budgetValues(budget, after), {
    at: now(),
    source: "api",
  });
  await writeChanges(table, budgetChangesPartition(budget), changes).catch((error) =>
    log({ level: "warn", message: "A budget's change is not on the timeline", budget, changes, cause: String(error) }),
  );
}

export const readBudgetChanges = async ({ table, now }: Service, name: string, range: TimeRange) =>
  withoutRepeatedChanges(
    await readChanges(table, budgetChangesPartition(name), { ...range, limit: MAX_CHANGES }, now()),
  );

/** Stores the minute that has just ended, and any change that a deploy has made. */
export async function recordBudget(service: Service, name: string): Promise<void> {
  const { table } = service;
  const budget = await loadBudget(service, name);
  if (!budget) return;
  const status = await describeBudget(service, name, budget);
  const at = periodStart(status.judgedAt, MINUTE_MS);
  await addBudgetPoint(table, name, budgetPoint(status, budget.state.guards, at - MINUTE_MS, at));

  const deployed = budgetValues(name, deployedBudget(service, name));
  if (isDeepStrictEqual(deployed, budget.state.deployed)) return;
  const changes = compareValues(budget.state.deployed ?? deployed, deployed, {
    at: status.judgedAt,
    source: "deployment",
  });
  await writeChanges(table, budgetChangesPartition(name), changes);
  await changeBudgetState(table, name, (state) => ({ ...state, deployed }));
}

export async function getBudgetTimeline(service: Service, name: string, query: TimelineQuery): Promise<BudgetTimeline> {
  const budget = await loadBudget(service, name);
  if (!budget) throw noSuchBudget(name);
  const status = await describeBudget(service, name, budget);
  const now = status.judgedAt;
  const range = resolveRange(query, now);
  const [stored, changes] = await Promise.all([
    readBudgetPoints(service.table, name, range, now),
    readBudgetChanges(service, name, range),
  ]);
  const isLive = Math.max(range.from - 1, stored.at(-1)?.at ?? 0) < now && now <= range.to;
  const live = isLive ? [budgetPoint(status, budget.state.guards, periodStart(now, MINUTE_MS), now)] : [];
  const stepMs = chooseStep(stored, query.points - live.length);
  return { ...range, stepMs, series: [...coarsenBudget(stored, stepMs), ...live], changes };
}
