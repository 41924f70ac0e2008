// Reads a batch an interval into the queue, for as long as there is credit.
import { sumBy } from "../shared/numbers.ts";
import type { Bell } from "./clock.ts";
import { cutTo } from "./grants.ts";
import type { Link } from "./link.ts";
import type { Page, Source } from "./source.ts";

export interface Batch<Item> {
  pages: Page<Item>[];
  readAt: number;
}

/** What the two halves of the loop share. */
export interface Loop<Item> {
  link: Link;
  /** The first is with the handler, and stays until it is committed. */
  queue: Batch<Item>[];
  /** Rings when the queue or the limits change. */
  bell: Bell;
  signal: AbortSignal;
}

const bytesIn = <Item>(pages: Page<Item>[]): number => sumBy(pages, ({ bytes = 0 }) => bytes);
const recordsIn = <Item>(pages: Page<Item>[]): number => sumBy(pages, ({ records }) => records.length);

export async function readAhead<Item>(loop: Loop<Item>, source: Source<Item>, maxQueuedBytes: number): Promise<void> {
  const { link, queue, bell, signal } = loop;
  const { clock } = link;
  /** Read, but too few for a batch. */
  let gathered: Page<Item>[] = [];
  let gatheredSince = Infinity;
  let readAt = 0;
  let turn = 0;

  async function read(maxBytes: number, fewest: number): Promise<void> {
    const whole = link.nextGrant();
    // At a rate of zero no turn is used up, so reading resumes as soon as a share comes.
    if (link.rate === 0) return bell.wait(clock.now() + whole.intervalMs);
    readAt = clock.now() + whole.intervalMs;
    const room = Math.max(whole.maxRecords, fewest) - recordsIn(gathered);
    const grant = cutTo(whole, Math.max(0, room), source.shards?.() ?? [], turn++);
    if (grant.maxRecords === 0) return;
    const pages = (await source.read({ ...grant, maxBytes })).filter(({ records }) => records.length > 0);
    link.checkShards();
    if (pages.length > 0) gatheredSince = Math.min(gatheredSince, clock.now());
    gathered = gathered.concat(pages);
  }

  while (!signal.aborted) {
    const { maxQueuedBatches, minRecordsPerBatch = 1, maxWaitMs = 0 } = link.limits;
    const freeBytes = maxQueuedBytes - bytesIn(gathered) - sumBy(queue, ({ pages }) => bytesIn(pages));
    const dueAt = gatheredSince + maxWaitMs;
    const isFull = recordsIn(gathered) >= minRecordsPerBatch || bytesIn(gathered) >= maxQueuedBytes;
    if (gathered.length > 0 && (isFull || clock.now() >= dueAt)) {
      queue.push({ pages: gathered, readAt: clock.now() });
      [gathered, gatheredSince] = [[], Infinity];
      bell.ring();
    } else if (queue.length > maxQueuedBatches || freeBytes <= 0) {
      await bell.wait(dueAt);
    } else if (clock.now() < readAt) {
      await bell.wait(Math.min(readAt, dueAt));
    } else {
      await read(freeBytes, minRecordsPerBatch);
    }
  }
}
