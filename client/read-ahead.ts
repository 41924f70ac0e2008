// Reads one batch each interval into the queue, while the queue has room.
import { sumBy } from "../shared/numbers.ts";
import { reduceLimits, withoutShards } from "./batch-limits.ts";
import type { ConditionVariable } from "./clock.ts";
import type { Dispatcher } from "./handling/dispatcher.ts";
import type { Reporter } from "./reporter.ts";
import type { Page, Source } from "./source.ts";

export interface QueuedBatch<Item> {
  pages: Page<Item>[];
  /** The rate that it was read at. */
  rate: number;
  readAt: number;
  fetchMs: number;
}

/** What reading and handling share. */
export interface Loop<Item> {
  reporter: Reporter;
  dispatcher: Dispatcher<Item>;
  /** Read, and not yet given to the dispatcher. */
  queue: QueuedBatch<Item>[];
  /** When the handler is expected to be free. */
  busyUntil: number;
  /** Notified when the queue or the limits change. */
  changes: ConditionVariable;
  signal: AbortSignal;
  /** Every record of a finite source has been handled and committed. */
  isDone?: boolean;
}

/**
 * A worker that keeps up reads later by up to this share of an interval. Workers that kept exact time could take every
 * call that a quota allows, interval after interval, and leave none for their peers.
 */
const DRIFT = 0.02;

const countBytes = <Item>(pages: Page<Item>[]): number => sumBy(pages, ({ bytes = 0 }) => bytes);
export const countRecords = <Item>(pages: Page<Item>[]): number => sumBy(pages, ({ records }) => records.length);

/** Ends when the loop is stopped, or when the source is drained and all that it gave is done. */
export async function readAhead<Item>(loop: Loop<Item>, source: Source<Item>, maxQueuedBytes: number): Promise<void> {
  const { reporter, queue, changes, signal } = loop;
  const { clock, inForce } = reporter;
  const { pending } = loop.dispatcher;
  /** Read, but too few for a batch. */
  let gathered: Page<Item>[] = [];
  let gatheredSince = Infinity;
  let fetchMs = 0;
  let lastFetchMs = 0;
  let readAt = 0;
  let rate = 0;
  let turn = 0;

  async function read(maxBytes: number, fewest: number): Promise<void> {
    const shards = source.shards?.() ?? [];
    inForce.inheritRate(() => source.startRate?.());
    const whole = inForce.nextBatchLimits(shards);
    // A paused worker does not use up an interval, so it reads as soon as it is given a rate.
    if (inForce.rate === 0) return changes.wait(clock.now() + whole.intervalMs);
    const startedAt = clock.now();
    rate = inForce.rate;
    readAt = inForce.nextReadAt(startedAt, whole.intervalMs);
    // Records that have failed are tried again with those of this read, and within the same limit.
    const retried = pending.isRateLimiting ? pending.waiting : 0;
    const room = Math.max(whole.maxRecords, fewest) - countRecords(gathered) - retried;
    const limits = reduceLimits(withoutShards(whole, pending.blockedShards()), Math.max(0, room), shards, turn++);
    const fetched = limits.maxRecords > 0 ? await source.read({ ...limits, maxBytes }) : [];
    const pages = fetched.filter(({ records }) => records.length > 0);
    reporter.checkShards();
    const isCut = ({ shard, records }: Page<Item>) =>
      records.length >= (limits.shards.get(shard ?? "") ?? limits).maxRecords;
    if (!pages.some(isCut)) readAt += DRIFT * whole.intervalMs * reporter.random();
    if (pages.length === 0) return;
    gatheredSince = Math.min(gatheredSince, clock.now());
    lastFetchMs = clock.now() - startedAt;
    fetchMs += lastFetchMs;
    gathered = gathered.concat(pages);
  }

  while (!signal.aborted) {
    const { maxQueuedBatches, minRecordsPerBatch = 1, maxWaitMs = 0 } = reporter.limits;
    const heldBytes = countBytes(gathered) + sumBy(queue, ({ pages }) => countBytes(pages)) + pending.bytes;
    const freeBytes = maxQueuedBytes - heldBytes;
    const heldBatches = queue.length + Number(pending.waiting > 0);
    // A source may go on reading a shard that has no share.
    const isQueueFull = heldBatches > maxQueuedBatches || pending.unaskedReads > maxQueuedBatches + 1;
    // A batch that is read long before the handler is free only grows stale, and so do the limits that it was read
    // under.
    const nextReadAt = Math.max(readAt, loop.busyUntil - lastFetchMs);
    const dueAt = gatheredSince + maxWaitMs;
    const isFull = countRecords(gathered) >= minRecordsPerBatch || countBytes(gathered) >= maxQueuedBytes;
    const isDrained = source.isDrained?.();
    if (gathered.length > 0 && (isFull || isDrained || clock.now() >= dueAt)) {
      queue.push({ pages: gathered, rate, readAt: clock.now(), fetchMs });
      [gathered, gatheredSince, fetchMs] = [[], Infinity, 0];
      changes.notifyAll();
    } else if (isDrained) {
      loop.isDone = queue.length === 0 && pending.isEmpty;
      if (loop.isDone) return;
      await changes.wait();
    } else if (isQueueFull || freeBytes <= 0) {
      await changes.wait(dueAt);
    } else if (clock.now() < nextReadAt) {
      await changes.wait(Math.min(nextReadAt, dueAt));
    } else {
      await read(freeBytes, minRecordsPerBatch);
    }
  }
}
