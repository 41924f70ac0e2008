// Gives records to the handler, commits those that are done, and reports how each call went. Its caller adds pages to
// `pending`, and takes a `step` whenever that has a call due.
import type { Clock, Draw } from "../../shared/clock.ts";
import { groupBy } from "../../shared/lists.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import type { BatchStats, Emit } from "../events.ts";
import { checkHandlerOptions, type HandlerOptions, type Measures } from "./options.ts";
import { type Call, Pending } from "./pending.ts";
import { countBytes, countRecords, listRecords, locate, type Slice } from "./slices.ts";
import type { Suspect } from "./suspect.ts";
import { throttledForMs } from "./throttling.ts";
import { Watchdog } from "./watchdog.ts";

const DEFAULT_MAX_ATTEMPTS = 5;
const DEFAULT_TIMEOUT = { ms: 10 * MINUTE_MS, intervals: 10 };

/** What the dispatcher needs of the worker around it. */
export interface DispatchHost {
  clock: Clock;
  random: Draw;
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
  readonly pending: Pending<Item>;
  readonly watchdog: Watchdog;
  readonly #options: HandlerOptions<Item>;
  readonly #host: DispatchHost;
  #inHand: { slices: Slice<Item>[]; done: Promise<unknown> } | undefined;

  constructor(options: HandlerOptions<Item>, host: DispatchHost) {
    checkHandlerOptions(options);
    const { deadLetter, isPermanent, maxAttempts = DEFAULT_MAX_ATTEMPTS, handlerTimeoutMs } = options;
    const timeoutMs = () =>
      handlerTimeoutMs ?? Math.max(DEFAULT_TIMEOUT.ms, DEFAULT_TIMEOUT.intervals * host.intervalMs());
    this.pending = new Pending(host, deadLetter && !isPermanent ? maxAttempts : Infinity);
    this.watchdog = new Watchdog(host.clock, timeoutMs);
    this.#options = options;
    this.#host = host;
  }

  /** Makes the call that is due, with at most `most` records, and returns how many it had. */
  async step(most: number, waits: Waits = {}): Promise<number> {
    const call = this.pending.next(most);
    if (!call) return 0;
    // The handler starts only once this is set, since it may itself stop the worker.
    const done = Promise.resolve().then(() => this.#make(call, call.kind === "batch" ? waits : {}));
    this.#inHand = { slices: call.slices, done };
    await done;
    this.#inHand = undefined;
    this.watchdog.relax();
    return countRecords(call.slices);
  }

  /** Resolves, in bounded time, once the handler has nothing in hand of this shard, or of any. */
  async finishBatch(shard?: string): Promise<void> {
    const { slices = [], done } = this.#inHand ?? {};
    if (!slices.some(({ page }) => shard === undefined || page.shard === shard)) return;
    this.watchdog.hurry(this.#host.intervalMs());
    await done;
  }

  async #make(call: Call<Item>, waits: Waits): Promise<void> {
    const { clock, gcMs = () => 0 } = this.#host;
    const [startedAt, gcBeforeMs] = [clock.now(), gcMs()];
    let measures: Measures | undefined;
    const measure = (outcome: Pick<BatchStats, "checkpointMs" | "failed">): BatchStats => {
      const byShard = [...groupBy(call.slices, ({ page }) => page.shard)];
      return {
        ...sumSlices(call.slices),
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
        return this.#options.handler(listRecords(call.slices), measures);
      });
    } catch (error) {
      return this.#noteFailure(call, error, startedAt, measure({ failed: true }));
    }
    const handledAt = clock.now();
    this.watchdog.noteSuccess();
    await this.#commit(this.pending.noteSuccess(call));
    // A canary is not progress: it may be handled again, or have been before.
    if (call.kind !== "canary") this.#host.report(measure({ checkpointMs: clock.now() - handledAt }));
  }

  async #noteFailure(call: Call<Item>, error: unknown, startedAt: number, batch: BatchStats): Promise<void> {
    const { clock, emit, report } = this.#host;
    const isPermanent = this.#isPermanent(error);
    const askedMs = isPermanent ? undefined : throttledForMs(error);
    const { isSinksFault, suspect } =
      askedMs === undefined
        ? this.pending.noteFailure(call, clock.now() - startedAt, isPermanent)
        : this.pending.noteThrottling(call, askedMs);
    const [first] = call.slices;
    emit({ type: "batch-failed", error, ...(suspect && first && { ...locate(first), attempts: suspect.attempts }) });
    // The service would spare a healthy sink for the failures of a bad record.
    if (isSinksFault) report(batch);
    const wasStalled = this.watchdog.isStalled;
    this.watchdog.noteFailure(startedAt);
    if (this.watchdog.isStalled && !wasStalled) emit({ type: "stalled" });
    if (suspect && (suspect.isBad || (isPermanent && this.#options.deadLetter))) await this.#giveUp(suspect, error);
  }

  #isPermanent(error: unknown): boolean {
    try {
      return this.#options.isPermanent?.(error) === true;
    } catch {
      // It has met an error of a shape that it does not know, which is then not one of its own.
      return false;
    }
  }

  async #giveUp(suspect: Suspect<Item>, error: unknown): Promise<void> {
    const { clock, emit } = this.#host;
    const [[record], startedAt] = [suspect.record, clock.now()];
    if (!record) return;
    try {
      await this.watchdog.run(() => this.#options.deadLetter?.(record.page.records[record.from] as Item, error));
    } catch (error) {
      this.pending.rest(suspect, clock.now() - startedAt);
      return emit({ type: "dead-letter-failed", error, ...locate(record) });
    }
    emit({ type: "dead-lettered", error, ...locate(record) });
    await this.#commit(this.pending.giveUp(suspect));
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
