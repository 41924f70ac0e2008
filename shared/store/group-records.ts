import type { GroupRef, WorkerRef } from "../contract/values.ts";
import { joinMinutes, type Minute } from "../health/minutes.ts";
import type { LastSeen } from "../health/observation.ts";
import type { Release } from "../health/releases.ts";
import { type Detail, detailInSnapshot, readSnapshot } from "./detail.ts";
import { type Group, groupOf } from "./groups.ts";
import { type Item, keyOf } from "./item.ts";
import {
  GROUP_SORT_KEY,
  groupKey,
  groupPartition,
  type Key,
  releasesKey,
  trendKey,
  WORKER_PREFIX,
  workerKey,
} from "./layout.ts";
import { releasesOf } from "./releases.ts";
import { inPartition, type Table } from "./table.ts";
import { minutesOf } from "./trends.ts";
import { watchOf } from "./watches.ts";
import { storedWorkerOf, type Worker } from "./workers.ts";

/** A worker with all its kept minutes, and its detail wherever that is stored. */
export interface WorkerRecord extends Worker {
  name: string;
  minutes: Minute[];
  detail: Detail;
  releases?: Release[];
}

export interface GroupRecord extends Group {
  exists: boolean;
  workers: WorkerRecord[];
  /** What the watcher remembers of a group whose workers' items have all expired. */
  lastSeen?: LastSeen;
}

function recordOf(item: Item | undefined, workers: WorkerRecord[]): GroupRecord {
  const group = groupOf(item);
  // Workers that cannot obey limits observe whatever the policy says, and must be judged so.
  if (workers.length > 0 && workers.every(({ settings }) => settings.mode === "observe"))
    group.settings.mode = "observe";
  return { ...group, exists: item !== undefined, workers };
}

/** All that is stored of a group but its history, in one query. */
export async function readGroupRecord(table: Table, ref: GroupRef, now: number): Promise<GroupRecord> {
  const items = new Map((await table.queryAll(inPartition(groupPartition(ref)))).map((item) => [keyOf(item).sk, item]));
  const find = ({ sk }: Key) => items.get(sk);
  const workers = [...items].flatMap(([sk, item]) => {
    const worker = sk.startsWith(WORKER_PREFIX) && storedWorkerOf(item, now).worker;
    if (!worker) return [];
    const name = sk.slice(WORKER_PREFIX.length);
    const workerRef = { ...ref, worker: name };
    const minutes = joinMinutes(minutesOf(find(trendKey(workerRef)), now), worker.minutes);
    return {
      ...worker,
      name,
      minutes,
      releases: releasesOf(find(releasesKey(workerRef)), now),
      detail: worker.detail ?? detailInSnapshot(workerRef, find, now) ?? { shards: [] },
    };
  });
  const item = items.get(GROUP_SORT_KEY);
  return { ...recordOf(item, workers), lastSeen: workers.length === 0 ? watchOf(item).lastSeen : undefined };
}

/** The same for one worker, without its past minutes. */
export async function readWorkerRecord(table: Table, ref: WorkerRef, now: number): Promise<GroupRecord> {
  const fetch = await table.prefetch([groupKey(ref), workerKey(ref)]);
  const group = await fetch(groupKey(ref));
  const { worker } = storedWorkerOf(await fetch(workerKey(ref)), now);
  const detail = worker?.detail ?? (await readSnapshot(table, ref, worker?.snapshot, now)) ?? { shards: [] };
  return recordOf(group, worker ? [{ ...worker, name: ref.worker, detail }] : []);
}
