// Gives the queued batches to the handler, and with them the records that have failed.
import { sleep } from "../shared/clock.ts";
import { ConditionVariable } from "./clock.ts";
import { countRecords, type Loop, type QueuedBatch } from "./read-ahead.ts";

/** At a stop, pages that are done in part get this long to be finished. */
const FINISH_PAGES_MS = 8000;

/** A limit drifts a little from batch to batch, which is no reason to split one that has failed. */
const WHOLE_RETRY_FACTOR = 1.25;

const DEEP_CUT = 0.5;

export async function handleBatches<Item>(loop: Loop<Item>): Promise<void> {
  const { reporter, dispatcher, queue, changes, signal } = loop;
  const { clock, inForce } = reporter;
  const { pending, watchdog } = dispatcher;
  let last = { startedAt: 0, records: 0, tookMs: 0 };
  /** The oldest of the batches that have left the queue since the last call. */
  let oldest: QueuedBatch<Item> | undefined;

  /** A batch may have failed for its size, so a retry keeps to the limits as they are now. */
  const retryLimit = () => Math.ceil((inForce.rate * reporter.limits.batchIntervalMs) / 1000);

  const coveredAt = () =>
    last.startedAt + Math.min(reporter.limits.batchIntervalMs, (1000 * last.records) / inForce.rate || 0);

  /** A retry loads the sink as a new batch does, so it waits until the rate has covered the last call. */
  function dueAt(): number {
    const hasRoom = 2 * pending.waiting <= retryLimit();
    if (!pending.isRateLimiting)
      return Math.max(pending.dueAt, hasRoom && !pending.hasCanary ? pending.gatherUntil : 0);
    return inForce.rate > 0 ? Math.max(pending.dueAt, coveredAt()) : Infinity;
  }

  /** Batches that have had to wait go together, as far as the limit allows. */
  function takeQueued(): void {
    const fits = ({ pages }: QueuedBatch<Item>) => pending.waiting + countRecords(pages) <= retryLimit();
    for (let next = queue[0]; next && (pending.waiting === 0 || fits(next)); next = queue[0]) {
      // A pause lets the queue finish. A deep cut is there to spare the sink, so it holds for what has been read too.
      pending.add(next.pages, (inForce.rate > 0 && inForce.rate < DEEP_CUT * next.rate) || undefined);
      oldest ??= next;
      queue.shift();
      changes.notifyAll();
    }
  }

  async function step(): Promise<void> {
    const [startedAt, { isRateLimiting }] = [clock.now(), pending];
    const waits =
      oldest && !isRateLimiting ? { schedulingDelayMs: startedAt - oldest.readAt, fetchMs: oldest.fetchMs } : {};
    oldest = undefined;
    loop.busyUntil = startedAt + last.tookMs;
    const isWhole = !isRateLimiting || pending.waiting <= WHOLE_RETRY_FACTOR * retryLimit();
    const records = await dispatcher.step(isWhole ? Infinity : retryLimit(), waits);
    last = { startedAt, records, tookMs: clock.now() - startedAt };
    // A retry counts against the limit, so the next read waits until the rate has covered it.
    loop.busyUntil = isRateLimiting && !pending.isRateLimiting ? coveredAt() : 0;
  }

  /** If the source cannot commit part of a page, its next reader would repeat the part that has succeeded. */
  async function finishPages(): Promise<void> {
    watchdog.deadline = clock.now() + FINISH_PAGES_MS;
    pending.keepOnlyUnfinishedPages();
    while (pending.waiting > 0 && watchdog.hungCalls === 0 && Math.max(clock.now(), dueAt()) < watchdog.deadline) {
      await new ConditionVariable(clock).sleepUntil(dueAt());
      await step();
      pending.keepOnlyUnfinishedPages();
    }
  }

  while (!signal.aborted) {
    takeQueued();
    if (clock.now() < dueAt()) {
      await changes.wait(Math.min(dueAt(), clock.now() + reporter.limits.batchIntervalMs));
      continue;
    }
    await step();
    changes.notifyAll();
    reporter.checkShards();
    // With a source and a handler that never wait, no report would leave and no stop signal arrive.
    await sleep(clock, 0);
  }
  await finishPages();
}
