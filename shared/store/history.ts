// A worker's past batches, in chunks. A chunk's key and content follow from the worker's item, so a repeat is harmless.
import type { Batch } from "../contract/history.ts";
import type { WorkerRef } from "../contract/values.ts";
import { type Columns, encode, fromColumns } from "./codec.ts";
import { contentOf, type Item, keyOf, newItem } from "./item.ts";
import { historyKey } from "./layout.ts";
import { inPartition, type Table } from "./table.ts";
import type { Worker } from "./workers.ts";

/** As many as fit in a worker's item of 1 KB. */
export const CHUNK_BATCHES = 15;

export const chunkItem = (ref: WorkerRef, { lineage, archived, batches }: Worker, expiresAt: number): Item =>
  newItem(historyKey(ref, lineage, archived), encode(batches), expiresAt);

/** Batches are numbered from 0. */
export interface Span {
  from: number;
  before: number;
}

function* newestFirst(batches: Batch[], first: number, { from, before }: Span) {
  for (let number = Math.min(before, first + batches.length) - 1; number >= Math.max(from, first); number--) {
    const batch = batches[number - first];
    if (batch) yield { number, batch };
  }
}

/** The worker's batches within `span`, newest first. `expected` is how many the caller is likely to take. */
export async function* batchesOf(
  table: Table,
  ref: WorkerRef,
  worker: Worker,
  span: Span & { expected: number; now: number },
) {
  yield* newestFirst(fromColumns(worker.batches), worker.archived, span);
  const before = Math.min(span.before, worker.archived);
  if (before <= span.from) return;
  const { pk, sk } = historyKey(ref, worker.lineage, before);
  const Limit = Math.ceil(span.expected / CHUNK_BATCHES) + 1;
  for await (const item of table.query({
    ...inPartition(pk, { where: "sk < :sk", sk }),
    ScanIndexForward: false,
    Limit,
  })) {
    const first = Number(keyOf(item).sk);
    yield* newestFirst(fromColumns(contentOf<Columns<Batch>>(item, span.now) ?? {}), first, span);
    if (first <= span.from) return;
  }
}
