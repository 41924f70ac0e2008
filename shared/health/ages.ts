// How old the oldest unread record is. Each age errs on the low side, because an alarm rests on it.
import { maxBy, minBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import { pointsWith } from "./trends.ts";
import { hiddenUnreadSince, isDone, type ShardView, type View, type WorkerView } from "./view.ts";

const SETTLED_MS = 3 * MINUTE_MS;

/** As of the worker's last report. */
function workerAgeMs({ points, minutes, recent, ageOutlier }: WorkerView): number | undefined {
  const known = pointsWith(points, "lowLagMs");
  const last = known.at(-1);
  if (!last) return undefined;
  if (recent.lagMs !== undefined && minutes.at(-1)?.batches) return ageOutlier ? last.lowLagMs : last.lagMs;
  // An empty read may report any age, and lag ÷ read rate is far off at first, so take the lowest of three minutes.
  const settled = known.findLastIndex(({ from }) => last.at - from >= SETTLED_MS);
  if (settled < 0) return undefined;
  const lowestMs = minBy(known.slice(settled), ({ lowLagMs = 0 }) => lowLagMs);
  return Math.min(lowestMs, last.lagMs ?? Infinity);
}

function workerUnreadSince(worker: WorkerView): number {
  const { state, isPresent, lastReportAt, batchAt, lagMs, recent } = worker;
  const ageMs = workerAgeMs(worker);
  // The shards of a worker that has gone speak for themselves, if it named any.
  if (!isPresent)
    return state === "replaced" || state === "idle" || state === "done" || recent.shardCount ? Infinity : lastReportAt;
  // A paused worker does not read, so its lag may be unknown or out of date.
  const pausedSince = state === "paused" && lagMs !== 0 && batchAt > 0 ? batchAt : Infinity;
  return Math.min(pausedSince, ageMs === undefined ? Infinity : lastReportAt - ageMs);
}

/** Whether a shard needs a reader and has none at work, so that its last reading is all that is known. */
export const isAbandoned = ({ state, reader, isUnread }: ShardView, { isResting }: View): boolean =>
  isUnread || (!state && reader?.state === "left" && !isResting);

/** When an abandoned shard's oldest unread record was written. One that was caught up has aged since its last reading. */
export function abandonedUnreadSince(shard: ShardView): number {
  const { at, lagMs, lagRecords = 0, reader } = shard;
  const ageMs = lagMs ?? (lagRecords > 1 && reader ? workerAgeMs(reader) : 0) ?? 0;
  return Math.min(at - ageMs, hiddenUnreadSince(shard));
}

/** Infinity unless the shard knows better than its worker's totals do. */
function shardUnreadSince(view: View, shard: ShardView): number {
  if (isAbandoned(shard, view)) return abandonedUnreadSince(shard);
  return view.isResting ? Infinity : hiddenUnreadSince(shard);
}

/** When the group's oldest unread record was written. */
export function oldestUnreadTime(view: View): number | undefined {
  const { workers, shards, lastSeen } = view;
  if (workers.length === 0) return lastSeen?.unreadSince;
  if (isDone(workers)) return undefined;
  const since = Math.min(
    minBy(workers, workerUnreadSince),
    minBy(shards, (shard) => shardUnreadSince(view, shard)),
  );
  return since === Infinity ? undefined : since;
}

/** A shard whose oldest unread record is known to be from `since`, give or take a minute. */
export const findShardUnreadSince = (view: View, since: number): ShardView | undefined =>
  view.shards.find((shard) => {
    const reportedSince = shard.lagMs ? shard.at - shard.lagMs : Infinity;
    return Math.min(shardUnreadSince(view, shard), reportedSince) <= since + MINUTE_MS;
  });

/** How far behind the abandoned shards were when last read, plus the time since. Undefined if none was behind. */
export function abandonedLagMs(view: View, abandoned: readonly ShardView[]): number | undefined {
  const behind = abandoned.filter(({ lagMs = 0, lagRecords = 0 }) => lagMs > 0 || lagRecords > 1);
  const lastLagMs = (shard: ShardView) => shard.lagMs ?? shard.reader?.lagMs ?? 0;
  return behind.length > 0 ? maxBy(behind, (shard) => lastLagMs(shard) + view.now - shard.at) : undefined;
}

export const streamRetentionMs = ({ kinesis, policy }: View): number | undefined =>
  kinesis?.retentionMs ?? policy.alarms.retentionMs;
