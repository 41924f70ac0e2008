// What a worker knows of its stream: its shards and retention, and that it is still the stream that the worker opened.
import { indexChildren } from "../../shared/kinesis/lineage.ts";
import type { KinesisShard } from "../../shared/kinesis/shards.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import type { SteadyClock } from "../clock.ts";
import type { Stream } from "./stream.ts";

/** An account may describe streams only 20 times a second. */
const SUMMARY_FRESH_MS = 15 * MINUTE_MS;
/** The least time between two lookups that are made to check an answer. */
const RECHECK_MS = SECOND_MS;
/** A list is kept for `claimMs`, or this long if it takes several calls. */
const LONG_LIST = { shards: 1000, freshMs: MINUTE_MS };

export class StreamGoneError extends Error {
  override readonly name = "StreamGoneError";
}

type Summary = Awaited<ReturnType<Stream["describe"]>>;

/** Returns a function that calls `lookUp`, unless the last call began less than `freshMs` ago. */
function unlessFresh(clock: SteadyClock, lookUp: () => Promise<void>, calledAt = -Infinity) {
  let last = Promise.resolve();
  return (freshMs: number): Promise<void> => {
    if (clock.now() - calledAt < freshMs) return last;
    calledAt = clock.now();
    last = lookUp().catch((error) => {
      calledAt = -Infinity;
      throw error;
    });
    return last;
  };
}

export class StreamView {
  shards: KinesisShard[] = [];
  children = new Map<string, string[]>();
  readonly #clock: SteadyClock;
  readonly #describe: (freshMs: number) => Promise<void>;
  readonly #list: (freshMs: number) => Promise<void>;
  #summary: Summary;

  constructor(stream: Stream, summary: Summary, clock: SteadyClock) {
    this.#summary = summary;
    this.#clock = clock;
    const describe = async () => {
      const latest = await stream.describe().catch((error) => {
        if (error.name !== "ResourceNotFoundException") throw error;
        throw new StreamGoneError(`The Kinesis stream "${stream.name}" has been deleted.`, { cause: error });
      });
      if (latest.createdAt !== summary.createdAt) {
        const advice = "Start the worker again to read the new one, which has checkpoints of its own.";
        throw new StreamGoneError(`The Kinesis stream "${stream.name}" has been deleted and made anew. ${advice}`);
      }
      this.#summary = latest;
    };
    this.#describe = unlessFresh(clock, describe, clock.now());
    this.#list = unlessFresh(clock, async () => {
      const listed = await stream.listShards().catch((error) => this.verify().then(() => Promise.reject(error)));
      // A stream that was made anew uses the same shard ids, but other sequence numbers.
      if (this.shards[0] && this.shards[0].firstSequenceNumber !== listed[0]?.firstSequenceNumber) await describe();
      this.shards = listed;
      this.children = indexChildren(listed);
    });
  }

  /** The arrival time before which records have passed retention. */
  get horizon(): number {
    return this.#clock.wallTime() - this.#summary.retentionMs;
  }

  /** Whether records that arrived after this time have passed retention. None arrived before the stream was made. */
  hasExpired(doneUntil: number): boolean {
    return Math.max(doneUntil, Date.parse(this.#summary.createdAt ?? "") || 0) < this.horizon;
  }

  listShards(freshMs: number): Promise<void> {
    return this.#list(this.shards.length > LONG_LIST.shards && freshMs > 0 ? LONG_LIST.freshMs : freshMs);
  }

  refreshRetention(): Promise<void> {
    return this.#describe(SUMMARY_FRESH_MS);
  }

  /** Throws a `StreamGoneError` if the stream has been deleted or replaced. If Kinesis does not say, it passes. */
  async verify(): Promise<void> {
    await this.#describe(RECHECK_MS).catch((error) => error instanceof StreamGoneError && Promise.reject(error));
  }

  async isClosed(shard: string): Promise<boolean> {
    await this.#list(RECHECK_MS);
    return !this.shards.some(({ id, isOpen }) => id === shard && isOpen);
  }
}
