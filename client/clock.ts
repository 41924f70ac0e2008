// Time and waiting: a clock that never steps back, wake-ups between loops, back-off and deadlines.
import { type Clock, type Draw, systemClock } from "../shared/clock.ts";

/** A clock whose `now` never steps back, so that it can measure and schedule. */
export interface SteadyClock extends Clock {
  /** The time as the host gives it, for dates that others will read. */
  wallTime(): number;
}

export function steadyClock(clock: Clock, onStepBack: (ms: number) => void): SteadyClock {
  let lastWallTime = clock.now();
  let aheadMs = 0;
  function now(): number {
    const stepMs = lastWallTime - clock.now();
    lastWallTime -= stepMs;
    if (stepMs > 0) {
      aheadMs += stepMs;
      onStepBack(stepMs);
    }
    return lastWallTime + aheadMs;
  }
  return {
    now,
    wallTime: () => now() - aheadMs,
    setTimer(wake, ms) {
      const [dueAt, aheadBeforeMs] = [now() + ms, aheadMs];
      return clock.setTimer(() => {
        // A step hides how much time passed around it, but a timer that has fired tells.
        const shortMs = dueAt - now();
        if (aheadMs > aheadBeforeMs && shortMs > 0) aheadMs += shortMs;
        wake();
      }, ms);
    },
  };
}

/** One loop waits on it, and another notifies it when something has changed. */
export class ConditionVariable {
  readonly #clock: Clock;
  readonly #signal: AbortSignal | undefined;
  readonly #waiting = new Set<() => void>();

  /** Once `signal` aborts, every wait ends at once. */
  constructor(clock: Clock, signal?: AbortSignal) {
    this.#clock = clock;
    this.#signal = signal;
    signal?.addEventListener("abort", this.notifyAll);
  }

  readonly notifyAll = (): void => {
    for (const wake of this.#waiting) wake();
  };

  /** Waits until it is next notified, or `time` if that comes first. */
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

  /** Waits until `time`, whether or not it is notified. */
  async sleepUntil(time: number): Promise<void> {
    while (this.#clock.now() < time && !this.#signal?.aborted) await this.wait(time);
  }
}

/** Doubles with each failure in a row, up to `mostMs`. The jitter keeps a fleet from retrying in step. */
export const backoffMs = (random: Draw, failures: number, firstMs: number, mostMs: number): number =>
  Math.min(mostMs, firstMs * 2 ** (failures - 1)) * (1 + random() / 2);

const DEADLINE_STEPS = 10;

/**
 * Runs `call` with a signal that aborts after `ms`. The time is counted in steps, so that a handler which blocks the
 * event loop uses up one of them, and an answer that arrived meanwhile is not taken for an outage.
 */
export async function withDeadline<Answer>(
  ms: number,
  call: (signal: AbortSignal) => Promise<Answer>,
  clock: Clock = systemClock,
): Promise<Answer> {
  const deadline = new AbortController();
  let cancel = () => {};
  function wait(steps: number): void {
    if (steps > 0) cancel = clock.setTimer(() => wait(steps - 1), ms / DEADLINE_STEPS);
    else deadline.abort(new DOMException(`The deadline of ${ms} ms passed`, "TimeoutError"));
  }
  wait(DEADLINE_STEPS);
  try {
    return await call(deadline.signal);
  } finally {
    cancel();
  }
}
