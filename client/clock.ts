/** All that the client knows of time, so that a test can run it on its own. */
export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Calls `wake` once, after `ms`. Returns the way to cancel that. */
  setTimer(wake: () => void, ms: number): () => void;
}

/** Node would fire a longer timer at once. Whoever wakes early waits again. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  setTimer(wake, ms) {
    const timer = setTimeout(wake, Math.min(Math.ceil(ms), LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

/** Where loops wait for a time, for news from another loop, or for the end. */
export class Bell {
  readonly #clock: Clock;
  readonly #signal: AbortSignal | undefined;
  readonly #waiting = new Set<() => void>();

  /** Once `signal` aborts, nobody waits. */
  constructor(clock: Clock, signal?: AbortSignal) {
    this.#clock = clock;
    this.#signal = signal;
    signal?.addEventListener("abort", this.ring);
  }

  readonly ring = (): void => {
    for (const wake of this.#waiting) wake();
  };

  /** Until the next ring, or `time` if that comes first. */
  wait(time = Infinity): Promise<void> {
    const ms = time - this.#clock.now();
    if (ms <= 0 || this.#signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = () => {
        this.#waiting.delete(wake);
        cancel?.();
        resolve();
      };
      const cancel = ms < Infinity ? this.#clock.setTimer(wake, ms) : undefined;
      this.#waiting.add(wake);
    });
  }

  /** Until `time`, whatever rings. */
  async sleepUntil(time: number): Promise<void> {
    while (this.#clock.now() < time && !this.#signal?.aborted) await this.wait(time);
  }
}

/** Doubles with each failure in a row, up to `mostMs`. The jitter keeps a fleet from retrying in step. */
export const backoffMs = (failures: number, firstMs: number, mostMs: number): number =>
  Math.min(mostMs, firstMs * 2 ** (failures - 1)) * (1 + Math.random() / 2);
