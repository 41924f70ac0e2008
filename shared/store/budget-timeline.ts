// A budget's timeline: one item for each hour, with a point for each minute.
import type { BudgetPoint } from "../contract/budget.ts";
import { HOUR_MS } from "../time.ts";
import { periodStart } from "../timeline/points.ts";
import { COARSE } from "../timeline/recorder.ts";
import { storedBudgetPoints } from "./formats/budget-timeline.ts";
import { decodeItem } from "./item.ts";
import { budgetTimelinePartition } from "./layout.ts";
import { partitionQuery, type Table } from "./table.ts";
import { type TimeRange, timeKey } from "./timeline.ts";

const hourKey = (at: number): string => timeKey(periodStart(at, HOUR_MS));

/** A point replaces any other of the same time, so runs of the watcher may overlap. */
export async function addBudgetPoint(table: Table, name: string, point: BudgetPoint): Promise<void> {
  const key = { pk: budgetTimelinePartition(name), sk: hourKey(point.at) };
  const add = (points: BudgetPoint[] = []) => [...points.filter(({ at }) => at !== point.at), point];
  await table.change(key, storedBudgetPoints, add, point.at + COARSE.keptMs);
}

export async function readBudgetPoints(table: Table, name: string, { from, to }: TimeRange, now: number) {
  const points: BudgetPoint[] = [];
  const query = partitionQuery(budgetTimelinePartition(name), { where: "sk >= :sk", sk: hourKey(from) });
  for await (const item of table.query(query)) {
    const hour = decodeItem(storedBudgetPoints, item, now) ?? [];
    points.push(...hour.filter(({ at }) => at >= from && at <= to));
    if (hour.some(({ at }) => at > to)) break;
  }
  return points;
}
