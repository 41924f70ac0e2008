// How a budget's points are made, and joined into longer periods.

import type { Budget, BudgetPoint } from "../contract/budget.ts";
import { groupName } from "../contract/group-name.ts";
import { roundFigure } from "../format.ts";
import type { GuardState } from "../guard/guard.ts";
import { groupBy } from "../lists.ts";
import { maxBy, sumBy } from "../numbers.ts";
import { periodStart } from "./points.ts";

const MAX_GROUPS = 20;

/** The budget as it is now, but with the worst that each gauge read in the minute that began at `minuteAt`. */
export function budgetPoint(budget: Budget, states: readonly GuardState[], minuteAt: number, at: number): BudgetPoint {
  const { rateInForce, limitedBy, reads } = budget;
  const guards = Object.entries(budget.guards).map(([name, { max }]) => {
    const peaks = new Map(states.find((state) => state.name === name)?.peaks);
    return [name, { max, value: peaks.get(minuteAt) ?? null }];
  });
  const groups = budget.groups.toSorted((a, b) => b.wants - a.wants).slice(0, MAX_GROUPS);
  return { at, rateInForce, limitedBy, reads, guards: Object.fromEntries(guards), groups };
}

/** Rates are averaged, and a gauge keeps its peak. Whatever else there is comes from the last point. */
function joinPoints(points: BudgetPoint[]): BudgetPoint {
  const mean = <T>(items: T[], pick: (item: T) => number, count = points.length) =>
    roundFigure(sumBy(items, pick) / count);
  const last = points.at(-1) as BudgetPoint;
  const limited = points.flatMap(({ rateInForce }) => rateInForce ?? []);
  const byGauge = groupBy(
    points.flatMap(({ guards }) => Object.entries(guards)),
    ([name]) => name,
  );
  const guards = [...byGauge].map(([name, all]) => {
    const worst = maxBy(all, ([, { value }]) => value ?? -Infinity);
    return [name, { ...all.at(-1)?.[1], value: worst > -Infinity ? worst : null }];
  });
  const byGroup = groupBy(
    points.flatMap(({ groups }) => groups),
    groupName,
  );
  return {
    ...last,
    rateInForce: limited.length > 0 ? mean(limited, (rate) => rate, limited.length) : null,
    reads: mean(points, ({ reads }) => reads),
    guards: Object.fromEntries(guards),
    groups: [...byGroup.values()].map((own) => ({
      ...(own.at(-1) as BudgetPoint["groups"][number]),
      wants: mean(own, ({ wants }) => wants),
      leased: mean(own, ({ leased }) => leased),
      reads: mean(own, ({ reads }) => reads),
    })),
  };
}

export const coarsenBudget = (points: BudgetPoint[], stepMs: number): BudgetPoint[] =>
  [...groupBy(points, ({ at }) => periodStart(at, stepMs)).values()].map(joinPoints);
