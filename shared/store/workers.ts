// A worker's own item, the one that each of its reports writes.
import { randomUUID } from "node:crypto";
import type { Batch } from "../contract/history.ts";
import type { Settings } from "../contract/policy.ts";
import type { GroupRef, WorkerRef } from "../contract/values.ts";
import { type Control, NEW_CONTROL } from "../control/control.ts";
import type { Grant } from "../control/estimator.ts";
import { digest } from "../digest.ts";
import type { Minute } from "../health/minutes.ts";
import type { Lease } from "../sharing/lease.ts";
import { DAY_MS } from "../time.ts";
import { type Columns, decode, encode, FORMAT_VERSION, fromColumns, toColumns } from "./codec.ts";
import { type Detail, type PackedDetail, packDetail, type Snapshot, unpackDetail } from "./detail.ts";
import { dataOf, type Item, keyOf, newItem } from "./item.ts";
import { groupPartition, WORKER_PREFIX, workerKey } from "./layout.ts";
import { inPartition, type Table } from "./table.ts";

/** Long enough to look into a worker that died on Friday on the Monday after. */
export const KEPT_AFTER_LAST_REPORT_MS = 4 * DAY_MS;

export interface Worker {
  /** Random. It keys the worker's history, so that a deleted group's history never comes back. */
  lineage: string;
  /** Random. It tells a repeat of one write from an identical write by another request. */
  writeId: string;
  /** When the last report arrived, by the service's clock. */
  seenAt: number;
  /** The latest `completedAt`, of any report and of a batch. */
  reportedAt: number;
  batchAt: number;
  /** When it made a planned exit, if it has not reported since. */
  leftAt?: number;
  intervalMs: number;
  /** Whether a report gave `intervalMs`, as opposed to the policy. */
  ownInterval?: true;
  control: Control;
  /** Its last limits. */
  granted?: Grant;
  /** Records a second that it has lately been reading. */
  usage?: number;
  /** The mean size of its records, if it reports bytes. */
  recordBytes?: number;
  /** A copy of the group's settings, and when it was taken. */
  settings: Settings;
  settingsAt: number;
  /** How many of its batches have moved to history. */
  archived: number;
  leases: Lease[];
  /** The last report's detail: here if it is small, otherwise in a snapshot. */
  detail?: Detail;
  snapshot?: Snapshot;
  /** What has yet to move to its trend and its history, oldest first. */
  minutes: Minute[];
  batches: Columns<Batch>;
}

const randomId = (): string => randomUUID().slice(0, 8);

/** A worker before its first report. */
export const newWorker = (): Worker => ({
  lineage: randomId(),
  writeId: "",
  seenAt: 0,
  reportedAt: 0,
  batchAt: 0,
  intervalMs: 0,
  control: NEW_CONTROL,
  settings: {},
  settingsAt: 0,
  archived: 0,
  leases: [],
  minutes: [],
  batches: {},
});

export const pendingBatches = ({ batches }: Worker): number => batches.completedAt?.length ?? 0;

type Packed = Omit<Worker, "detail" | "minutes"> & { detail?: PackedDetail; minutes: Columns<Minute> };

const encodeWorker = (worker: Worker): Buffer =>
  encode({
    ...worker,
    writeId: randomId(),
    detail: worker.detail && packDetail(worker.detail),
    minutes: toColumns(worker.minutes),
  } satisfies Packed);

function decodeWorker(data: Uint8Array, maxBytes?: number): Worker {
  const packed = decode<Packed>(data, maxBytes);
  return { ...packed, detail: packed.detail && unpackDetail(packed.detail), minutes: fromColumns(packed.minutes) };
}

/** A worker, and the bytes that a write in its place must find stored. An expired item has only the bytes. */
export interface StoredWorker {
  worker?: Worker;
  data?: Uint8Array;
}

export function storedWorkerOf(item: Item | undefined, now: number): StoredWorker {
  const data = dataOf(item, now);
  return { worker: data && decodeWorker(data), data: item?.data?.B };
}

export async function writeWorker(table: Table, ref: WorkerRef, worker: Worker, over: StoredWorker, now: number) {
  const data = encodeWorker(worker);
  const outcome = await table.replace(
    newItem(workerKey(ref), data, now + KEPT_AFTER_LAST_REPORT_MS),
    digest(data),
    over.data && digest(over.data),
  );
  return { outcome, data };
}

// A cursor is the item's data. It needs no signature: a write based on it holds only if it is what is stored.
const CURSOR_PREFIX = `${FORMAT_VERSION}.`;
const MAX_CURSOR_BYTES = 65_536;

export const cursorOf = (data: Uint8Array): string => CURSOR_PREFIX + Buffer.from(data).toString("base64url");

/** Unverified: it may hold anything, or throw. */
export function storedWorkerIn(cursor: string | undefined): StoredWorker {
  if (!cursor?.startsWith(CURSOR_PREFIX)) return {};
  const data = Buffer.from(cursor.slice(CURSOR_PREFIX.length), "base64url");
  return { worker: decodeWorker(data, MAX_CURSOR_BYTES), data };
}

/** A group's workers in order of name, beginning with `from`; or just the one named by `only`. */
export async function* workersOf(
  table: Table,
  ref: GroupRef,
  now: number,
  { from = "", only }: { from?: string; only?: string },
) {
  const range = { where: only ? "sk = :sk" : "sk >= :sk", sk: WORKER_PREFIX + (only ?? from) };
  for await (const item of table.query({ ...inPartition(groupPartition(ref), range), Limit: 100 })) {
    const { sk } = keyOf(item);
    if (!sk.startsWith(WORKER_PREFIX)) return;
    const { worker } = storedWorkerOf(item, now);
    if (worker) yield { name: sk.slice(WORKER_PREFIX.length), worker };
  }
}
