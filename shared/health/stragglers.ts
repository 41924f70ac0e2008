// A worker's totals hide a shard that is stuck, or read far more slowly than the rest. Such a shard is a straggler, and
// is followed from report to report. A healthy worker has none, and so has one whose shards are all equally behind.
import { lagOf, USUAL_LAG_BATCHES } from "../contract/lag.ts";
import type { Report, Shard } from "../contract/report.ts";
import { sumBy } from "../numbers.ts";

/** They are stored with every report, so only those that have been still the longest are followed. */
const MAX_STRAGGLERS = 16;
/** A Kafka partition can stay a few transaction markers behind for ever. */
const MIN_LAG_RECORDS = 10;
/** A shard that is being read straggles if its backlog would last this many times as long as its worker's. */
const SLOWER_FACTOR = 2;
/** Where reports do not count records by shard, one is still if its age grows at this share of the clock's pace. */
const STILL_PACE = 0.95;
/** With this many records for each shard, a batch has some for every shard that yields any. */
const ENOUGH_PER_SHARD = 2;
/** A batch under this share of its limit had room for more. */
const ROOM_BELOW = 0.75;

export interface Straggler {
  id: string;
  /** When it began to straggle, and how many of its records have been finished since. */
  since: number;
  records: number;
  /** When it last moved, and its age then. */
  movedAt: number;
  lagMs?: number;
  /** Its latest lag, where that count is all that reports say of it. */
  uncountedLag?: number;
}

/**
 * A falling age is progress too: Kinesis returns empty pages while a reader crosses a quiet stretch. Where only its lag
 * is known, a shard is still only while that grows with every report.
 */
function hasMoved(
  last: Straggler,
  { lagMs, lagRecords = 0, failing }: Shard,
  records: number | undefined,
  at: number,
): boolean {
  if (failing) return false;
  if (records === undefined && last.uncountedLag !== undefined) return lagRecords <= last.uncountedLag;
  const agedMs = (lagMs ?? Number.NaN) - (last.lagMs ?? Number.NaN);
  return records === undefined ? !(agedMs >= STILL_PACE * (at - last.movedAt)) : records > 0 || agedMs < 0;
}

/** The shard whose lag is far above any other's. It had the largest share, so any room in the batch is mostly its own. */
function findFarBehind(shards: readonly Shard[], records: number): string | undefined {
  const lags = Float64Array.from(shards, ({ lagRecords = 0 }) => lagRecords).sort();
  const [highest = 0, second = Infinity] = [lags.at(-1), lags.at(-2)];
  const isFar = highest >= Math.max(MIN_LAG_RECORDS, SLOWER_FACTOR * second, records / shards.length);
  return isFar ? shards.find(({ lagRecords }) => lagRecords === highest)?.id : undefined;
}

/** `limit` is the `maxRecords` that the batch was read under, and `elapsedMs` the time since the last report. */
export function followStragglers(
  last: readonly Straggler[] | undefined,
  report: Report,
  { limit, elapsedMs }: { limit: number; elapsedMs: number },
): Straggler[] | undefined {
  const { completedAt: at, batchIntervalMs, shards } = report;
  const finished = report.failed ? 0 : report.records;
  const isAllCounted = sumBy(shards, ({ records = 0 }) => records) >= finished;
  const backlogBatches = (lagOf(shards).lagRecords ?? 0) / finished;
  const leavingRoom = !isAllCounted && finished < ROOM_BELOW * limit ? findFarBehind(shards, finished) : undefined;
  // A shard that may have been granted nothing is not to blame. A batch that has queued was read under an older limit.
  const wasLimited = limit < ENOUGH_PER_SHARD * shards.length || report.schedulingDelayMs > batchIntervalMs;
  const isStarved = wasLimited && report.records < ENOUGH_PER_SHARD * shards.length;
  const readAt = at - report.processingMs - report.schedulingDelayMs;
  const byId = last && new Map(last.map((straggler) => [straggler.id, straggler]));

  function straggles({ id, lagRecords, lagMs, failing }: Shard, records: number | undefined): boolean {
    if (failing) return true;
    if (lagMs === undefined && records === undefined) return id === leavingRoom;
    if (lagRecords === undefined || records === undefined)
      return !records && (lagMs ?? 0) > USUAL_LAG_BATCHES * batchIntervalMs;
    const isSlower = lagRecords / records > Math.max(USUAL_LAG_BATCHES, SLOWER_FACTOR * backlogBatches);
    return lagRecords >= MIN_LAG_RECORDS && (records === 0 || isSlower);
  }

  function follow(shard: Shard): Straggler | undefined {
    const { id, lagRecords, lagMs, failing } = shard;
    const known = byId?.get(id);
    const records = finished === 0 ? 0 : (shard.records ?? (isAllCounted ? 0 : undefined));
    if (!straggles(shard, records)) return (lagRecords ?? lagMs) === undefined && !records ? known : undefined;
    const hadNoChance = isStarved || readAt < (known?.since ?? 0) - batchIntervalMs;
    if (hadNoChance && !failing && !records) return known && { ...known, movedAt: known.movedAt + elapsedMs };
    const uncountedLag = (shard.records ?? lagMs) === undefined && !failing ? lagRecords : undefined;
    if (!known) return { id, since: at, records: 0, movedAt: at, lagMs, uncountedLag };
    if (!hasMoved(known, shard, records, at)) return { ...known, uncountedLag };
    // An unknown count must not pass for none, which would make the whole backlog seem as old as the straggler.
    const since = records === undefined && uncountedLag !== undefined ? at : known.since;
    return { id, since, records: known.records + (records ?? 0), movedAt: at, lagMs, uncountedLag };
  }

  const followed: Straggler[] = [];
  for (const shard of shards) {
    const straggler = shard.state ? undefined : follow(shard);
    if (straggler) followed.push(straggler);
  }
  if (followed.length <= MAX_STRAGGLERS) return followed.length > 0 ? followed : undefined;
  const isMoving = ({ since, movedAt }: Straggler) => Number(movedAt > since);
  followed.sort((a, b) => a.movedAt - b.movedAt || isMoving(a) - isMoving(b));
  return followed.slice(0, MAX_STRAGGLERS);
}

/** When a straggler's oldest unread record was written, at the latest, judged from a count of its lag at `at`. */
export function stragglerUnreadSince({ since, records, movedAt }: Straggler, lagRecords: number, at: number): number {
  const backlogMs = (at - since) * Math.min(1, lagRecords / Math.max(1, records));
  return Math.min(movedAt, at - backlogMs);
}
