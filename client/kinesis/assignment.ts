// Which workers are alive, which shards can be read, and how many are each worker's. Every worker works this out from
// the same table.
import type { KinesisShard } from "../../shared/kinesis/shards.ts";
import { groupBy } from "../../shared/lists.ts";
import { sumBy } from "../../shared/numbers.ts";
import type { SteadyClock } from "../clock.ts";
import { CHECKPOINT_FORMAT, type SessionItem } from "./checkpoint-format.ts";
import type { Roster } from "./checkpoints.ts";

/** A session that has been seen to change is alive for at least this part of its `claimMs`, whatever the clocks say. */
const TRUSTED_PART = 0.4;

/**
 * Returns a function that picks the live sessions. It remembers when each changed, so it need not trust their clocks.
 */
export function watchSessions(clock: SteadyClock, usualClaimMs: number): (roster: Roster) => Map<string, SessionItem> {
  let seen = new Map<string, { expiresAt: number; since: number; hasChanged: boolean }>();
  return ({ sessions }) => {
    const [before, live] = [seen, new Map<string, SessionItem>()];
    seen = new Map();
    for (const session of sessions.values()) {
      const { owner, expiresAt, claimMs = usualClaimMs } = session;
      const last = before.get(owner);
      const state =
        last?.expiresAt === expiresAt ? last : { expiresAt, since: clock.now(), hasChanged: last !== undefined };
      seen.set(owner, state);
      const unchangedMs = clock.now() - state.since;
      const isTrusted = state.hasChanged && unchangedMs < TRUSTED_PART * claimMs;
      if (isTrusted || (expiresAt > clock.wallTime() && unchangedMs < claimMs)) live.set(owner, session);
    }
    return live;
  };
}

/**
 * The shards that are not finished, and whose parents all are. An open shard is never finished, whatever its item says.
 */
export function readyShards(listed: KinesisShard[], { shards }: Roster): KinesisShard[] {
  const unfinished = new Set(
    listed.filter(({ id, isOpen }) => isOpen || !shards.get(id)?.isFinished).map(({ id }) => id),
  );
  return listed.filter(({ id, parents }) => unfinished.has(id) && !parents.some((parent) => unfinished.has(parent)));
}

/** A group's items are in one partition of the table, which gives 3,000 read units a second. */
const GROUP_READ_UNITS = 1000;
/** A shard takes about 400 bytes, in its own item and its reader's session. */
const SHARDS_A_READ_UNIT = 10;

/** Every worker reads the whole group, so in a large one each must wait this long between two reads. */
export const rosterPauseMs = ({ shards, sessions }: Roster): number =>
  (1000 * sessions.size * shards.size) / SHARDS_A_READ_UNIT / GROUP_READ_UNITS;

type Peer = Pick<SessionItem, "owner" | "isStalled"> & { format?: number };

/**
 * How many shards `worker` should hold. The remainder goes to those who hold the most, so that few shards move. A
 * stalled worker gets none, unless all are stalled.
 */
export function evenShare(worker: Peer, others: Peer[], ready: KinesisShard[], { shards }: Roster): number {
  const byOwner = groupBy(ready, ({ id }) => shards.get(id)?.owner);
  const heldBy = ({ owner }: Peer) => byOwner.get(owner)?.length ?? 0;
  // A worker of an earlier format keeps the shards that it holds, but cannot claim any.
  const canClaim = ({ format = CHECKPOINT_FORMAT }: Peer) => format === CHECKPOINT_FORMAT;
  const count = ready.length - sumBy(others, (peer) => (canClaim(peer) ? 0 : heldBy(peer)));
  const everyone = [worker, ...others.filter(canClaim)];
  const working = everyone.some(({ isStalled }) => !isStalled)
    ? everyone.filter(({ isStalled }) => !isStalled)
    : everyone;
  if (!working.includes(worker)) return 0;
  const ranked = working.toSorted((a, b) => heldBy(b) - heldBy(a) || (a.owner < b.owner ? -1 : 1));
  return Math.floor(count / ranked.length) + Number(ranked.indexOf(worker) < count % ranked.length);
}
