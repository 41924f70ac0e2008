// Which shards can be read, and how many are each worker's. Every worker works this out from the same table.
import type { KinesisShard } from "../../shared/kinesis/shards.ts";
import { groupBy } from "../../shared/lists.ts";
import type { Roster } from "./checkpoints.ts";

/** Those that are not finished, and have no parent left to drain. */
export function readyShards(listed: KinesisShard[], { shards }: Roster): KinesisShard[] {
  const unfinished = new Set(listed.map(({ id }) => id).filter((id) => !shards.get(id)?.isFinished));
  return listed.filter(({ id, parents }) => unfinished.has(id) && !parents.some((parent) => unfinished.has(parent)));
}

/** An even part. Those who hold the most keep the odd ones, so that no shard moves without need. */
export function quotaOf(worker: string, ready: KinesisShard[], { shards, workers }: Roster, now: number): number {
  const claims = ready.flatMap(({ id }) => shards.get(id) ?? []).filter(({ expiresAt }) => expiresAt > now);
  const byOwner = groupBy(claims, ({ owner }) => owner);
  const heldBy = (owner: string) => byOwner.get(owner)?.length ?? 0;
  const alive = [...workers].filter(([, expiresAt]) => expiresAt > now).map(([name]) => name);
  const ranked = [...new Set([worker, ...alive])].sort((a, b) => heldBy(b) - heldBy(a) || (a < b ? -1 : 1));
  return Math.floor(ready.length / ranked.length) + Number(ranked.indexOf(worker) < ready.length % ranked.length);
}

/** The ids of each shard's children. */
export function childrenIn(listed: KinesisShard[]): Map<string, string[]> {
  const births = listed.flatMap(({ id, parents }) => parents.map((parent) => ({ id, parent })));
  return new Map([...groupBy(births, ({ parent }) => parent)].map(([parent, of]) => [parent, of.map(({ id }) => id)]));
}

export function descendantsOf(ids: Iterable<string>, children: ReadonlyMap<string, string[]>): Set<string> {
  const found = new Set([...ids].flatMap((id) => children.get(id) ?? []));
  // A set's iterator also visits what is added on the way.
  for (const id of found) for (const child of children.get(id) ?? []) found.add(child);
  return found;
}
