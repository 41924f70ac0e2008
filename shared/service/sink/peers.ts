// Who writes to a sink. The groups on a budget are taken to share one, and any other group has one of its own.

import pMap from "p-map";
import { groupName, splitGroupName } from "../../contract/group-name.ts";
import type { GroupRef, WorkerRef } from "../../contract/values.ts";
import { LONGEST_GAP_MS } from "../../control/hold.ts";
import { unexpiredEntries } from "../../sharing/ledger.ts";
import type { Peer } from "../../sink/survey.ts";
import { readAllPages } from "../../store/ledgers.ts";
import type { Table } from "../../store/table.ts";
import { listWorkers } from "../../store/workers.ts";
import { SECOND_MS } from "../../time.ts";
import type { Worker } from "../../worker/state.ts";
import { budgetPool, holderId } from "../leases/pools.ts";
import { basePolicy, type Service } from "../service.ts";

const HEARD_BATCHES = 5;
const GROUPS_AT_ONCE = 4;

export async function findGroups(
  table: Table,
  own: GroupRef,
  budget: string | undefined,
  now: number,
): Promise<GroupRef[]> {
  const { entries = [] } = budget === undefined ? {} : await readAllPages(table, budgetPool(budget).id);
  const names = new Set([groupName(own), ...unexpiredEntries(entries, now).map(({ group }) => group)]);
  return [...names].map(splitGroupName);
}

function asPeer(service: Service, ref: WorkerRef, worker: Worker, now: number): Peer[] {
  const { sink, leftAt, seenAt, intervalMs, settings } = worker;
  const isRunning = !leftAt && now - seenAt < LONGEST_GAP_MS + HEARD_BATCHES * intervalMs;
  if (!sink || !isRunning) return [];
  const batchMs = Math.max(intervalMs, (SECOND_MS * sink.records) / sink.speed || 0);
  const isHeard = now - seenAt < HEARD_BATCHES * batchMs;
  const { priority } = basePolicy(service, ref, settings);
  return [{ holder: holderId(ref), group: groupName(ref), priority, intervalMs, batchMs, member: sink, isHeard }];
}

/** The caller's own state is newer than what is stored of it. */
export async function findPeers(
  service: Service,
  groups: GroupRef[],
  own: { ref: WorkerRef; worker: Worker; now: number },
) {
  const { now } = own;
  const peers = asPeer(service, own.ref, own.worker, now);
  async function addGroup(group: GroupRef): Promise<void> {
    for await (const { name, worker } of listWorkers(service.table, group, now, {})) {
      const ref = { ...group, worker: name };
      if (holderId(ref) !== holderId(own.ref)) peers.push(...asPeer(service, ref, worker, now));
    }
  }
  await pMap(groups, addGroup, { concurrency: GROUPS_AT_ONCE });
  return peers;
}
