// An observation, with what several rules need worked out once: each shard by its newest reading, and each worker with
// the minutes of those that it replaced.

import { groupBy } from "../lists.ts";
import { maxBy, minBy, sumBy } from "../numbers.ts";
import { SECOND_MS } from "../time.ts";
import { reportsWhileIdle } from "../worker/event-driven.ts";
import { groupPoints } from "./group-points.ts";
import { formLineages, joinLineage, type Lineage } from "./lineages.ts";
import type { Minute } from "./minutes.ts";
import {
  allWorkers,
  lastReportTime,
  type Observation,
  type ObservedWorker,
  scheduledSilenceMs,
  silenceThresholdMs,
} from "./observation.ts";
import { KEPT_MINUTES } from "./past.ts";
import { mergeLatest, type Point, RECENT_MS, withLagSince, workerPoints } from "./points.ts";
import { newestReadings, type Reading, reconcileWithKinesis } from "./readings.ts";
import { stragglerUnreadSince } from "./stragglers.ts";
import { pointsWith } from "./trends.ts";

const STILL_MS = 20 * SECOND_MS;

/** What a rule follows over time: one worker, or the whole group, which has no name. */
export interface Scope {
  name?: string;
  intervalMs: number;
  points: Point[];
}

/** The head of a lineage. Its `minutes` and `points` are the last 30 of the whole lineage. */
export interface WorkerView extends ObservedWorker, Scope, Pick<Lineage, "members" | "state"> {
  name: string;
  /** Active or paused. */
  isPresent: boolean;
  lastReportAt: number;
  /** How long it may go without reporting. */
  silenceMs: number;
  /** Its last few minutes, merged. */
  recent: Minute;
  /** All that is remembered of its lineage: up to a day, coarser before the last 30 minutes. */
  remembered: { minutes: Minute[]; points: Point[] };
  /** Its last known lag, on the shards that no other worker has named since. */
  lagMs?: number;
  lagRecords?: number;
}

export interface ShardView extends Reading {
  /** The worker that it was last named by. Missing if that one has since dropped it, or is forgotten. */
  reader?: WorkerView;
  isUnread: boolean;
}

export interface View extends Observation {
  workers: WorkerView[];
  /** The active and paused workers, furthest behind first. */
  present: WorkerView[];
  shards: ShardView[];
  group: Scope;
  /** The group, and then each worker, whose trouble the group's totals could hide. */
  scopes: Scope[];
  lastReportAt?: number;
  /** No worker is running, and none is due: they run on a schedule or only when records arrive, or are done. */
  isResting: boolean;
  /** False in observe mode, where limits are only advice. */
  isEnforced: boolean;
}

/** When the oldest unread record of a straggler was written. Infinity for other shards, and where the age is reported. */
export function hiddenUnreadSince({ straggler, lagRecords, lagMs, failing, at }: Reading): number {
  if (!straggler || (lagMs !== undefined && !failing)) return Infinity;
  return stragglerUnreadSince(straggler, lagRecords ?? 0, at);
}

/** Whether a shard with records waiting has yielded none for longer than a batch or two explain. It may prove stuck. */
export const isStill = ({ straggler, failing, reader, at }: ShardView): boolean =>
  Boolean(failing || (straggler && reader && at - straggler.movedAt > STILL_MS + reader.intervalMs));

/** `own` are the newest readings that came from the lineage's head. */
function viewLineage({ head, members, state }: Lineage, own: Reading[], { policy }: Observation, startedAt: number) {
  const minutes = members.length > 1 ? joinLineage(members) : head.minutes;
  const batchAt = maxBy(members, (member) => member.batchAt);
  const ownPoints = workerPoints({ ...head, minutes, batchAt }, startedAt);
  const hiddenSince = minBy(own, hiddenUnreadSince);
  const points = hiddenSince < Infinity ? withLagSince(ownPoints, hiddenSince) : ownPoints;
  const { lagMs, lagRecords } = pointsWith(points, "lagMs").at(-1) ?? {};
  const countLag = (shards: readonly { lagRecords?: number }[]) => sumBy(shards, (shard) => shard.lagRecords ?? 0);
  const lostRecords = Math.max(0, countLag(head.detail.shards) - countLag(own));
  return {
    ...head,
    // A continuous job obeys no limit.
    granted: head.continuous ? undefined : head.granted,
    members,
    state,
    isPresent: state === "active" || state === "paused",
    lastReportAt: lastReportTime(head),
    silenceMs: silenceThresholdMs(policy, head),
    batchAt,
    minutes: minutes.slice(-KEPT_MINUTES),
    points: points.slice(-KEPT_MINUTES),
    recent: mergeLatest(minutes, RECENT_MS) as Minute,
    remembered: { minutes, points },
    lagMs,
    lagRecords: lagRecords && Math.max(0, lagRecords - lostRecords),
  };
}

function viewShards({ now, policy }: Observation, readings: Reading[], workers: WorkerView[]): ShardView[] {
  const byName = new Map(workers.toSorted((a, b) => a.lastReportAt - b.lastReportAt).map((each) => [each.name, each]));
  const latest = [...byName.values()].at(-1);
  const longestIntervalMs = maxBy(workers, ({ intervalMs }) => intervalMs);
  return readings.map((reading) => {
    const { id, at, worker, state, failing, records, processingMs, lagRecords, lagMs, straggler, isReleased } = reading;
    const named = worker === undefined ? undefined : byName.get(worker);
    const isOverdue = now - at > (named?.silenceMs ?? scheduledSilenceMs(policy, longestIntervalMs));
    const isUnread = isOverdue && state !== "finished" && reportsWhileIdle(latest);
    const reader = !isReleased && at === named?.lastReportAt ? named : undefined;
    // biome-ignore format: spreading `reading` instead makes every later pass over 10,000 shards several times slower
    return {
      id, at, worker, state, failing, records, processingMs, lagRecords, lagMs, straggler, isReleased,
      reader, isUnread,
    };
  });
}

/** Whether every worker that was not replaced has finished its work. */
export const isDone = (workers: readonly Pick<WorkerView, "state">[]): boolean =>
  workers.some(({ state }) => state === "done") &&
  workers.every(({ state }) => state === "done" || state === "replaced");

export function buildView(observation: Observation): View {
  const { now, policy, firstReportAt = now, lastSeen } = observation;
  const observed = allWorkers(observation);
  const firstKeptAt = minBy(observed, ({ minutes: [first] }) => (first ? first.at - first.spanMs : now));
  const startedAt = Math.min(firstReportAt, firstKeptAt);
  const byShard = newestReadings(observation, observed);
  if (observed.length > 0) reconcileWithKinesis(byShard, observation, startedAt);
  const readings = [...byShard.values()];
  const byReader = groupBy(readings, ({ worker, isReleased }) => (isReleased ? undefined : worker));

  const workers = formLineages(observation, observed, readings).map((lineage) =>
    viewLineage(lineage, byReader.get(lineage.head.name) ?? [], observation, startedAt),
  );
  const present = workers.filter(({ isPresent }) => isPresent).sort((a, b) => (b.lagMs ?? 0) - (a.lagMs ?? 0));
  const resting = workers.filter(
    ({ state, lastReportAt, silenceMs }) => state === "idle" || (state === "left" && now - lastReportAt <= silenceMs),
  );
  const group = {
    intervalMs: maxBy(present.length > 0 ? present : workers, ({ intervalMs }) => intervalMs),
    points: groupPoints(workers, readings.filter(({ state }) => state !== "finished").length),
  };
  const isScheduled = resting.some(({ state }) => state === "left");
  return {
    ...observation,
    workers,
    present,
    shards: viewShards(observation, readings, workers),
    group,
    scopes: present.length > 0 || isScheduled ? [group, ...(workers.length > 1 ? present : [])] : [],
    lastReportAt: workers.length > 0 ? maxBy(workers, ({ lastReportAt }) => lastReportAt) : lastSeen?.at,
    isResting: present.length === 0 && (resting.length > 0 || isDone(workers)),
    isEnforced: policy.mode === "enforce",
  };
}
