// Gives the queued batches to the handler, and in turn with them the records that have failed.
import { sleep } from "../shared/clock.ts";
import { Bell } from "./clock.ts";
import type { Loop } from "./read-ahead.ts";

/** At a stop, pages that are done in part get this long to be finished. */
const FINISH_PAGES_MS = 8000;

export async function handleBatches<Item>(loop: Loop<Item>): Promise<void> {
  const { link, dispatcher, queue, bell, signal } = loop;
  const { clock, inForce } = link;
  /** A retry loads the sink as a new batch does, so it waits until the rate has covered the last try. */
  let pacedUntil = 0;
  const retryAt = () => Math.max(dispatcher.retryAt, pacedUntil);
  function pace(startedAt: number, records: number): void {
    // A witness follows its failure at once, so that the sink has little time to change between the two.
    const waitMs = dispatcher.retries.hasWitness && inForce.rate > 0 ? 0 : (1000 * records) / inForce.rate || 0;
    pacedUntil = startedAt + Math.min(link.limits.batchIntervalMs, waitMs);
  }

  async function handleNew(): Promise<void> {
    if (!queue[0]) return;
    const [{ pages, readAt, fetchMs }, startedAt] = [queue[0], clock.now()];
    const hadRetries = dispatcher.retryAt < Infinity;
    const records = await dispatcher.handle(pages, { schedulingDelayMs: startedAt - readAt, fetchMs });
    if (!hadRetries) pace(startedAt, records);
    queue.shift();
  }

  /** A batch may have failed for its size, so a retry keeps to the limits as they are now. */
  const retrySize = () => Math.ceil((inForce.rate * link.limits.batchIntervalMs) / 1000);

  async function retry(): Promise<void> {
    const [startedAt, most] = [clock.now(), retrySize()];
    const records = most > 0 ? await dispatcher.retry(most) : 1;
    if (records > 1) loop.retriedRecords += records;
    pace(startedAt, records);
  }

  /** If the source cannot commit part of a page, its next reader would repeat the part that has succeeded. */
  async function finishPages(): Promise<void> {
    const { retries, watchdog } = dispatcher;
    watchdog.deadline = clock.now() + FINISH_PAGES_MS;
    const isInTime = () => Math.max(clock.now(), pacedUntil) < watchdog.deadline;
    while (retries.nextOfPartPage(1) && retrySize() > 0 && watchdog.hungCalls === 0 && isInTime()) {
      await new Bell(clock).sleepUntil(pacedUntil);
      pace(clock.now(), await dispatcher.finishPage(retrySize()));
    }
  }

  while (!signal.aborted) {
    if (!queue[0] && clock.now() < retryAt()) {
      await bell.wait(retryAt());
      continue;
    }
    await handleNew();
    if (clock.now() >= retryAt() && !signal.aborted) await retry();
    bell.ring();
    link.checkShards();
    // With a source and a handler that never wait, no report would leave and no stop signal arrive.
    await sleep(clock, 0);
  }
  await finishPages();
  dispatcher.failedBatches.reportAll();
}
