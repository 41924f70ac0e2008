// Judges reports that were never stored: a log, or a simulated run.
import type { Settings } from "../contract/policy.ts";
import { DEFAULT_WORKER, type Report } from "../contract/report.ts";
import type { Control } from "../control/control.ts";
import type { Grant } from "../control/estimator.ts";
import { withDefaults } from "../control/policy.ts";
import { policyAt } from "../control/windows.ts";
import { type Activity, advanceActivity, NO_ACTIVITY } from "../worker/activity.ts";
import type { Observation, ObservedWorker } from "./observation.ts";
import { downsampleMinutes } from "./past.ts";
import { joinReleases, type Release } from "./releases.ts";

interface ReplayedReport {
  report: Report;
  /** What the report led to. Without any, a group is judged as in observe mode. */
  limits?: Grant;
  worker?: string;
  control?: Control;
}

const NO_GRANT: Grant = { rate: 0, maxRecords: 0, limitedBy: "estimate" };

/** A worker after its latest report. It is put together only for a status, since a log can have millions of reports. */
interface ReplayedWorker {
  activity: Activity;
  releases?: Release[];
  latest: ReplayedReport;
}

const toObserved = ([name, { activity, releases, latest }]: [string, ReplayedWorker]): ObservedWorker => ({
  ...activity,
  name,
  releases,
  control: latest.control,
  granted: latest.limits,
  continuous: latest.report.continuous,
  detail: { shards: latest.report.shards, stages: latest.report.stages },
});

/** Takes each worker's reports in order, and can be asked at any time for all that the group is judged from. */
export function createReplay(settings: Settings = {}) {
  const workers = new Map<string, ReplayedWorker>();
  let firstReportAt: number | undefined;
  let hasLimits = false;

  return {
    add(latest: ReplayedReport): void {
      const { report, limits, worker: name = DEFAULT_WORKER } = latest;
      const now = report.completedAt;
      const last = workers.get(name);
      const before = last?.activity ?? NO_ACTIVITY;
      const lastShards = last?.latest.report.shards ?? [];
      const granted = last?.latest.limits ?? limits ?? NO_GRANT;
      const { activity, released } = advanceActivity(before, report, { lastShards, granted, now });
      if (activity.minutes.length > before.minutes.length) activity.minutes = downsampleMinutes(activity.minutes);
      const releases = released.length > 0 ? joinReleases(last?.releases ?? [], released) : last?.releases;
      workers.set(name, { activity, releases, latest });
      firstReportAt ??= now;
      hasLimits ||= limits !== undefined;
    },
    observe(now: number): Observation {
      const policy = policyAt(withDefaults(hasLimits ? settings : { ...settings, mode: "observe" }), now);
      return { now, policy, firstReportAt, workers: Array.from(workers, toObserved) };
    },
  };
}
