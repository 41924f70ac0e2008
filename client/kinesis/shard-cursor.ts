// Steps through one shard, call by call. It keeps the iterator, resumes after a position, and knows the shard's end.
import { MINUTE_MS } from "../../shared/time.ts";
import type { SteadyClock } from "../clock.ts";
import { unpackAll } from "./aggregates.ts";
import type { KinesisRecord, ResolvedOptions } from "./options.ts";
import { isPast, type Position, positionPast } from "./positions.ts";
import type { Stream } from "./stream.ts";
import type { StreamView } from "./stream-view.ts";

/** Arrival times are approximate, so a seek by time begins this much early. */
const SEEK_MARGIN_MS = MINUTE_MS;

export interface CursorContext {
  stream: Stream;
  view: StreamView;
  options: ResolvedOptions;
}

export interface Fetched {
  records: KinesisRecord[];
  /** How many records that was for Kinesis, to which an aggregate is one. */
  storedRecords: number;
  bytes: number;
  behindMs: number;
}

export class ShardCursor {
  /** How far fetching has got. */
  position: Position;
  isAtEnd = false;
  readonly #shard: string;
  readonly #around: CursorContext;
  readonly #clock: SteadyClock;
  #iterator: string | undefined;
  /** Whether the iterator may still be before the position. */
  #isResuming = true;
  /** Set once the shard is known to be empty up to this time, and the iterator is to be moved there. */
  #quietUntil: number | undefined;
  /** Answers since the last record that had neither a next iterator nor children. */
  #bareEnds = 0;

  constructor(shard: string, position: Position, around: CursorContext, clock: SteadyClock) {
    this.#shard = shard;
    this.position = position;
    this.#around = around;
    this.#clock = clock;
  }

  dropIterator(): void {
    this.#iterator = undefined;
  }

  /** `onCall` runs just before the call that counts against the shard's quota. */
  async fetch(most: number, onCall: () => void): Promise<Fetched> {
    const { stream, view, options } = this.#around;
    if (!this.#iterator) {
      const from = this.#quietUntil === undefined ? this.position : { startAt: this.#quietUntil };
      this.#iterator = await stream.seek(this.#shard, from);
      this.#isResuming = true;
    }
    const polledAt = this.#clock.wallTime();
    onCall();
    const page = this.#iterator ? await stream.getRecords(this.#shard, this.#iterator, most) : undefined;
    const { records: stored = [], bytes = 0, behindMs = 0, next, hasChildren, answeredAt = polledAt } = page ?? {};

    // An answer can lack its iterator by mistake. Unless it names the children, a second answer must confirm it.
    this.#bareEnds = stored.length > 0 ? 0 : this.#bareEnds + Number(!next);
    if (!next) this.#iterator = undefined;
    this.isAtEnd = !next && (hasChildren || (this.#bareEnds > 1 && (await view.isClosed(this.#shard))));
    this.#iterator = next;

    const records = this.#dropHandled(options.unpackAggregates ? unpackAll(stored) : stored);
    const last = records.at(-1);
    if (last) [this.position, this.#quietUntil] = [positionPast(this.position, last), undefined];
    // A drained shard's lag says nothing of how far its children have been read.
    else if (next && stored.length === 0) this.#passEmptyPage(polledAt, answeredAt, behindMs);
    return { records, storedRecords: stored.length, bytes, behindMs };
  }

  #dropHandled(records: KinesisRecord[]): KinesisRecord[] {
    if (!this.#isResuming) return records;
    const first = records.findIndex((record) => isPast(record, this.position, this.#around.options.unpackAggregates));
    this.#isResuming = first < 0;
    return first < 0 ? [] : records.slice(first);
  }

  #passEmptyPage(polledAt: number, answeredAt: number, behindMs: number): void {
    const { doneUntil, caughtUpAt = 0, startAt } = this.position;
    this.position = { ...this.position, doneUntil: Math.max(doneUntil, polledAt - behindMs) };
    if (behindMs === 0) {
      // If either clock is ahead, a seek to its time would skip records. So the earlier counts.
      this.position.caughtUpAt = Math.min(polledAt, answeredAt);
    } else if (this.#quietUntil === undefined && polledAt - behindMs < caughtUpAt - SEEK_MARGIN_MS) {
      // Kinesis would take hundreds of empty pages to cross what an earlier reader has found to be empty.
      this.#quietUntil = Math.max(startAt, caughtUpAt - SEEK_MARGIN_MS);
      this.#iterator = undefined;
    }
  }
}
