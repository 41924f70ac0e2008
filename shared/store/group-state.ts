// Reads a group with its workers, each put back together from the items that it is spread over.
import type { GroupRef, WorkerRef } from "../contract/values.ts";
import type { LastSeen, Memory } from "../health/observation.ts";
import { joinMinutes } from "../health/past.ts";
import type { Release } from "../health/releases.ts";
import type { Detail, Worker } from "../worker/state.ts";
import { readDepartedWorker } from "./departed.ts";
import { storedMinutes, storedReleases } from "./formats/activity.ts";
import { decodeGroup, type Group, readGroup } from "./groups.ts";
import { decodeItem, type Item, itemKey } from "./item.ts";
import {
  groupKey,
  groupPartition,
  type Key,
  memoryKey,
  minutesKey,
  releasesKey,
  WORKER_PREFIX,
  workerKey,
} from "./layout.ts";
import { decodeMemory } from "./memories.ts";
import { decodeSnapshot, readSnapshot } from "./snapshots.ts";
import { partitionQuery, type Table } from "./table.ts";
import { decodeWatch } from "./watches.ts";
import { decodeWorker, readWorker } from "./workers.ts";

/** A worker with its archived minutes, its releases, and its detail wherever that is stored. */
export interface WholeWorker extends Worker {
  name: string;
  detail: Detail;
  releases?: Release[];
}

export interface GroupState extends Group {
  workers: WholeWorker[];
  memory?: Memory;
  lastSeen?: LastSeen;
  /** As they were read, for the conditions of a compaction. Only the store looks into them. */
  items: Item[];
}

/**
 * All that is stored of a group but its history, in one query. Items that expired before `now` are left out. A status
 * passes 0: until a worker has been compacted, its items are all that is known of its shards.
 */
export async function readGroupState(table: Table, ref: GroupRef, now: number): Promise<GroupState> {
  const all = await table.queryAll(partitionQuery(groupPartition(ref)));
  const items = new Map(all.map((item) => [itemKey(item).sk, item]));
  const find = ({ sk }: Key) => items.get(sk);
  const workers = [...items].flatMap(([sk, item]): WholeWorker | [] => {
    const worker = sk.startsWith(WORKER_PREFIX) && decodeWorker(item, now).worker;
    if (!worker) return [];
    const workerRef = { ...ref, worker: sk.slice(WORKER_PREFIX.length) };
    return {
      ...worker,
      name: workerRef.worker,
      minutes: joinMinutes(decodeItem(storedMinutes, find(minutesKey(workerRef)), now) ?? [], worker.minutes),
      releases: decodeItem(storedReleases, find(releasesKey(workerRef)), now),
      detail: worker.detail ?? decodeSnapshot(workerRef, find, now) ?? { shards: [] },
    };
  });
  const groupItem = find(groupKey(ref));
  const group = decodeGroup(groupItem);
  const memory = decodeMemory(find(memoryKey(ref)), group, now);
  const lastSeen = workers.length === 0 ? decodeWatch(groupItem).watch.lastSeen : undefined;
  return { ...group, workers, memory, lastSeen, items: all };
}

/** The group with only this worker, and without that worker's archived minutes and releases. */
export async function readGroupWithWorker(table: Table, ref: WorkerRef, now: number) {
  const prefetched = await table.prefetch([groupKey(ref), workerKey(ref)]);
  const group = await readGroup(prefetched, ref);
  const worker = (await readWorker(prefetched, ref, now)).worker ?? (await readDepartedWorker(table, ref, group, now));
  const detail = worker?.detail ?? (await readSnapshot(table, ref, worker?.snapshot, now)) ?? { shards: [] };
  return { ...group, workers: worker ? [{ ...worker, name: ref.worker, detail }] : [] };
}
