// What the watcher emits to CloudWatch, and the alarms on it. The construct builds its alarms from this list.
import { CODES, type Code, FINDINGS } from "../contract/findings.ts";

export const NAMESPACE = "Headgate";

/** The fleet is all the groups of a deployment. A group has its own metrics only if the deployment names it. */
export const fleetDimensions = (deployment: string) => ({ Deployment: deployment });
export const groupDimensions = (deployment: string, { stream, group }: { stream: string; group: string }) => ({
  ...fleetDimensions(deployment),
  Stream: stream,
  Group: group,
});

export interface Metric {
  name: string;
  unit: "Count" | "Count/Second" | "Milliseconds";
}

export interface Alarm {
  /** Also the anchor of its section in docs/runbook.md. */
  id: string;
  description: string;
  /** Runs may be duplicated, so the statistic to use is the maximum. */
  metric: Metric;
}

const count = (name: string): Metric => ({ name, unit: "Count" });

const CRITICAL_CODES = CODES.filter((code) => FINDINGS[code].severity === "critical");

/** The one alarm of a named group. Findings that overlap keep it firing, so an incident pages once. */
export const CRITICAL: Alarm = {
  id: "critical",
  description: "It is far behind, or has stopped reading.",
  metric: count("CriticalGroups"),
};

/** Fleet only. It leaves out the named groups, which page by themselves. */
export const UNNAMED_CRITICAL: Alarm & { codes: Code[] } = {
  id: "critical",
  description: 'A group is far behind, or has stopped reading. "headgate status" says which.',
  metric: count("UnnamedCriticalGroups"),
  codes: CRITICAL_CODES,
};

/** Each counts the unmuted groups that have one of `codes` open. */
export const FINDING_METRICS: { metric: Metric; codes: Code[] }[] = [
  { metric: CRITICAL.metric, codes: CRITICAL_CODES },
  ...Array.from(new Set(CODES.flatMap((code) => FINDINGS[code].metric ?? [])), (name) => ({
    metric: count(name),
    codes: CODES.filter((code) => FINDINGS[code].metric === name),
  })),
];

/** Fleet only. The metric is 1 for each run that reached the last group, and the alarm fires when it is missing. */
export const WATCHER_ABSENT: Alarm = {
  id: "watcher-absent",
  description: "The watcher is not finishing its runs, so no other alarm can fire.",
  metric: count("WatcherRuns"),
};

/** Fleet only. Groups that could not be judged in full, or whose notices could not be sent. */
export const WATCHER_ERRORS: Alarm = {
  id: "watcher-errors",
  description: "The watcher cannot judge some groups, or cannot send their notices.",
  metric: count("WatcherErrors"),
};

/** Fleet only. */
export const GROUPS = count("Groups");

/** Named groups only. What to scale a group to. It is not emitted while it is unknown. */
export const NEEDED_WORKERS = count("WorkersNeeded");

/** Named groups only. The workers that are reporting. */
export const WORKERS = count("Workers");

/** Metrics for graphs, keyed by status figure. The fleet's value is its worst group's. An unknown one is not emitted. */
export const WORST_FIGURES = {
  lagMs: { name: "Lag", unit: "Milliseconds" },
  schedulingDelayMs: { name: "SchedulingDelay", unit: "Milliseconds" },
} satisfies Record<string, Metric>;

/** Like `WORST_FIGURES`, but the fleet's value is the sum over its groups. */
export const TOTAL_FIGURES = {
  readRate: { name: "ReadRate", unit: "Count/Second" },
  arrivalRate: { name: "ArrivalRate", unit: "Count/Second" },
} satisfies Record<string, Metric>;
