// Keeps this worker's part of the shards: takes those that are free, and hands on those that are another's due.
import { randomUUID } from "node:crypto";
import pMap from "p-map";
import type { KinesisShard } from "../../shared/kinesis/shards.ts";
import { DAY_MS, MINUTE_MS } from "../../shared/time.ts";
import type { ShardState } from "../source.ts";
import { childrenIn, descendantsOf, quotaOf, readyShards } from "./assignment.ts";
import type { Checkpoints, Roster } from "./checkpoints.ts";
import { Claim } from "./claim.ts";
import { type Position, positionAfter, positionAt } from "./positions.ts";
import { ShardReader, type Surroundings } from "./shard-reader.ts";
import type { Settings } from "./source.ts";

const SHARDS_FRESH_MS = MINUTE_MS;
/** Long enough for the service to see that a shard was finished, and not abandoned. */
const FINISHED_REPORTED_MS = 2 * MINUTE_MS;
/** Within the SDK's 50 sockets, so that no call's deadline runs while it queues. */
const WRITES = { concurrency: 25, stopOnError: false };

export interface CoordinatorOptions extends Surroundings {
  checkpoints: Checkpoints;
  settings: Settings;
  /** The arrival time before which records have passed retention. */
  horizon(): number;
}

export function createCoordinator(around: CoordinatorOptions) {
  const { stream, context, checkpoints, settings, horizon } = around;
  const { clock, emit } = context;
  // A deploy may well start a worker under the name of one that still runs.
  const owner = `${context.worker}/${randomUUID().slice(0, 8)}`;
  // "latest" must not mean later for a shard that is claimed late, as when a worker dies before its first claim.
  const openedAt = clock.now();
  const readers = new Map<string, ShardReader>();
  const finishedAt = new Map<string, number>();
  let listed: KinesisShard[] = [];
  let children = new Map<string, string[]>();
  let listedAt = -Infinity;

  async function refreshList({ shards }: Roster): Promise<void> {
    const lacksChildren = listed.some(({ id }) => shards.get(id)?.isFinished && !children.has(id));
    if (!lacksChildren && clock.now() - listedAt < SHARDS_FRESH_MS) return;
    listed = await stream.listShards();
    children = childrenIn(listed);
    listedAt = clock.now();
  }

  function firstPosition({ id, parents }: KinesisShard, { shards }: Roster): Position {
    const own = settings.startByShard?.[id];
    if (own) return positionAt(own, openedAt, horizon());
    let forebears = parents.flatMap((parent) => shards.get(parent) ?? []);
    if (forebears.length === 0 && parents.length > 0) {
      // Its parents may have come and gone unread, after a shard that the group was reading.
      const ids = new Set(listed.map((shard) => shard.id));
      forebears = [...shards.values()].filter((item) => !ids.has(item.id) && !children.has(item.id));
    }
    return forebears.length > 0 ? positionAfter(forebears) : positionAt(settings.start, openedAt, horizon());
  }

  /** False if another worker was quicker. */
  async function take(shard: KinesisShard, roster: Roster): Promise<boolean> {
    const { id } = shard;
    const seen = roster.shards.get(id);
    const item = {
      ...around.pastAnyGap(id, seen ?? firstPosition(shard, roster)),
      id,
      owner,
      isFinished: false,
      fence: randomUUID(),
      version: (seen?.version ?? 0) + 1,
      expiresAt: clock.now() + settings.claimMs,
    };
    if (!(await checkpoints.claim(item))) return false;
    const start = settings.startByShard?.[id];
    const after = typeof start === "object" && "after" in start ? start.after : undefined;
    readers.set(id, new ShardReader(id, new Claim(item, checkpoints, clock, settings.claimMs), around, after));
    emit({ type: "shard-claimed", shard: id });
    return true;
  }

  async function letGo(reader: ShardReader): Promise<void> {
    const { id, claim } = reader;
    const [wasHeld, isFinished] = [claim.isHeld, reader.isDrained && reader.isDone];
    try {
      const isSaved = await claim.release(isFinished);
      if (isSaved && isFinished) finishedAt.set(id, clock.now());
      const ending = isFinished ? "shard-finished" : "shard-released";
      emit({ type: isSaved && wasHeld ? ending : "shard-lost", shard: id });
    } finally {
      readers.delete(id);
    }
  }

  /** Removes the items of dead workers, and of shards that are long gone from the stream. */
  async function sweep({ shards, workers }: Roster): Promise<void> {
    const ids = new Set(listed.map(({ id }) => id));
    const isGone = (id: string, lastAt: number) => !ids.has(id) && !children.has(id) && lastAt < horizon() - DAY_MS;
    const isRead = listed.every(({ id, isOpen }) => !isOpen || shards.has(id));
    const gone = [...shards.values()].filter(({ id, doneUntil }) => isRead && isGone(id, doneUntil));
    const dead = [...workers].filter(([, expiresAt]) => expiresAt < clock.now() - settings.claimMs);
    await pMap(gone, ({ id }) => checkpoints.removeShard(id), WRITES);
    await pMap(dead, ([name]) => checkpoints.removeWorker(name), WRITES);
  }

  async function balance(): Promise<void> {
    const spent = [...readers.values()].filter((reader) => reader.isDone || !reader.claim.isHeld);
    await pMap(spent, letGo, WRITES);
    const roster = await checkpoints.roster();
    await refreshList(roster);
    const ready = readyShards(listed, roster);
    const readyIds = new Set(ready.map(({ id }) => id));
    const quota = quotaOf(owner, ready, roster, clock.now());

    const staying = [...readers.values()].filter(({ id, isLeaving }) => !isLeaving && readyIds.has(id)).slice(0, quota);
    const kept = new Set(staying);
    for (const reader of readers.values()) reader.isLeaving = !kept.has(reader);
    if ([...readers.values()].some(({ isDone }) => isDone)) around.onDone();

    const isFree = ({ id }: KinesisShard) => !readers.has(id) && (roster.shards.get(id)?.expiresAt ?? 0) <= clock.now();
    const free = ready.filter(isFree);
    // Each worker begins somewhere else, so that few reach for the same shard.
    free.push(...free.splice(0, Math.floor(Math.random() * free.length)));
    for (let wanted = quota - staying.length; wanted > 0 && free.length > 0; ) {
      const taken = await pMap(free.splice(0, wanted), (shard) => take(shard, roster), WRITES);
      wanted -= taken.filter(Boolean).length;
    }
    await sweep(roster);
  }

  return {
    readers,
    balance: () => balance().finally(context.shardsChanged),

    async renew(): Promise<void> {
      const due = [...readers.values()].filter(({ claim }) => claim.needsRenewal);
      const announced = checkpoints.announce(owner, clock.now() + settings.claimMs);
      await Promise.all([announced, pMap(due, ({ claim }) => claim.isHeld && claim.save(), WRITES)]);
    },

    /** With the descendants of each, which the service would otherwise take for shards that nobody reads. */
    shards(): ShardState[] {
      for (const [id, at] of finishedAt) if (clock.now() - at > FINISHED_REPORTED_MS) finishedAt.delete(id);
      const states = new Map<string, ShardState>();
      for (const id of descendantsOf(readers.keys(), children)) states.set(id, { id, state: "waiting" });
      for (const { id, lagMs } of readers.values()) states.set(id, { id, lagMs });
      for (const id of finishedAt.keys()) states.set(id, { id, state: "finished" });
      return [...states.values()];
    },

    async leave(): Promise<void> {
      await Promise.all([checkpoints.removeWorker(owner), pMap([...readers.values()], letGo, WRITES)]);
    },
  };
}
