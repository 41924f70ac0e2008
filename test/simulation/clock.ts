// A clock that jumps to the next timer as soon as nothing else can happen.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Clock } from "../../shared/clock.ts";

export const START = Date.UTC(2026, 5, 1, 12);

interface Timer {
  at: number;
  wake(): void;
}

export class VirtualClock implements Clock {
  #time = START;
  /** The next to fire comes last. Of two that are due together, the one that was set first fires first. */
  readonly #timers: Timer[] = [];
  readonly #settle: () => Promise<unknown>;

  /** `settle` resolves once all work that needs no time has been done. Without I/O, one turn of the event loop does. */
  constructor(settle: () => Promise<unknown> = nextTurn) {
    this.#settle = settle;
  }

  readonly now = (): number => this.#time;

  readonly setTimer = (wake: () => void, ms: number): (() => void) => {
    const timer = { at: this.#time + Math.ceil(ms), wake };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => {
      const index = this.#timers.lastIndexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  };

  readonly sleep = (ms: number): Promise<void> => new Promise((wake) => this.setTimer(wake, ms));

  /** As if every process had been suspended for that long. */
  jump(ms: number): void {
    this.#time += ms;
  }

  /** Lets `ms` pass, or less if `isOver` comes true. Returns whether it did. */
  async run(ms: number, isOver: () => unknown = () => false): Promise<boolean> {
    const end = this.#time + ms;
    for (await this.#settle(); !isOver(); await this.#settle()) {
      const dueAt = this.#timers.at(-1)?.at ?? Infinity;
      this.#time = Math.max(this.#time, Math.min(end, dueAt));
      if (dueAt > end) return false;
      this.#timers.pop()?.wake();
    }
    return true;
  }

  async until(isOver: () => unknown, mostMs = 120_000): Promise<void> {
    if (!(await this.run(mostMs, isOver))) throw new Error(`Still waiting after ${mostMs} ms for ${isOver}`);
  }

  /** Lets time pass until `work` settles. */
  async finish<Result>(work: Promise<Result>, mostMs?: number): Promise<Result> {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
    };
    work.then(settle, settle);
    await this.until(() => isSettled, mostMs);
    return work;
  }
}
