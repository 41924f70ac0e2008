// What health keeps of a worker, and how a report advances it. The service and the replay of a log both use this.
import { isHeartbeat, type Report, type Shard } from "../contract/report.ts";
import type { Grant } from "../control/estimator.ts";
import { type Minute, rollUp } from "../health/minutes.ts";
import { type PendingOutliers, rejectOutliers } from "../health/outliers.ts";
import { areSameShards, type Release, releasesBetween } from "../health/releases.ts";
import { followStragglers, type Straggler } from "../health/stragglers.ts";
import type { WorkerClock } from "./clock.ts";

/** When a worker reported, and what it did. */
export interface Activity extends PendingOutliers {
  /** When its last report arrived, by the service's clock. */
  seenAt: number;
  /** The latest `completedAt` of any of its reports. */
  reportedAt: number;
  /** The latest `completedAt` of a report that was not a heartbeat. */
  batchAt: number;
  /** When it started, or last changed its shards. */
  assignedAt?: number;
  /** When it made a planned exit, if it has not reported since. */
  leftAt?: number;
  /** It left because its work was finished, so nobody need take its place. */
  isDone?: true;
  intervalMs: number;
  /** Oldest first. */
  minutes: Minute[];
  stragglers?: Straggler[];
}

export const NO_ACTIVITY: Activity = { seenAt: 0, reportedAt: 0, batchAt: 0, intervalMs: 0, minutes: [] };

interface Circumstances {
  /** These two are from before the report. */
  lastShards: readonly Shard[];
  granted: Grant;
  /** When it arrived. */
  now: number;
  /** The grant was only advice. */
  isObserved?: boolean;
}

export function advanceActivity(
  last: Activity & { clock?: Pick<WorkerClock, "offsetMs"> },
  sent: Report,
  { lastShards, granted, now, isObserved }: Circumstances,
): { activity: Activity; released: Release[] } {
  const limit = granted.maxRecords;
  const { report, hasCountOutlier, ageOutlier } = rejectOutliers(last, sent, limit);
  const { completedAt: at, shards } = report;
  const keepsShards = areSameShards(lastShards, sent.shards);
  const elapsedMs = Math.max(0, at - last.reportedAt);
  // When a slow clock is found out, its worker's times leap forward by that much.
  const slowByMs = -(last.clock?.offsetMs ?? 0);
  const hasLeapt = slowByMs > 0 && elapsedMs - (now - last.seenAt) > slowByMs / 2 + sent.batchIntervalMs;
  const isAfterGap = hasLeapt || last.leftAt !== undefined;
  const minutes = rollUp(last.minutes, report, { granted, keepsShards, isAfterGap, isObserved });
  const isReassigned = minutes.at(-1)?.assignment !== last.minutes.at(-1)?.assignment;
  const activity = {
    seenAt: now,
    reportedAt: Math.max(last.reportedAt, at),
    batchAt: isHeartbeat(report) ? last.batchAt : at,
    assignedAt: isReassigned ? at : last.assignedAt,
    leftAt: undefined,
    isDone: undefined,
    intervalMs: report.batchIntervalMs,
    minutes,
    stragglers: followStragglers(hasLeapt ? undefined : last.stragglers, report, { limit, elapsedMs }),
    hasCountOutlier,
    ageOutlier,
  };
  return { activity, released: keepsShards ? [] : releasesBetween(lastShards, shards, { ...last, at }) };
}
