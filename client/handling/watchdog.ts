// Runs the user's code, one call at a time, and bounds how long the worker waits for it.

import type { Clock } from "../../shared/clock.ts";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { ConditionVariable } from "../clock.ts";

/** When a stop or a handover waits for a call, the call gets at least this long. A container gets 30 s as a rule. */
const GRACE_MS = 20 * SECOND_MS;
/** It also gets this many times as long as the slowest call that has succeeded. */
const GRACE_PER_SLOWEST = 3;
/** An aborted call gets this long to end. After that it is left running, and counts as hung. */
const WIND_DOWN_MS = SECOND_MS;
/** How long after its last failure a stalled worker asks for shards again. */
const REST_MS = { failed: MINUTE_MS, hung: HOUR_MS };

export class Watchdog {
  /** Calls that were aborted, and have still not ended. */
  hungCalls = 0;
  /** For a worker whose own time is limited: a call that is still running then is aborted. */
  deadline = Infinity;
  readonly #clock: Clock;
  readonly #timeoutMs: () => number;
  readonly #changes: ConditionVariable;
  #hurriedBy = Infinity;
  #slowestMs = 0;
  /** The failures since the last success. */
  #failing: { since: number; lastAt: number; count: number } | undefined;

  constructor(clock: Clock, timeoutMs: () => number) {
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
    this.#changes = new ConditionVariable(clock);
  }

  /** True if nothing has succeeded for as long as one call may take, in more than one try. */
  get isStalled(): boolean {
    const { since = 0, lastAt = 0, count = 0 } = this.#failing ?? {};
    const restMs = this.hungCalls > 0 ? REST_MS.hung : REST_MS.failed;
    return count > 1 && lastAt - since >= this.#timeoutMs() && this.#clock.now() < lastAt + restMs + this.#timeoutMs();
  }

  noteSuccess(): void {
    this.#failing = undefined;
  }

  noteFailure(startedAt: number): void {
    const { since = startedAt, count = 0 } = this.#failing ?? {};
    this.#failing = { since, lastAt: this.#clock.now(), count: count + 1 };
  }

  /** Cuts the time that calls may take, until `relax`, because something waits for them. */
  hurry(intervalMs: number): void {
    const graceMs = Math.max(GRACE_MS, 2 * intervalMs, GRACE_PER_SLOWEST * this.#slowestMs);
    this.#hurriedBy = Math.min(this.#hurriedBy, this.#clock.now() + graceMs);
    this.#changes.notifyAll();
  }

  relax(): void {
    this.#hurriedBy = Infinity;
  }

  /**
   * Rejects if `call` fails or takes too long. An aborted call has failed even if it returns, as it may have cut its
   * work short.
   */
  async run(call: (signal: AbortSignal) => unknown): Promise<void> {
    const [clock, aborting] = [this.#clock, new AbortController()];
    const startedAt = clock.now();
    const work = (async () => call(aborting.signal))();
    let hasEnded = false;
    const end = () => {
      hasEnded = true;
      this.#changes.notifyAll();
    };
    const ending = work.then(end, end);
    const waitUntil = async (time: () => number) => {
      // The first wait is unconditional, so that a call which blocked the event loop and then returned is not late.
      do await this.#changes.wait(Math.max(time(), clock.now() + 1));
      while (!hasEnded && clock.now() < time());
    };

    await waitUntil(() => Math.min(startedAt + this.#timeoutMs(), this.#hurriedBy, this.deadline));
    if (hasEnded) {
      await work;
      this.#slowestMs = Math.max(this.#slowestMs, clock.now() - startedAt);
      return;
    }
    const abortedAt = clock.now();
    aborting.abort(
      new DOMException(`The call was aborted after ${Math.round(abortedAt - startedAt)} ms.`, "TimeoutError"),
    );
    this.hungCalls++;
    void ending.then(() => this.hungCalls--);
    await waitUntil(() => abortedAt + WIND_DOWN_MS);
    throw aborting.signal.reason;
  }
}
