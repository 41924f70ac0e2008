// A worker's own item, the one that each of its reports writes, and the cursor, which is a copy of it.
import pMap from "p-map";
import type { GroupRef, WorkerRef } from "../contract/values.ts";
import { digest } from "../digest.ts";
import type { Pool } from "../sharing/lease.ts";
import { DAY_MS } from "../time.ts";
import type { Worker } from "../worker/state.ts";
import { FORMAT_VERSION } from "./formats/format.ts";
import { storedWorker } from "./formats/worker.ts";
import { decodeItem, type Item, itemKey, newItem } from "./item.ts";
import {
  budgetKey,
  budgetStateKey,
  groupKey,
  groupPartition,
  ledgerKey,
  minutesKey,
  roundKey,
  sinkPartition,
  WORKER_PREFIX,
  workerKey,
} from "./layout.ts";
import { partitionQuery, type Table } from "./table.ts";

/** Long enough to look into a worker that died on Friday on the Monday after. */
export const KEPT_AFTER_LAST_REPORT_MS = 4 * DAY_MS;

export interface StoredWorker {
  /** Missing if the worker has never reported, or its item has expired. */
  worker?: Worker;
  /** The bytes that were read, and the tag for the condition of the next write. An expired item has them too. */
  data?: Uint8Array;
  tag?: string;
}

export const decodeWorker = (item: Item | undefined, now: number): StoredWorker => ({
  worker: decodeItem(storedWorker, item, now),
  data: item?.data?.B,
  tag: item?.tag?.S,
});

/** An item's tag is the digest of its bytes, so that a cursor can supply it. Only `invalidateCursors` sets another. */
export const wasInvalidated = ({ data, tag }: StoredWorker): boolean => data !== undefined && tag !== digest(data);

const INVALIDATIONS_AT_ONCE = 25;

/**
 * Makes every cursor of the group stale, so that each worker's next report reads the table and finds the new policy.
 */
export async function invalidateCursors(table: Table, ref: GroupRef): Promise<void> {
  const workers = partitionQuery(groupPartition(ref), { where: "begins_with(sk, :sk)", sk: WORKER_PREFIX });
  const invalidate = (item: Item) =>
    table.update(itemKey(item), {
      UpdateExpression: "SET tag = :tag",
      ConditionExpression: "attribute_exists(tag)",
      ExpressionAttributeValues: { ":tag": { S: table.newId() } },
    });
  await pMap(table.query({ ...workers, ProjectionExpression: "pk, sk" }), invalidate, {
    concurrency: INVALIDATIONS_AT_ONCE,
  });
}

export const readWorker = async (table: Table, ref: WorkerRef, now: number): Promise<StoredWorker> =>
  decodeWorker(await table.get(workerKey(ref)), now);

/**
 * Fetches in one call all that a report may read: its group, its worker, and what renewing a lease on `pools` needs.
 */
export function prefetchForReport(table: Table, ref: WorkerRef, pools: readonly Pool[]): Promise<Table> {
  const poolKeys = pools.flatMap(({ id, budget }) => [
    ledgerKey(id, 0),
    ...(budget ? [budgetKey(budget), budgetStateKey(budget)] : []),
  ]);
  const budget = pools.find((pool) => pool.budget)?.budget;
  const round = roundKey(sinkPartition(ref, budget));
  return table.prefetch([groupKey(ref), workerKey(ref), minutesKey(ref), round, ...poolKeys]);
}

/** Stores `worker`, on condition that the item is still `previous`. */
export async function writeWorker(table: Table, ref: WorkerRef, worker: Worker, previous: StoredWorker, now: number) {
  const data = storedWorker.encode({ ...worker, writeId: table.newId() });
  const item = newItem(workerKey(ref), data, now + KEPT_AFTER_LAST_REPORT_MS);
  return { outcome: await table.replace(item, digest(data), previous.tag), data };
}

const MAX_CURSOR_BYTES = 65_536;

/** A cursor needs no signature: a write that is based on it succeeds only if it equals what is stored. */
export const encodeCursor = (data: Uint8Array): string =>
  `${FORMAT_VERSION}.${Buffer.from(data).toString("base64url")}`;

/** Throws if the cursor is damaged. One that decodes may still be stale or forged. */
export function decodeCursor(cursor: string): Required<StoredWorker> {
  const data = Buffer.from(cursor.slice(cursor.indexOf(".") + 1), "base64url");
  return { worker: storedWorker.decode(data, MAX_CURSOR_BYTES), data, tag: digest(data) };
}

/** A group's workers in order of name, beginning with `from`; or just the one named by `only`. */
export async function* listWorkers(
  table: Table,
  ref: GroupRef,
  now: number,
  { from = "", only, partition = groupPartition(ref) }: { from?: string; only?: string; partition?: string },
) {
  const range = { where: only ? "sk = :sk" : "sk >= :sk", sk: WORKER_PREFIX + (only ?? from) };
  for await (const item of table.query({ ...partitionQuery(partition, range), Limit: 100 })) {
    const { sk } = itemKey(item);
    if (!sk.startsWith(WORKER_PREFIX)) return;
    const { worker } = decodeWorker(item, now);
    if (worker) yield { name: sk.slice(WORKER_PREFIX.length), worker };
  }
}
