// How a capacity is divided among groups: higher priorities first, equals fairly, and a trickle for the lowest.
import { waterFill } from "../control/water-fill.ts";
import { groupBy } from "../lists.ts";
import { sum, sumBy } from "../numbers.ts";
import type { Demand } from "./demand.ts";

/** This share of a scarce capacity is divided whatever the priorities, so that no group stops altogether. */
export const TRICKLE_SHARE = 0.05;

export interface RankedDemand extends Demand {
  priority: number;
}

/** Max-min fair by want. What is then left over is shared in the same way, up to each ceiling. */
export function divideFairly(capacity: number, demands: Demand[]): number[] {
  const isScarce = sumBy(demands, ({ want }) => want) >= capacity;
  const vessels = demands.map(({ want, ceiling }) =>
    isScarce ? { weight: 1, floor: 0, cap: want } : { weight: 1, floor: want, cap: ceiling },
  );
  return waterFill(capacity, vessels);
}

export function divideByPriority(capacity: number, demands: RankedDemand[]): number[] {
  const levels = [...groupBy([...demands.entries()], ([, { priority }]) => priority)].sort(([a], [b]) => b - a);
  if (levels.length < 2 || sumBy(demands, ({ want }) => want) < capacity) return divideFairly(capacity, demands);
  const shares = divideFairly(TRICKLE_SHARE * capacity, demands);
  for (const [, level] of levels) {
    const vessels = level.map(([index, { want }]) => ({ weight: 1, floor: shares[index] ?? 0, cap: want }));
    const left = capacity - sum(shares) + sumBy(vessels, ({ floor }) => floor);
    for (const [at, share] of waterFill(left, vessels).entries()) shares[level[at]?.[0] ?? 0] = share;
  }
  return shares;
}

export const totalDemand = (demands: Demand[]): Demand => ({
  want: sumBy(demands, ({ want }) => want),
  ceiling: sumBy(demands, ({ ceiling }) => ceiling),
});
