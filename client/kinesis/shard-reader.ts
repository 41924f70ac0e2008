// Reads one claimed shard within its limits, and moves the claim's position as the handler gets through the pages.
import type { ShardLimit } from "../../shared/contract/limits.ts";
import { backoffMs, type ConditionVariable } from "../clock.ts";
import type { Page, SourceContext } from "../source.ts";
import type { Claim } from "./claim.ts";
import { LagGauge } from "./lag-gauge.ts";
import type { KinesisRecord } from "./options.ts";
import { type Pace, Pacing, toPace } from "./pacing.ts";
import { formatPosition, type Position, positionPast } from "./positions.ts";
import { type CursorContext, ShardCursor } from "./shard-cursor.ts";

/** Kinesis throttles for at least a second. */
const RETRY_MS = [1000, 4000] as const;
/** What Kinesis answers for an iterator or a position that is no longer good. The stream itself may be gone. */
const STALE_ERRORS = ["ExpiredIteratorException", "ResourceNotFoundException", "InvalidArgumentException"];

export interface ReaderContext extends CursorContext {
  context: SourceContext;
  /** Notified when reading stops. */
  changes: ConditionVariable;
  /** Throws if records after the position have passed retention, or returns the position beyond them. */
  skipGap(shard: string, position: Position): Position;
  /** Called when a reader is ready to be released. */
  onDone(): void;
}

export class ShardReader {
  readonly id: string;
  readonly claim: Claim;
  /** Why its polls fail, if they do for another reason than throttling. */
  fault: string | undefined;
  readonly #around: ReaderContext;
  readonly #cursor: ShardCursor;
  readonly #gauge: LagGauge;
  readonly #pacing = new Pacing();
  /** Fetched, but in no page yet. */
  readonly #fetched = { records: [] as KinesisRecord[], bytes: 0 };
  #stage: "reading" | "leaving" | "left" = "reading";
  #intervalMs = 0;
  #isFetching = false;
  #uncommitted = 0;
  #failures = 0;

  constructor(id: string, claim: Claim, around: ReaderContext) {
    const { clock } = around.context;
    this.id = id;
    this.claim = claim;
    this.#around = around;
    this.#cursor = new ShardCursor(id, claim.position, around, clock);
    this.#gauge = new LagGauge(clock, around.options.idlePollMs);
    this.#pacing.pauseUntil(clock.now() + claim.position.startAt - clock.wallTime());
  }

  get isActive(): boolean {
    return this.#stage === "reading" && this.claim.isHeld;
  }

  /** The shard is closed, and all its records are committed. */
  get isFinished(): boolean {
    return this.#cursor.isAtEnd && this.#isSettled;
  }

  get isDone(): boolean {
    return this.#stage === "left" || this.isFinished;
  }

  get lagMs(): number | undefined {
    return this.#gauge.lagMs(this.#intervalMs, this.#fetched.records.length > 0);
  }

  get #isSettled(): boolean {
    return this.#uncommitted === 0 && this.#fetched.records.length === 0 && !this.#isFetching;
  }

  /** Stops reading, and drops the pages that the handler has not begun. The next reader fetches those again. */
  leave(): void {
    if (this.#stage !== "reading") return;
    this.#stage = "leaving";
    void this.#around.context.finishBatch(this.id).then(() => {
      this.#stage = "left";
      this.#around.onDone();
    });
  }

  async read(limit: ShardLimit, intervalMs: number, memoryBytes: number): Promise<Page<KinesisRecord>[]> {
    this.#intervalMs = intervalMs;
    this.#isFetching = true;
    if (this.#gauge.isPollDue(intervalMs)) await this.#fetch(limit, intervalMs, memoryBytes);
    const pages = this.#takePage(limit.maxRecords);
    this.#isFetching = false;
    this.#settle();
    return pages;
  }

  /** Polls until the shard is up to date, a limit is reached or the interval is over. */
  async #fetch(limit: ShardLimit, intervalMs: number, memoryBytes: number): Promise<void> {
    const { context, changes } = this.#around;
    const [pace, fetched] = [toPace(limit, intervalMs), this.#fetched];
    // Where calls are rarer than batches, one call fetches for all the batches until the next.
    const batches = Math.max(1, pace.pollIntervalMs / intervalMs);
    const wanted = Math.ceil(batches * limit.maxRecords);
    let bytesLeft = Math.min(memoryBytes, (batches * intervalMs * pace.bytesASecond) / 1000);
    const endsAt = context.clock.now() + intervalMs;

    for (let isFirst = true; !this.#cursor.isAtEnd && fetched.records.length < limit.maxRecords; isFirst = false) {
      const callAt = Math.max(context.clock.now(), this.#pacing.nextCallAt(pace));
      // A further call must leave time for the next batch's first.
      if (callAt + (isFirst ? 0 : pace.pollIntervalMs / 2) >= endsAt) return;
      await changes.sleepUntil(callAt);
      if (!this.isActive || context.signal.aborted) return;
      const page = await this.#poll(pace, this.#pacing.recordsToAsk(pace, wanted - fetched.records.length, bytesLeft));
      if (!page) continue;
      fetched.records = fetched.records.concat(page.records);
      if (page.records.length > 0) fetched.bytes += page.bytes;
      bytesLeft -= page.bytes;
      // A page can be empty with records still ahead. Only a lag of zero means that there are none.
      if (page.behindMs === 0 || bytesLeft < this.#pacing.recordBytes) return;
    }
  }

  /** Undefined if the call failed. */
  async #poll(pace: Pace, most: number) {
    const { context, skipGap } = this.#around;
    this.#cursor.position = skipGap(this.id, this.#cursor.position);
    try {
      const polledAt = context.clock.now();
      const page = await this.#cursor.fetch(most, () => this.#pacing.noteCall(pace, context.clock.now()));
      this.#pacing.notePage(page);
      this.#gauge.notePoll(polledAt, page);
      this.#failures = 0;
      this.fault = undefined;
      return page;
    } catch (error) {
      await this.#noteFailure(error as Error);
      return undefined;
    }
  }

  #takePage(most: number): Page<KinesisRecord>[] {
    const fetched = this.#fetched;
    const records = fetched.records.splice(0, most);
    if (records.length === 0) return [];
    const bytes = Math.round((fetched.bytes * records.length) / (records.length + fetched.records.length));
    fetched.bytes -= bytes;
    this.#uncommitted++;
    const commitPart = (count: number) =>
      this.claim.commit(positionPast(this.claim.position, records[count - 1] as KinesisRecord), this.#intervalMs);
    const commit = () =>
      commitPart(records.length).finally(() => {
        this.#uncommitted--;
        this.#settle();
      });
    const position = (index: number) => formatPosition(records[index] ?? {});
    // The handler gets copies, since it may change its records.
    const copies = records.map((record) => ({ ...record }));
    return [{ shard: this.id, records: copies, bytes, commit, commitPart, position, isHeld: () => this.isActive }];
  }

  /** Once all fetched records are committed, the checkpoint moves past empty pages. A quiet shard then has no gap. */
  #settle(): void {
    if (this.#isSettled) this.claim.position = this.#cursor.position;
    if (this.isDone) this.#around.onDone();
  }

  async #noteFailure(error: Error): Promise<void> {
    const { view, context } = this.#around;
    if (STALE_ERRORS.includes(error.name)) {
      this.#cursor.dropIterator();
      await view.verify();
    }
    const isBadSequence = error.name === "InvalidArgumentException" && this.#cursor.position.sequenceNumber;
    if (!this.#gauge.hasPolled && (isBadSequence || /AccessDenied/.test(error.name))) {
      throw new Error(`${this.id} cannot be read: ${error.message}`, { cause: error });
    }
    if (error.name === "ExpiredIteratorException") return;
    const isThrottled = error.name === "ProvisionedThroughputExceededException";
    if (!isThrottled) this.fault = `${this.id} cannot be read: ${error.message || error.name}`;
    context.emit(isThrottled ? { type: "throttled", shard: this.id } : { type: "source-failed", error });
    this.#pacing.pauseUntil(context.clock.now() + backoffMs(context.random, ++this.#failures, ...RETRY_MS));
  }
}
