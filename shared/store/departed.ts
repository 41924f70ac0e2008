// A compacted worker's item moves to a partition that status does not read. It stays there until it would have expired, for
// the sake of its history, and in case a worker of that name comes back.
import pMap from "p-map";
import type { GroupRef, WorkerRef } from "../contract/values.ts";
import type { Compaction } from "../health/compaction.ts";
import { groupBy } from "../lists.ts";
import type { Worker } from "../worker/state.ts";
import { storedWorker } from "./formats/worker.ts";
import type { Group } from "./groups.ts";
import { type Item, itemKey, newItem } from "./item.ts";
import { departedPartition, memoryKey, ownerName, WORKER_PREFIX } from "./layout.ts";
import { replaceMemory } from "./memories.ts";
import type { Table } from "./table.ts";
import { decodeWorker, KEPT_AFTER_LAST_REPORT_MS, listWorkers } from "./workers.ts";

const MOVES_AT_ONCE = 8;

const departedKey = (ref: WorkerRef, { firstReportAt = 0 }: Group) => ({
  pk: departedPartition(ref, firstReportAt),
  sk: WORKER_PREFIX + ref.worker,
});

/** False if the item has been written since it was read. */
const deleteUnchanged = (table: Table, { tag, asOf, ...item }: Item): Promise<boolean> => {
  const [attribute, value] = tag ? ["tag", tag] : ["asOf", asOf];
  return table.delete(
    itemKey(item),
    value
      ? { ConditionExpression: `${attribute} = :read`, ExpressionAttributeValues: { ":read": value } }
      : { ConditionExpression: "attribute_not_exists(tag) AND attribute_not_exists(asOf)" },
  );
};

/** `items` are all the worker's. If it has reported since they were read, they stay. */
async function moveWorker(table: Table, ref: WorkerRef, group: Group, items: Item[], now: number): Promise<void> {
  const own = items.find((item) => itemKey(item).sk.startsWith(WORKER_PREFIX));
  if (!own) return;
  const { worker } = decodeWorker(own, now);
  if (worker) {
    // Its minutes and stragglers are in the memory now, and its snapshot is about to go.
    const data = storedWorker.encode({
      ...worker,
      minutes: [],
      stragglers: undefined,
      snapshot: undefined,
      leases: [],
    });
    const copy = newItem(departedKey(ref, group), data, worker.seenAt + KEPT_AFTER_LAST_REPORT_MS);
    await table.putUnlessOlder(copy, worker.seenAt);
  }
  if (!(await deleteUnchanged(table, own))) return;
  await Promise.all(items.filter((item) => item !== own).map((item) => deleteUnchanged(table, item)));
}

/**
 * Stores the memory, and only then deletes the workers that went into it. Does nothing if another run got there first.
 */
export async function storeCompaction(
  table: Table,
  ref: GroupRef,
  state: Group & { items: Item[] },
  { memory, departed }: Compaction,
  now: number,
) {
  const previous = state.items.find((item) => itemKey(item).sk === memoryKey(ref).sk);
  if (!(await replaceMemory(table, ref, state, previous, memory))) return;
  const byOwner = groupBy(state.items, (item) => ownerName(itemKey(item)));
  const move = (worker: string) => moveWorker(table, { ...ref, worker }, state, byOwner.get(worker) ?? [], now);
  await pMap(departed, move, { concurrency: MOVES_AT_ONCE });
}

/** For a report that finds no item of its worker. */
export async function readDepartedWorker(
  table: Table,
  ref: WorkerRef,
  group: Group,
  now: number,
): Promise<Worker | undefined> {
  if (group.firstReportAt === undefined) return undefined;
  return decodeWorker(await table.get(departedKey(ref, group)), now).worker;
}

interface NameRange {
  from?: string;
  only?: string;
}

/** DynamoDB sorts keys by their bytes in UTF-8. */
const compareNames = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** A group's workers, departed ones too, in order of name, beginning with `from`; or just the one named by `only`. */
export async function* listAllWorkers(table: Table, ref: GroupRef, group: Group, now: number, range: NameRange) {
  const departed = listWorkers(table, ref, now, {
    ...range,
    partition: departedPartition(ref, group.firstReportAt ?? 0),
  });
  let next: Awaited<ReturnType<typeof departed.next>> | undefined;
  for await (const live of listWorkers(table, ref, now, range)) {
    next ??= await departed.next();
    for (; !next.done && compareNames(next.value.name, live.name) <= 0; next = await departed.next()) {
      if (next.value.name !== live.name) yield next.value;
    }
    yield live;
  }
  if (next && !next.done) yield next.value;
  yield* departed;
}
