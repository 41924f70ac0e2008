// Gives records to the handler, commits those that are done, and reports how each call went. Its caller drives it, one
// step at a time: `handle` for new pages, and `retry` from `retryAt` on.

import type { Clock } from "../../shared/clock.ts";
import { groupBy } from "../../shared/lists.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import type { BatchStats, Emit } from "../events.ts";
import type { Page } from "../source.ts";
import { FailedBatches } from "./failed-batches.ts";
import type { Lane } from "./lane.ts";
import { checkHandlerOptions, type HandlerOptions, type Measures } from "./options.ts";
import { Retries, type Try } from "./retries.ts";
import { countBytes, countRecords, isHeld, listRecords, locate, type Slice, wholePage } from "./slices.ts";
import { Watchdog } from "./watchdog.ts";

const DEFAULT_MAX_ATTEMPTS = 5;
const DEFAULT_TIMEOUT = { ms: 10 * MINUTE_MS, intervals: 10 };
/** While the sink seems down, one try begins in each such span, or in each interval if that is shorter. */
const PROBE_MS = SECOND_MS;

/** What the dispatcher needs of the worker around it. */
export interface DispatchHost {
  clock: Clock;
  emit: Emit;
  intervalMs(): number;
  report(batch: BatchStats): void;
  /** The time spent collecting garbage so far. */
  gcMs?(): number;
}

type Waits = Pick<BatchStats, "schedulingDelayMs" | "fetchMs">;

const sumSlices = <Item>(slices: Slice<Item>[]) => ({
  records: countRecords(slices),
  bytes: countBytes(slices) || undefined,
});

export class Dispatcher<Item> {
  readonly retries: Retries<Item>;
  readonly watchdog: Watchdog;
  readonly failedBatches: FailedBatches;
  readonly #options: HandlerOptions<Item>;
  readonly #host: DispatchHost;
  #inHand: { slices: Slice<Item>[]; done: Promise<void> } | undefined;
  #probeAt = 0;

  constructor(options: HandlerOptions<Item>, host: DispatchHost) {
    checkHandlerOptions(options);
    const { deadLetter, maxAttempts = DEFAULT_MAX_ATTEMPTS, handlerTimeoutMs } = options;
    const timeoutMs = () =>
      handlerTimeoutMs ?? Math.max(DEFAULT_TIMEOUT.ms, DEFAULT_TIMEOUT.intervals * host.intervalMs());
    this.retries = new Retries(host.clock, deadLetter ? maxAttempts : Infinity);
    this.watchdog = new Watchdog(host.clock, timeoutMs);
    this.failedBatches = new FailedBatches((batch) => host.report(batch));
    this.#options = options;
    this.#host = host;
  }

  /** When `retry` next has something to do. Infinity if no record waits for it. */
  get retryAt(): number {
    const { dueAt, sink, hasWitness } = this.retries;
    return sink.seemsUp || hasWitness ? dueAt : Math.max(dueAt, this.#probeAt);
  }

  /** Tries new pages once, except those that must wait behind a failed record. Returns how many records it tried. */
  handle(pages: Page<Item>[], waits: Waits = {}): Promise<number> {
    const slices = pages.filter(({ records }) => records.length > 0).map(wholePage);
    return this.#step(this.retries.admit(slices.filter(isHeld)), waits);
  }

  /** Tries at most `most` of the failed records again. Returns how many it tried. */
  retry(most: number): Promise<number> {
    return this.#step(this.retries.next(most), {});
  }

  /** Like `retry`, but only for the rest of a page that is done in part and can only be committed whole. */
  finishPage(most: number): Promise<number> {
    return this.#step(this.retries.nextOfPartPage(most), {});
  }

  /** Resolves, in bounded time, once the handler has nothing in hand of this shard, or of any. */
  async finishBatch(shard?: string): Promise<void> {
    const { slices = [], done } = this.#inHand ?? {};
    if (!slices.some(({ page }) => shard === undefined || page.shard === shard)) return;
    this.watchdog.hurry(this.#host.intervalMs());
    await done;
  }

  async #step(tried: Try<Item> | undefined, waits: Waits): Promise<number> {
    if (!tried?.slices.length) return 0;
    // The handler starts only once this is set, since it may itself stop the worker.
    this.#inHand = { slices: tried.slices, done: Promise.resolve().then(() => this.#attempt(tried, waits)) };
    await this.#inHand.done;
    this.#inHand = undefined;
    this.watchdog.relax();
    // With nothing left to retry, no bad record has turned up to explain the failures.
    if (this.retryAt === Infinity) this.failedBatches.reportAll();
    else this.failedBatches.reportOverdue(this.#host.clock.now(), this.#host.intervalMs());
    return countRecords(tried.slices);
  }

  async #attempt(tried: Try<Item>, waits: Waits): Promise<void> {
    const { clock, gcMs = () => 0 } = this.#host;
    const [startedAt, gcBeforeMs] = [clock.now(), gcMs()];
    let measures: Measures | undefined;
    const measure = (outcome: Pick<BatchStats, "checkpointMs" | "failed">): BatchStats => {
      const byShard = [...groupBy(tried.slices, ({ page }) => page.shard)];
      return {
        ...sumSlices(tried.slices),
        ...waits,
        ...outcome,
        // The service takes a time of zero for one that was not measured.
        processingMs: Math.max(1, clock.now() - startedAt),
        gcMs: Math.round(gcMs() - gcBeforeMs),
        sinkMs: measures?.sinkMs,
        stages: measures?.stages,
        shards: new Map(byShard.map(([shard, ofShard]) => [shard, sumSlices(ofShard)])),
      };
    };

    try {
      await this.watchdog.run((signal) => {
        measures = { signal };
        return this.#options.handler(listRecords(tried.slices), measures);
      });
    } catch (error) {
      return this.#noteFailure(tried, error, startedAt, measure({ failed: true }));
    }
    const handledAt = clock.now();
    this.watchdog.noteSuccess();
    this.failedBatches.noteSuccess();
    await this.#commit(this.retries.noteSuccess(tried));
    // A witness is not progress: it may be handled again, or have been before.
    if (!tried.witness) this.#host.report(measure({ checkpointMs: clock.now() - handledAt }));
  }

  async #noteFailure(tried: Try<Item>, error: unknown, startedAt: number, batch: BatchStats): Promise<void> {
    const { clock, emit, intervalMs } = this.#host;
    const alone = this.retries.noteFailure(tried, clock.now() - startedAt);
    const [first] = tried.slices;
    emit({
      type: "batch-failed",
      error,
      ...(alone && first && { ...locate(first), attempts: alone.trial.attempts }),
    });
    const { seemsUp } = this.retries.sink;
    if (alone && seemsUp) this.failedBatches.noteBadRecord(clock.now());
    if (alone?.trial.isBad && first) return this.#giveUp(alone, first, error);
    // Without `deadLetter` no witness is tried, so a sink that breaks during the retries would seem up for ever.
    if (!seemsUp || !this.#options.deadLetter) this.#noteLackOfProgress(startedAt);
    // A failure among successes is the fault of its records.
    if (seemsUp) return;
    // So is that of a record which has failed among successes before.
    if (!alone?.trial.strikes)
      this.failedBatches.add(batch, { isRetry: tried.lanes.length > 0, now: clock.now(), intervalMs: intervalMs() });
    if (!this.failedBatches.suspectsRecords(clock.now())) this.#probeAt = startedAt + Math.min(PROBE_MS, intervalMs());
  }

  #noteLackOfProgress(startedAt: number): void {
    const wasStalled = this.watchdog.isStalled;
    this.watchdog.noteFailure(startedAt);
    if (this.watchdog.isStalled && !wasStalled) this.#host.emit({ type: "stalled" });
  }

  async #giveUp(lane: Lane<Item>, head: Slice<Item>, error: unknown): Promise<void> {
    const { clock, emit } = this.#host;
    const startedAt = clock.now();
    try {
      await this.watchdog.run(() => this.#options.deadLetter?.(head.page.records[head.from] as Item, error));
    } catch (error) {
      this.retries.rest(lane, clock.now() - startedAt);
      return emit({ type: "dead-letter-failed", error, ...locate(head) });
    }
    emit({ type: "dead-lettered", error, ...locate(head) });
    await this.#commit(lane.dropHead());
  }

  /** Shards are committed side by side, and each shard's pages in order. */
  async #commit(slices: Slice<Item>[]): Promise<void> {
    const noteFailure = (error: unknown) => this.#host.emit({ type: "commit-failed", error });
    async function commitShard(ofShard: Slice<Item>[]): Promise<void> {
      for (const { page, to } of ofShard) {
        await (async () => (to === page.records.length ? page.commit() : page.commitPart?.(to)))().catch(noteFailure);
      }
    }
    const byShard = [...groupBy(slices, ({ page }) => page.shard).values()];
    await this.watchdog.run(() => Promise.all(byShard.map(commitShard))).catch(noteFailure);
  }
}
