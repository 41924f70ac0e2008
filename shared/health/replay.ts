// Judges reports that were never stored: a log, or a simulated run.
import type { Settings } from "../contract/policy.ts";
import { DEFAULT_WORKER, isHeartbeat, type Report } from "../contract/report.ts";
import type { Status } from "../contract/status.ts";
import type { Control } from "../control/control.ts";
import type { Grant } from "../control/estimator.ts";
import { withDefaults } from "../control/policy.ts";
import { policyAt } from "../control/windows.ts";
import { KEPT_MINUTES, rollUp } from "./minutes.ts";
import type { ObservedWorker } from "./observation.ts";
import { joinReleases, releasesBetween } from "./releases.ts";
import { statusOf } from "./status.ts";

export interface Entry {
  report: Report;
  /** What the report led to. Without any, a group is judged as in observe mode. */
  limits?: Grant;
  worker?: string;
  control?: Control;
}

const NO_GRANT: Grant = { rate: 0, maxRecords: 0, limitedBy: "" };

/** Takes each worker's reports in order, and can be asked for the status at any time along the way. */
export function createReplay(settings: Settings = {}) {
  const workers = new Map<string, ObservedWorker>();
  let firstReportAt: number | undefined;
  let hasLimits = false;
  return {
    add({ report, limits, worker: name = DEFAULT_WORKER, control }: Entry): void {
      const { completedAt, batchIntervalMs, shards, stages } = report;
      const last = workers.get(name);
      const released = releasesBetween(last?.detail.shards ?? [], shards, completedAt);
      firstReportAt ??= completedAt;
      hasLimits ||= limits !== undefined;
      workers.set(name, {
        name,
        seenAt: completedAt,
        reportedAt: completedAt,
        batchAt: isHeartbeat(report) ? (last?.batchAt ?? 0) : completedAt,
        intervalMs: batchIntervalMs,
        control,
        granted: limits,
        minutes: rollUp(last?.minutes ?? [], report, last?.granted ?? limits ?? NO_GRANT).slice(-KEPT_MINUTES),
        detail: { shards, stages },
        releases: released.length > 0 ? joinReleases(last?.releases ?? [], released) : last?.releases,
      });
    },
    statusAt(now: number): Status {
      const policy = policyAt(withDefaults(hasLimits ? settings : { ...settings, mode: "observe" }), now);
      return statusOf({ now, policy, firstReportAt, workers: [...workers.values()] });
    },
  };
}
