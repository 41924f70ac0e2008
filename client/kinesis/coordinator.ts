// Keeps this worker's even share of the shards: it claims free shards, and releases those beyond its share.
import pMap from "p-map";
import { findDescendants } from "../../shared/kinesis/lineage.ts";
import type { KinesisShard } from "../../shared/kinesis/shards.ts";
import { DAY_MS, MINUTE_MS } from "../../shared/time.ts";
import type { ShardState } from "../source.ts";
import { evenShare, readyShards, rosterPauseMs, watchSessions } from "./assignment.ts";
import type { SessionItem } from "./checkpoint-format.ts";
import { type Roster, WRITES } from "./checkpoints.ts";
import { Claim } from "./claim.ts";
import { positionAfter } from "./positions.ts";
import type { Session } from "./session.ts";
import { type ReaderContext, ShardReader } from "./shard-reader.ts";
import { firstCheckpoint, type StartContext } from "./starts.ts";

/** Long enough for the service to see that a shard was finished, and not abandoned. */
const FINISHED_REPORTED_MS = 2 * MINUTE_MS;

export function createCoordinator(session: Session, around: ReaderContext & StartContext) {
  const { view, context, table, options } = around;
  const { clock, emit } = context;
  const { owner } = session;
  const findLive = watchSessions(clock, options.claimMs);
  const readers = new Map<string, ShardReader>();
  const finishedAt = new Map<string, number>();
  let nextBalanceAt = 0;

  /** False if another worker was quicker. */
  async function take(shard: KinesisShard, roster: Roster): Promise<boolean> {
    const [{ id }, { term }] = [shard, session];
    const seen = roster.shards.get(id);
    const { position, safeRate } = seen ?? firstCheckpoint(shard, roster, around);
    // However long a child has waited for its parents, its records are later than theirs.
    const parents = shard.parents.flatMap((parent) => roster.shards.get(parent)?.position ?? []);
    const { doneUntil } = positionAfter([position, ...parents.filter(({ sequenceNumber }) => sequenceNumber)]);
    const item = await table.replace(seen, {
      id,
      owner,
      position: around.skipGap(id, { ...position, doneUntil }),
      safeRate,
      isFinished: false,
    });
    if (!item) return false;
    readers.set(id, new ShardReader(id, new Claim(item, term, { table, session, worker: context }), around));
    finishedAt.delete(id);
    emit({ type: "shard-claimed", shard: id });
    return true;
  }

  /** If the write fails, the reader stays for the next round, so that its checkpoint is not lost. */
  async function release({ id, claim, isFinished }: ShardReader): Promise<void> {
    const isSaved = await claim.release(isFinished);
    readers.delete(id);
    if (isSaved && isFinished) finishedAt.set(id, clock.now());
    if (!isSaved) claim.lose();
    else if (!claim.isLost) emit({ type: isFinished ? "shard-finished" : "shard-released", shard: id });
  }

  /** A new fence on a shard that is still ours means that `headgate checkpoints` has moved it. It is claimed afresh. */
  function noteNewFences({ shards }: Roster): void {
    for (const reader of readers.values()) {
      const item = shards.get(reader.id);
      if (item?.fence === reader.claim.fence) continue;
      if (item?.owner === owner) reader.leave();
      else reader.claim.lose();
    }
  }

  async function claimUpTo(count: number, free: KinesisShard[], roster: Roster): Promise<void> {
    // Each worker begins somewhere else, so that few reach for the same shard.
    free.push(...free.splice(0, Math.floor(context.random() * free.length)));
    for (let wanted = count; wanted > 0 && free.length > 0 && session.term; ) {
      const taken = await pMap(free.splice(0, wanted), (shard) => take(shard, roster), WRITES);
      wanted -= taken.filter(Boolean).length;
    }
  }

  /** Frees the shards that are in this worker's name but have no reader, and removes items that nobody needs. */
  async function sweep({ shards, sessions }: Roster, live: Map<string, SessionItem>): Promise<void> {
    const items = [...shards.values()];
    const orphans = items.filter((item) => item.owner === owner && !readers.has(item.id));
    await pMap(orphans, (item) => table.replace(item, { ...item, owner: undefined }), WRITES);

    const ids = new Set(view.shards.map(({ id }) => id));
    const isGone = (id: string, lastAt: number) =>
      !ids.has(id) && !view.children.has(id) && lastAt < view.horizon - DAY_MS;
    const isRead = view.shards.every(({ id, isOpen }) => !isOpen || shards.has(id));
    const gone = items.filter(({ id, position }) => isRead && isGone(id, position.doneUntil));
    await pMap(gone, ({ id }) => table.removeShard(id), WRITES);

    // A dead session holds its shards' checkpoints until others have claimed them.
    const needed = new Set([owner, ...live.keys(), ...items.map((item) => item.owner)]);
    const dead = [...sessions.values()].filter((each) => !needed.has(each.owner));
    await pMap(dead, (each) => table.removeSession(each.owner, each.expiresAt), WRITES);
  }

  async function balance(): Promise<void> {
    const spent = [...readers.values()].filter((reader) => reader.isDone || !reader.claim.isHeld);
    await pMap(spent, release, WRITES);
    const roster = await table.roster();
    nextBalanceAt = clock.now() + rosterPauseMs(roster);
    const live = findLive(roster);
    live.delete(owner);
    noteNewFences(roster);
    const lacksChildren = view.shards.some(({ id }) => roster.shards.get(id)?.isFinished && !view.children.has(id));
    await view.listShards(lacksChildren ? 0 : options.claimMs);

    const ready = readyShards(view.shards, roster);
    const readyIds = new Set(ready.map(({ id }) => id));
    const share = evenShare({ owner, isStalled: context.isStalled() }, [...live.values()], ready, roster);
    const held = [...readers.values()].filter(({ id, isActive }) => isActive && readyIds.has(id));
    const staying = new Set(held.slice(0, share));
    for (const reader of readers.values()) if (!staying.has(reader)) reader.leave();

    const free = ready.filter(({ id }) => !readers.has(id) && !live.has(roster.shards.get(id)?.owner ?? ""));
    await claimUpTo(share - staying.size, free, roster);
    await sweep(roster, live);
  }

  return {
    readers,
    nextBalanceAt: () => nextBalanceAt,
    balance: () => balance().finally(context.shardsChanged),

    /** The claimed shards and their descendants. Unless those are listed, the service reports them as unread. */
    shards(): ShardState[] {
      for (const [id, at] of finishedAt) if (clock.now() - at > FINISHED_REPORTED_MS) finishedAt.delete(id);
      const held = [...readers.values()].filter(({ claim }) => !claim.isLost);
      const states = new Map<string, ShardState>();
      for (const id of findDescendants(
        held.map(({ id }) => id),
        view.children,
      ))
        states.set(id, { id, state: "waiting" });
      for (const { id, lagMs } of held) states.set(id, { id, lagMs });
      for (const id of finishedAt.keys()) states.set(id, { id, state: "finished" });
      return [...states.values()];
    },

    async leave() {
      try {
        await pMap([...readers.values()], release, WRITES);
      } finally {
        await session.end();
      }
    },
  };
}
