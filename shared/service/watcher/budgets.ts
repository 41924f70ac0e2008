// The watcher's work for budgets: it brings in the gauges that are CloudWatch metrics, and keeps the timelines.
import pMap from "p-map";
import type { GaugeMetric } from "../../contract/deployment.ts";
import { lastHeardAt } from "../../guard/gauge.ts";
import { SECOND_MS } from "../../time.ts";
import { loadBudget } from "../budgets/load.ts";
import { takeReadings } from "../budgets/readings.ts";
import { recordBudget } from "../budgets/timeline.ts";
import type { Service } from "../service.ts";

/** The latest point of each metric, with the start of its period. Undefined for one that has none. */
export type ReadMetrics = (
  metrics: GaugeMetric[],
  now: number,
) => Promise<({ value: number; at: number } | undefined)[]>;

const BUDGETS_AT_ONCE = 4;
const SENDER = "cloudwatch";

async function takePoint(service: Service, name: string, metric: GaugeMetric, point: { value: number; at: number }) {
  const budget = await loadBudget(service, name);
  // The API may have lifted the guard.
  if (!budget?.guards.some((guard) => guard.name === metric.guard)) return;
  const gauge = budget.state.guards.find((guard) => guard.name === metric.guard)?.gauge;
  const halfPeriodMs = (metric.periodSeconds * SECOND_MS) / 2;
  const measuredAt = point.at + halfPeriodMs;
  // A point that has been taken before is no news. If no other comes, the guard falls silent.
  if (gauge && measuredAt < (lastHeardAt(gauge) ?? 0) - gauge.ageMs + halfPeriodMs) return;
  const ageMs = Math.max(0, service.now() - measuredAt);
  await takeReadings(service, name, { [metric.guard]: point.value }, { sender: SENDER, ageMs });
}

/** Returns how many things failed. It never throws, since alarms matter more. */
async function forEachLogged<T>(service: Service, message: string, items: T[], work: (item: T) => Promise<unknown>) {
  let failures = 0;
  const fail = (error: unknown) => {
    failures++;
    service.log({ level: "error", message, cause: String(error) });
  };
  await pMap(items, (item) => work(item).catch(fail), { concurrency: BUDGETS_AT_ONCE });
  return failures;
}

/** One call reads all the metrics. Returns the number of failures. */
export function readGauges(service: Service, readMetrics: ReadMetrics): Promise<number> {
  const all = service.deployment.budgets.flatMap(({ name, metrics = [] }) =>
    metrics.map((metric) => ({ name, metric })),
  );
  const reading =
    all.length > 0
      ? readMetrics(
          all.map(({ metric }) => metric),
          service.now(),
        )
      : undefined;
  return forEachLogged(
    service,
    "A guard's metric was not read",
    [...all.entries()],
    async ([index, { name, metric }]) => {
      const point = (await reading)?.[index];
      if (point) await takePoint(service, name, metric, point);
    },
  );
}

export const recordBudgets = (service: Service, names: Iterable<string>): Promise<number> =>
  forEachLogged(service, "A budget's timeline was not stored", [...names], (name) => recordBudget(service, name));
