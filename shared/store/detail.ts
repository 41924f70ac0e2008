// A report's per-shard and per-stage figures. Small ones ride in the worker's item; large ones go to a snapshot.
import type { Shard, Stage } from "../contract/report.ts";
import type { WorkerRef } from "../contract/values.ts";
import { digest } from "../digest.ts";
import { sumBy } from "../numbers.ts";
import { type Columns, decode, encode, fromColumns, toColumns } from "./codec.ts";
import { dataOf, type Item, newItem } from "./item.ts";
import { type Key, snapshotKey } from "./layout.ts";
import type { Table } from "./table.ts";

export interface Detail {
  shards: Shard[];
  stages?: Stage[];
}

export interface Snapshot {
  /** The `completedAt` of the report that it was taken from. */
  at: number;
  parts: number;
  /** Of the shards' ids and states. */
  shardsDigest: string;
}

const MAX_INLINE_ROWS = 24;
// An item holds 400 KB.
const PART_BYTES = 350_000;

export const fitsInline = ({ shards, stages = [] }: Detail): boolean =>
  shards.length + sumBy(stages, (stage) => 1 + (stage.subtasks?.length ?? 0)) <= MAX_INLINE_ROWS;

export const shardsDigest = (shards: readonly Shard[]): string =>
  digest(
    shards
      .map(({ id, state = "" }) => `${id}\n${state}`)
      .sort()
      .join("\n"),
  );

export interface PackedDetail {
  shards: Columns<Shard>;
  stages?: Stage[];
}

export const packDetail = ({ shards, stages }: Detail): PackedDetail => ({ shards: toColumns(shards), stages });
export const unpackDetail = ({ shards, stages }: PackedDetail): Detail => ({ shards: fromColumns(shards), stages });

export function snapshotItems(ref: WorkerRef, detail: Detail, at: number, expiresAt: number): Item[] {
  const data = encode(packDetail(detail));
  const parts = Math.ceil(data.length / PART_BYTES);
  const whole = { S: `${parts} ${at} ${data.length}` };
  return Array.from({ length: parts }, (_, part) => ({
    ...newItem(snapshotKey(ref, part), data.subarray(part * PART_BYTES, (part + 1) * PART_BYTES), expiresAt),
    whole,
  }));
}

/** Undefined while the stored parts are of different snapshots, as they are in the middle of a write. */
export function detailInSnapshot(
  ref: WorkerRef,
  find: (key: Key) => Item | undefined,
  now: number,
): Detail | undefined {
  const whole = find(snapshotKey(ref, 0))?.whole?.S;
  if (!whole) return undefined;
  const parts = Array.from({ length: Number.parseInt(whole, 10) }, (_, part) => {
    const item = find(snapshotKey(ref, part));
    return item?.whole?.S === whole ? dataOf(item, now) : undefined;
  });
  return parts.every((part) => part !== undefined) ? unpackDetail(decode(Buffer.concat(parts))) : undefined;
}

export async function readSnapshot(table: Table, ref: WorkerRef, snapshot: Snapshot | undefined, now: number) {
  if (!snapshot) return undefined;
  const keys = Array.from({ length: snapshot.parts }, (_, part) => snapshotKey(ref, part));
  const parts = await Promise.all(keys.map((key) => table.get(key)));
  return detailInSnapshot(ref, ({ sk }) => parts.find((part) => part?.sk?.S === sk), now);
}
