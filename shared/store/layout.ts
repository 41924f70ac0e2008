// Every key in the table. A group's partition holds all that its status is judged from, so one query reads it.

import { groupName } from "../contract/group-name.ts";
import type { GroupRef, WorkerRef } from "../contract/values.ts";

export const PARTITION_KEY = "pk";
export const SORT_KEY = "sk";
export const TTL_ATTRIBUTE = "expiresAt";
/** A sparse index of the groups' own items, which no report writes once its group exists. */
export const DIRECTORY = { index: "directory", attribute: "directory", value: "groups" };

export interface Key {
  pk: string;
  sk: string;
}

export const groupPartition = (ref: GroupRef): string => `group#${groupName(ref)}`;

export const GROUP_SORT_KEY = "group";
export const WORKER_PREFIX = "worker#";

export const groupKey = (ref: GroupRef): Key => ({ pk: groupPartition(ref), sk: GROUP_SORT_KEY });
/** It sorts last, so a query that no longer finds a compacted worker's items does find the memory that it went into. */
export const memoryKey = (ref: GroupRef): Key => ({ pk: groupPartition(ref), sk: "~memory" });
export const workerKey = (ref: WorkerRef): Key => ({ pk: groupPartition(ref), sk: WORKER_PREFIX + ref.worker });
export const minutesKey = (ref: WorkerRef): Key => ({ pk: groupPartition(ref), sk: `trend#${ref.worker}` });
export const releasesKey = (ref: WorkerRef): Key => ({ pk: groupPartition(ref), sk: `releases#${ref.worker}` });
export const snapshotKey = (ref: WorkerRef, part: number): Key => ({
  pk: groupPartition(ref),
  sk: `snapshot#${part}#${ref.worker}`,
});

/** The worker that an item of a group's partition belongs to, if any. */
export const ownerName = ({ sk }: Key): string | undefined =>
  /^(?:worker|trend|releases|snapshot#\d+)#(.*)$/s.exec(sk)?.[1];

/** With the time of the group's first report, so that a deleted group's workers never come back. */
export const departedPartition = (ref: GroupRef, firstReportAt: number): string =>
  `departed#${groupName(ref)}#${firstReportAt}`;

/**
 * `historyId` is the random id in the worker's item. `first` is the number of batches that the worker had reported
 * before this chunk.
 */
export const historyKey = (ref: WorkerRef, historyId: string, first: number): Key => ({
  pk: `history#${groupName(ref)}#${historyId}#${ref.worker}`,
  sk: String(first).padStart(16, "0"),
});

export const recorderKey = (ref: GroupRef): Key => ({ pk: groupPartition(ref), sk: "recorder" });
export const timelinePartition = (
  ref: GroupRef & { firstReportAt: number },
  part: "fine" | "coarse" | "incidents",
): string => `timeline#${groupName(ref)}#${ref.firstReportAt}#${part}`;
export const policyChangesPartition = (ref: GroupRef): string => `changes#${groupName(ref)}`;

export const budgetKey = (name: string): Key => ({ pk: `budget#${name}`, sk: "budget" });
export const budgetStateKey = (name: string): Key => ({ pk: budgetKey(name).pk, sk: "state" });
export const budgetTimelinePartition = (name: string): string => `budget-timeline#${name}`;
export const budgetChangesPartition = (name: string): string => `budget-changes#${name}`;
/** The partition of the budget or else of the group, so that what is learned of a sink is deleted along with that. */
export const sinkPartition = (ref: GroupRef, budget: string | undefined): string =>
  budget === undefined ? groupPartition(ref) : budgetKey(budget).pk;
export const roundKey = (partition: string): Key => ({ pk: partition, sk: "sink" });
export const ledgerKey = (pool: string, page: number): Key => ({ pk: `ledger#${pool}`, sk: String(page) });

export const SUMMARIES_PARTITION = "verdicts";
export const summariesKey = (page: number): Key => ({ pk: SUMMARIES_PARTITION, sk: String(page) });
