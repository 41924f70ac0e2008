// Keeps a worker's item small, by moving its older batches, its closed minutes and its large detail to other items.
// Every write here is conditional, since one may land long after its request has given up.
import type { WorkerRef } from "../contract/values.ts";
import { digest } from "../digest.ts";
import type { Minute } from "../health/minutes.ts";
import { downsampleMinutes, joinMinutes } from "../health/past.ts";
import { joinReleases, type Release } from "../health/releases.ts";
import { clamp } from "../numbers.ts";
import { DAY_MS, MINUTE_MS } from "../time.ts";
import { type Detail, shardsDigest, type Worker } from "../worker/state.ts";
import { storedMinutes, storedReleases } from "./formats/activity.ts";
import type { StoredType } from "./formats/format.ts";
import { CHUNK_BATCHES, chunkItem } from "./history.ts";
import { decodeItem, MAX_DATA_BYTES, newItem } from "./item.ts";
import { type Key, minutesKey, releasesKey } from "./layout.ts";
import { snapshotItems } from "./snapshots.ts";
import type { Table } from "./table.ts";
import { KEPT_AFTER_LAST_REPORT_MS } from "./workers.ts";

const MAX_HISTORY_MS = 400 * DAY_MS;
/** A live worker's releases may not be written again for months. The watcher deletes these lists with their worker. */
const LISTS_KEPT_MS = 400 * DAY_MS;

/** A worker just after a report, with the parts of that report which its item does not hold. */
export interface Unarchived {
  worker: Worker;
  /** The report's shards and stages, if they are too many for the item. */
  largeDetail?: Detail;
  /** The shards that the report no longer names, or names as finished. */
  released: Release[];
}

export const isChunkDue = ({ batches }: Worker): boolean => batches.length >= CHUNK_BATCHES;

/** Two closed minutes go at a time, which halves the writes. */
const areMinutesDue = ({ minutes }: Worker): boolean => minutes.length > 2;

const isSnapshotDue = ({ reportedAt, snapshot }: Worker): boolean => reportedAt - (snapshot?.at ?? 0) >= MINUTE_MS;

export const isArchiveDue = ({ worker, largeDetail, released }: Unarchived): boolean =>
  isChunkDue(worker) ||
  areMinutesDue(worker) ||
  released.length > 0 ||
  (largeDetail !== undefined && isSnapshotDue(worker));

/** Thousands of long ids may not fit. Then the oldest are forgotten, so that the report still goes through. */
function encodeReleases(releases: Release[]): Buffer {
  const data = storedReleases.encode(releases);
  return data.length > MAX_DATA_BYTES ? encodeReleases(releases.slice(releases.length >> 1)) : data;
}

/** Writes whatever can be moved out, and returns the worker without it. */
export async function archive(
  table: Table,
  ref: WorkerRef,
  { worker, largeDetail, released }: Unarchived,
  { retainedBatches, now }: { retainedBatches: number; now: number },
): Promise<Worker> {
  const expiresAt = now + KEPT_AFTER_LAST_REPORT_MS;

  /** Adds to a stored list, on condition that it is still as it was read. */
  const extend = <Row>(key: Key, type: StoredType<Row[]>, encodeJoined: (stored: Row[]) => Buffer) =>
    table.retryConflicts(async () => {
      const item = await table.get(key);
      const data = encodeJoined(decodeItem(type, item, now) ?? []);
      const outcome = await table.replace(newItem(key, data, now + LISTS_KEPT_MS), digest(data), item?.tag?.S);
      return outcome === "written" || undefined;
    });

  const writes: Promise<unknown>[] = [];
  const rest = { ...worker };
  if (isChunkDue(worker)) {
    const keptMs = clamp(2 * retainedBatches * worker.intervalMs, KEPT_AFTER_LAST_REPORT_MS, MAX_HISTORY_MS);
    writes.push(table.putUnlessOlder(chunkItem(ref, worker, now + keptMs), now));
    rest.archived += worker.batches.length;
    rest.batches = [];
  }
  if (areMinutesDue(worker)) {
    const closed = worker.minutes.slice(0, -1);
    const encodeJoined = (stored: Minute[]) => storedMinutes.encode(downsampleMinutes(joinMinutes(stored, closed)));
    writes.push(extend(minutesKey(ref), storedMinutes, encodeJoined));
    rest.minutes = worker.minutes.slice(-1);
  }
  if (largeDetail && isSnapshotDue(worker)) {
    const parts = snapshotItems(ref, largeDetail, worker.reportedAt, expiresAt);
    writes.push(...parts.map((part) => table.putUnlessOlder(part, worker.reportedAt)));
    rest.snapshot = { at: worker.reportedAt, parts: parts.length, shardsDigest: shardsDigest(largeDetail.shards) };
  }
  if (released.length > 0) {
    writes.push(extend(releasesKey(ref), storedReleases, (stored) => encodeReleases(joinReleases(stored, released))));
  }
  await Promise.all(writes);
  return rest;
}
