// A container gets a new name at each start. A lineage is a worker together with those whose place it took, and rules judge
// lineages, so that trouble looks the same under many names as under one.

import type { Policy } from "../contract/policy.ts";
import type { WorkerStatus } from "../contract/status.ts";
import { maxBy } from "../numbers.ts";
import { MINUTE_MS, SECOND_MS } from "../time.ts";
import { reportsWhileIdle } from "../worker/event-driven.ts";
import { firstReportTime, type Minute, mergeMinutes, startOfMinute } from "./minutes.ts";
import {
  lastReportTime,
  latestBatchMs,
  type Observation,
  type ObservedWorker,
  silenceThresholdMs,
} from "./observation.ts";
import { rejectFirstAgeOutlier } from "./outliers.ts";
import type { Reading } from "./readings.ts";

/** In a rolling deploy, a worker starts up to this long before the one that it replaces has stopped. */
const OVERLAP_MS = 45 * SECOND_MS;
/** A worker with other shards takes the place of one that has stopped only if it starts within this time. */
const RESTART_MS = 5 * MINUTE_MS;
/** A worker that holds its reports is heard from at least this often. */
const HOLD_MS = 30 * SECOND_MS;

export interface Lineage {
  /** Oldest first. All but the last have been replaced. */
  members: ObservedWorker[];
  head: ObservedWorker;
  /** The state of its head. */
  state: WorkerStatus["state"];
}

/** `workers` are all the group's, and `readings` the newest of each shard. */
function judgeStates({ now, policy }: Observation, workers: readonly ObservedWorker[], readings: Iterable<Reading>) {
  const readUntil = new Map<string | undefined, number>();
  for (const { worker, at, isReleased } of readings) {
    if (!isReleased) readUntil.set(worker, Math.max(at, readUntil.get(worker) ?? 0));
  }
  const latestAt = maxBy(workers, lastReportTime);
  const reassignedAt = maxBy(workers, ({ assignedAt = 0 }) => assignedAt);

  return (worker: ObservedWorker): Lineage["state"] => {
    const { name, leftAt, intervalMs, granted, minutes } = worker;
    const lastReportAt = lastReportTime(worker);
    const isOverdue = now - lastReportAt > silenceThresholdMs(policy, worker);
    const hadShards = (minutes.at(-1)?.shardCount ?? worker.detail.shards.length) > 0;
    const turnMs = Math.max(intervalMs, latestBatchMs(worker));
    // Two live workers may name the same shard, so it takes a while to be sure, unless the other has only just begun to.
    const isSucceeded = reassignedAt > lastReportAt;
    const outlivedMs = latestAt - lastReportAt;
    const isOutlived = outlivedMs > Math.max(HOLD_MS, 3 * turnMs);
    const hasStopped = hadShards && isSucceeded ? outlivedMs >= turnMs : (hadShards || isSucceeded) && isOutlived;
    const isLastReader = readUntil.get(name) === lastReportAt;
    if (!isLastReader && outlivedMs > 0 && (leftAt || isOverdue || hasStopped)) return "replaced";
    if (leftAt) return worker.isDone ? "done" : "left";
    if (isOverdue) return reportsWhileIdle(worker) || hasLatelyFailed(worker) ? "silent" : "idle";
    return granted?.rate === 0 && policy.mode === "enforce" ? "paused" : "active";
  };
}

/** A failed batch is retried, so a worker that runs only when there are records should have run again. */
const hasLatelyFailed = ({ minutes }: ObservedWorker): boolean =>
  minutes.slice(-1).some(({ failedBatches, records }) => failedBatches && records === 0);

const startTime = ({ minutes: [first], intervalMs }: ObservedWorker): number =>
  first ? firstReportTime(first, intervalMs) : 0;

/** Of the replaced lineages, the one that this worker goes on from: one with the same shards, or else the latest to stop. */
function findPredecessor(ended: readonly Lineage[], worker: ObservedWorker, policy: Policy): Lineage | undefined {
  const startedAt = startTime(worker);
  // Until a slow clock has been found out, it dates its worker's first reports too early.
  const overlapMs = OVERLAP_MS + Math.max(0, -(worker.clock?.offsetMs ?? 0));
  const assignment = worker.minutes.slice(0, 2).find(({ shardCount }) => shardCount)?.assignment ?? 0;
  const gapMs = ({ head }: Lineage) => startedAt - lastReportTime(head);
  const earlier = ended
    .filter((lineage) => gapMs(lineage) >= -overlapMs && lastReportTime(lineage.head) < lastReportTime(worker))
    .sort((a, b) => Math.abs(gapMs(a)) - Math.abs(gapMs(b)));
  return (
    earlier.find(({ head }) => head.minutes.at(-1)?.assignment === assignment) ??
    earlier.find((lineage) => gapMs(lineage) <= Math.max(RESTART_MS, silenceThresholdMs(policy, lineage.head)))
  );
}

export function formLineages(
  observation: Observation,
  workers: readonly ObservedWorker[],
  readings: Iterable<Reading>,
) {
  const judgeState = judgeStates(observation, workers, readings);
  const lineages: Lineage[] = [];
  let ended: Lineage[] = [];
  for (const worker of workers.toSorted((a, b) => startTime(a) - startTime(b))) {
    const state = judgeState(worker);
    const continued = findPredecessor(ended, worker, observation.policy);
    const lineage = Object.assign(continued ?? { members: [] as ObservedWorker[] }, { head: worker, state });
    lineage.members.push(worker);
    if (continued) ended = ended.filter((other) => other !== continued);
    else lineages.push(lineage);
    if (state === "replaced") ended.push(lineage);
  }
  return lineages;
}

/** A worker that stopped without a word, or left with work in hand that it never finished any of. */
function hasCrashed(worker: ObservedWorker): boolean {
  const { leftAt, minutes } = worker;
  const { records, lagRecords, lagMs } = minutes.at(-1) ?? {};
  const wasIdle = (lagRecords ?? lagMs) === 0;
  return reportsWhileIdle(worker) && (!leftAt || (minutes.length <= 2 && !minutes[0]?.records && !records && !wasIdle));
}

/** The minutes of successive workers, as if they were one worker's. Each start after a crash is marked in them. */
export function joinLineage(members: readonly ObservedWorker[]): Minute[] {
  const joined: Minute[] = [];
  members.forEach(({ minutes }, index) => {
    const before = members[index - 1];
    let restarts = before && hasCrashed(before) ? 1 : 0;
    for (const own of rejectFirstAgeOutlier(joined, minutes)) {
      const last = joined.at(-1);
      if (last && own.at <= last.at) continue;
      const spanMs = Math.min(own.spanMs, own.at - (last?.at ?? -Infinity));
      const isAsStored = restarts === 0 && spanMs === own.spanMs;
      const minute = isAsStored ? own : { ...own, spanMs, restarts: restarts + (own.restarts ?? 0) || undefined };
      restarts = 0;
      if (last && startOfMinute(minute.at) <= last.at) joined[joined.length - 1] = mergeMinutes(last, minute);
      else joined.push(minute);
    }
  });
  return joined;
}
