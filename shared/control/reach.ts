// Hands on the shares that shards do not use.
//
// Shares follow lag, so a shard that is far behind and yields little, such as a stuck or throttled one, would take
// nearly all of each batch and starve the rest. That shows as batches that fall short of their limit while records wait.
// From then on, no shard may claim more than `reach` times what it has just read. Reach grows back with each full batch,
// and drops when one falls short again. So nothing is stored by shard, and a shard that recovers regains its share.
//
// Where reports do not give each shard's records, any one of them may have read the whole batch. So each may still claim
// a little more than that, or twice an even share, and it takes more short batches to act.
import type { Report, Shard } from "../contract/report.ts";
import { sum } from "../numbers.ts";
import { expectWaiting, limitClaims, tellsRecords } from "./split.ts";

export interface Reach {
  /** How many batches in a row have fallen short. */
  shortBatches: number;
  /** Absent while lag alone decides the shares. */
  factor?: number;
}

/** A batch under this share of its limit has fallen short. */
const FULL_SHARE = 0.95;
/** A worker that keeps up has up to this many batches waiting: the one just read, and what arrived meanwhile. */
const USUAL_WAITING = 2;
/** One short batch proves nothing: its lag may have arrived after the read. */
const SHORT_BATCHES = 2;
const UNCOUNTED_SHORT_BATCHES = 8;
/** Any shard may double its share from one batch to the next. */
const LEAST_FACTOR = 2;
const FACTOR_GROWTH = 1.1;
const HELD_BATCHES = 2;

const hasFigures = ({ records, lagRecords, lagMs }: Shard): boolean => (records ?? lagRecords ?? lagMs) !== undefined;

/** `maxRecords` is the limit that the batch was read under. Undefined while there is nothing to remember. */
export function updateReach(last: Reach | undefined, report: Report, maxRecords: number): Reach | undefined {
  const { records, failed, shards, batchIntervalMs } = report;
  if (records === 0 || failed || shards.length < 2 || !shards.some(hasFigures)) return last;
  const isFull = records >= FULL_SHARE * maxRecords;
  if (isFull && last?.factor === undefined) return undefined;

  const waiting = expectWaiting(shards, maxRecords, batchIntervalMs);
  if (!isFull && sum(waiting) > USUAL_WAITING * maxRecords) {
    const isCounted = tellsRecords(shards);
    const enough = isCounted || last?.factor !== undefined ? SHORT_BATCHES : UNCOUNTED_SHORT_BATCHES;
    // Without counts, the factor multiplies an even share of the limit.
    const wholeBatch = isCounted ? 0 : (FACTOR_GROWTH * records * shards.length) / maxRecords;
    const shortBatches = Math.min(enough, (last?.shortBatches ?? 0) + 1);
    return { shortBatches, factor: shortBatches === enough ? Math.max(LEAST_FACTOR, wholeBatch) : last?.factor };
  }
  const factor = FACTOR_GROWTH * (last?.factor ?? Infinity);
  const holdsBackAShard = sum(limitClaims(waiting, shards, maxRecords, factor)) < sum(waiting);
  return holdsBackAShard ? { shortBatches: 0, factor } : undefined;
}

/** While reach holds back a shard, shares move with each report. So a worker may hold only a few. */
export const steadyShareBatches = (reach: Reach | undefined): number => (reach?.factor ? HELD_BATCHES : Infinity);
