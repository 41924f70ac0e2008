// What the watcher emits to CloudWatch, and the alarms on it. The construct builds its alarms from this list.
import type { Symptom } from "../contract/status.ts";

export const NAMESPACE = "Headgate";

/** Of the fleet's metrics, and of those of a group that the deployment names. */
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

/** Each metric counts the groups, unless muted, that have one of `codes` open. Every run emits it, if only as 0. */
export const FINDING_ALARMS: (Alarm & { codes: Symptom[] })[] = [
  { id: "lag", description: "A group is far behind its stream.", metric: count("LaggingGroups"), codes: ["lag-high"] },
  {
    id: "scheduling-delay",
    description: "Batches are queueing inside a consumer.",
    metric: count("DelayedGroups"),
    codes: ["scheduling-delay"],
  },
  {
    id: "silence",
    description: "A group has stopped reporting or reading, or a shard has no reader.",
    metric: count("SilentGroups"),
    codes: ["silent", "stalled", "shard-unread"],
  },
  {
    id: "retention-risk",
    description: "Unread records are past half of their stream's retention.",
    metric: count("RetentionRiskGroups"),
    codes: ["retention-risk"],
  },
  {
    id: "backpressure",
    description: "A group is held back most of the time.",
    metric: count("BackpressuredGroups"),
    codes: ["backpressure"],
  },
  {
    id: "gc-pressure",
    description: "Garbage collection is slowing a consumer.",
    metric: count("GcPressureGroups"),
    codes: ["gc-pressure"],
  },
  {
    id: "checkpoint-slow",
    description: "Checkpoints are slowing a consumer.",
    metric: count("SlowCheckpointGroups"),
    codes: ["checkpoint-slow"],
  },
];

/** Fleet only. 1 for each run that reached the last group: alarm when it is missing. */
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

/** For graphs, by the status figure that each shows. The fleet's is its worst group's. Left out while unknown. */
export const WORST_FIGURES = {
  lagMs: { name: "Lag", unit: "Milliseconds" },
  schedulingDelayMs: { name: "SchedulingDelay", unit: "Milliseconds" },
} satisfies Record<string, Metric>;

/** The same, but summed over the fleet. */
export const TOTAL_FIGURES = {
  readRate: { name: "ReadRate", unit: "Count/Second" },
  arrivalRate: { name: "ArrivalRate", unit: "Count/Second" },
} satisfies Record<string, Metric>;
