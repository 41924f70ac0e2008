// What a shard's polls show: how far behind its reader is, and whether it is so quiet that it can be polled less often.
import type { Clock } from "../../shared/clock.ts";
import type { Fetched } from "./shard-cursor.ts";

/**
 * For this many intervals after its next poll was due, a shard with no lag still has none. Then lag grows with time.
 */
const FRESH_INTERVALS = 2;
/** A quiet shard's polls are spaced by this share of the time for which it has been quiet. */
const IDLE_SHARE = 0.1;

export class LagGauge {
  readonly #clock: Clock;
  readonly #idlePollMs: number;
  #last: { polledAt: number; behindMs: number; isCrossing: boolean } | undefined;
  #quietSince: number | undefined;

  constructor(clock: Clock, idlePollMs: number) {
    this.#clock = clock;
    this.#idlePollMs = idlePollMs;
  }

  get hasPolled(): boolean {
    return this.#last !== undefined;
  }

  notePoll(polledAt: number, { records, behindMs }: Fetched): void {
    const isEmpty = records.length === 0;
    const isCrossing = isEmpty && behindMs > 0 && behindMs < (this.#last?.behindMs || Infinity);
    this.#last = { polledAt, behindMs, isCrossing };
    this.#quietSince = isEmpty && behindMs === 0 ? (this.#quietSince ?? polledAt) : undefined;
  }

  /** Polls come with batches, so one is due in the batch that is nearest to its time. */
  isPollDue(intervalMs: number): boolean {
    return this.#clock.now() + intervalMs / 2 >= (this.#last?.polledAt ?? 0) + this.#idleMs;
  }

  /** Unknown until the first poll, and while empty pages cross a quiet stretch, behind which there may be nothing. */
  lagMs(intervalMs: number, hasUnread: boolean): number | undefined {
    if (!this.#last || this.#last.isCrossing) return undefined;
    const { polledAt, behindMs } = this.#last;
    const sinceMs = Math.round(this.#clock.now() - polledAt);
    const isFresh = behindMs === 0 && !hasUnread && sinceMs <= this.#idleMs + FRESH_INTERVALS * intervalMs;
    return isFresh ? 0 : behindMs + sinceMs;
  }

  get #idleMs(): number {
    const quietMs = this.#last && this.#quietSince !== undefined ? this.#last.polledAt - this.#quietSince : 0;
    return Math.min(this.#idlePollMs, IDLE_SHARE * quietMs);
  }
}
