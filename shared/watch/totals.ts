// A run's metrics, added up group by group.
import type { Code } from "../contract/findings.ts";
import type { Figures, GroupSummary } from "../contract/status.ts";
import {
  FINDING_METRICS,
  type Metric,
  NEEDED_WORKERS,
  TOTAL_FIGURES,
  UNNAMED_CRITICAL,
  WORKERS,
  WORST_FIGURES,
} from "./metric-names.ts";

export type MetricTotals = Map<Metric, number>;

/** Every finding's metric starts at 0, so that CloudWatch can tell good health from missing data. */
export const newTotals = (): MetricTotals => new Map(FINDING_METRICS.map(({ metric }) => [metric, 0]));

const plus = (a: number, b: number) => a + b;

/** `join` combines the value so far with the new one. */
export function add(totals: MetricTotals, metric: Metric, value: number, join = plus): void {
  totals.set(metric, join(totals.get(metric) ?? 0, value));
}

/** Counts a group in each metric for which it has a finding open, and adds in its figures. */
export function addGroup(totals: MetricTotals, open: readonly Code[], figures: Figures): void {
  for (const { metric, codes } of FINDING_METRICS)
    if (codes.some((code) => open.includes(code))) add(totals, metric, 1);
  for (const [metrics, join] of [
    [WORST_FIGURES, Math.max],
    [TOTAL_FIGURES, plus],
  ] as const) {
    for (const [figure, metric] of Object.entries(metrics)) {
      const value = figures[figure as keyof Figures];
      if (typeof value === "number") add(totals, metric, value, join);
    }
  }
}

export function addUnnamedGroup(fleet: MetricTotals, open: readonly Code[]): void {
  if (UNNAMED_CRITICAL.codes.some((code) => open.includes(code))) add(fleet, UNNAMED_CRITICAL.metric, 1);
}

/** Only for one group's own totals: a fleet's total would be nothing to scale on. */
export function addWorkers(totals: MetricTotals, { activeWorkers, figures: { workersNeeded } }: GroupSummary): void {
  totals.set(WORKERS, activeWorkers);
  if (workersNeeded !== null) totals.set(NEEDED_WORKERS, workersNeeded);
}
