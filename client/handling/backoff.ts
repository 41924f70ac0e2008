// When the sink may next be called. Each failure doubles the wait, and two successes halve it. So a rare failure costs
// little, and a sink that refuses many calls gets fewer from every worker, the lucky ones too.
import type { Clock, Draw } from "../../shared/clock.ts";
import { backoffMs } from "../clock.ts";

/** The waits are a quarter, a half and the whole of an interval, or of this time if that is shorter. */
const LONGEST_MS = 10_000;
const MOST_LEVELS = 3;
/** A wait that the sink asks for grows by up to this share, so that the workers do not all come back together. */
const ASKED_JITTER = 0.1;

export class Backoff {
  /** No call may begin before this. */
  until = 0;
  /** A call had better wait until then, if that lets it take more records. */
  gatherUntil = 0;
  readonly #clock: Clock;
  readonly #random: Draw;
  readonly #intervalMs: () => number;
  #level = 0;

  constructor(clock: Clock, random: Draw, intervalMs: () => number) {
    this.#intervalMs = intervalMs;
    this.#clock = clock;
    this.#random = random;
  }

  noteFailure(askedMs = 0): void {
    this.#level = Math.min(this.#level + 1, MOST_LEVELS);
    this.until = this.#clock.now() + Math.max(this.#drawWaitMs(), askedMs * (1 + ASKED_JITTER * this.#random()));
  }

  noteSuccess(): void {
    this.#level = Math.max(0, this.#level - 1 / 2);
    this.gatherUntil = this.#level > 1 ? this.#clock.now() + this.#drawWaitMs() : 0;
  }

  #drawWaitMs(): number {
    const firstMs = Math.min(this.#intervalMs(), LONGEST_MS) / 2 ** (MOST_LEVELS - 1);
    return backoffMs(this.#random, this.#level, firstMs, Infinity);
  }
}
