// Frees shares before their leases run out: at a planned exit, and when a group no longer draws on a pool.
import pMap from "p-map";
import type { GroupRef, WorkerRef } from "../../contract/values.ts";
import { policyAt } from "../../control/windows.ts";
import type { Lease } from "../../sharing/lease.ts";
import { readGroup } from "../../store/groups.ts";
import { readAllPages, removeEntry } from "../../store/ledgers.ts";
import type { Table } from "../../store/table.ts";
import { listWorkers, readWorker, writeWorker } from "../../store/workers.ts";
import type { Worker } from "../../worker/state.ts";
import { basePolicy, type Service } from "../service.ts";
import { groupPools, holderId } from "./pools.ts";

const WORKERS_AT_ONCE = 16;

async function readOwnEntries(table: Table, ref: WorkerRef, leases: Lease[]) {
  const ledgers = await Promise.all(leases.map(({ pool }) => readAllPages(table, pool)));
  return ledgers.flatMap(({ pool, entries }) =>
    entries.filter(({ holder }) => holder === holderId(ref)).map((entry) => ({ pool, entry })),
  );
}

/** Stores `change(worker)`, and frees the leases that it no longer has. If that is undefined, nothing is done. */
async function giveUpLeases(service: Service, ref: WorkerRef, change: (worker: Worker) => Worker | undefined) {
  const { table } = service;
  const entries = await table.retryConflicts(async () => {
    const now = service.now();
    const stored = await readWorker(table, ref, now);
    const next = stored.worker && change(stored.worker);
    if (!stored.worker || !next) return [];
    const givenUp = stored.worker.leases.filter((lease) => !next.leases.includes(lease));
    // These are read first, so that a reservation which the worker posts after coming back is not removed.
    const ownEntries = await readOwnEntries(table, ref, givenUp);
    const { outcome } = await writeWorker(table, ref, next, stored, now);
    return outcome === "written" ? ownEntries : undefined;
  });
  // Only now that the leases are gone from the worker's item can no more limits be issued from them.
  await Promise.all(entries.map(({ pool, entry }) => removeEntry(table, pool, entry)));
}

/** A planned exit. The worker's item stays, since its shards still need a reader unless it `isDone`. */
export const leave = (service: Service, ref: WorkerRef, isDone = false): Promise<void> =>
  giveUpLeases(service, ref, (worker) =>
    worker.leftAt && (worker.isDone || !isDone)
      ? undefined
      : { ...worker, leftAt: service.now(), isDone: isDone || undefined, leases: [] },
  );

/** Frees what the group's workers hold, of every pool but those `kept`. */
export async function freeShares(service: Service, ref: GroupRef, kept: readonly string[] = []): Promise<void> {
  const now = service.now();
  const isKept = ({ pool, until }: Lease) => kept.includes(pool) || until <= now;
  const change = (worker: Worker) => ({ ...worker, leases: worker.leases.filter(isKept), settingsUntil: 0 });
  await pMap(
    listWorkers(service.table, ref, now, {}),
    ({ name, worker }) =>
      worker.leases.every(isKept) ? undefined : giveUpLeases(service, { ...ref, worker: name }, change),
    { concurrency: WORKERS_AT_ONCE },
  );
}

/** Frees the group's shares of the pools that its stored policy no longer draws on. */
export async function freeDroppedShares(service: Service, ref: GroupRef): Promise<void> {
  const { settings } = await readGroup(service.table, ref);
  const policy = policyAt(basePolicy(service, ref, settings), service.now());
  const kept = groupPools(service, ref, policy).map(({ id }) => id);
  await freeShares(service, ref, kept);
}

/** For leases that a report finds its worker to have no more use for, as after a change of the deployment. */
export async function freeLeases({ table }: Service, ref: WorkerRef, leases: Lease[]): Promise<void> {
  const entries = await readOwnEntries(table, ref, leases);
  await Promise.all(entries.map(({ pool, entry }) => removeEntry(table, pool, entry)));
}
