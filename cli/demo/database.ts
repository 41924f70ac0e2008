// A model of a database that an app shares with stream consumers. Writes share its speed evenly, and the app's queries
// wait as in any queue: the longer, the fuller it is.
import type { Clock } from "../../shared/clock.ts";
import { SECOND_MS } from "../../shared/time.ts";

const STEP_MS = 20;
const IDLE_APP_MS = 20;
/** The app always gets this share of the database, so its latency has a ceiling. */
const APP_SHARE = 0.07;
/** The app's latency follows the load of about this long. */
const LOAD_SPAN_MS = 2 * SECOND_MS;

export class Database {
  /** Rows a second. */
  capacity: number;
  readonly #clock: Clock;
  readonly #writes = new Set<{ rows: number; finish(): void }>();
  #load = 0;
  #steppedAt: number;
  #cancelStep = () => {};

  constructor(clock: Clock, capacity: number) {
    [this.#clock, this.capacity, this.#steppedAt] = [clock, capacity, clock.now()];
    this.#step();
  }

  get appMs(): number {
    return IDLE_APP_MS / Math.max(APP_SHARE, 1 - this.#load);
  }

  write(rows: number): Promise<void> {
    return new Promise((finish) => this.#writes.add({ rows, finish }));
  }

  close(): void {
    this.#cancelStep();
  }

  #step(): void {
    const elapsedMs = Math.max(1, this.#clock.now() - this.#steppedAt);
    this.#steppedAt += elapsedMs;
    const possible = (this.capacity * elapsedMs) / SECOND_MS;
    let spare = possible;
    // The smallest come first, so that what they leave goes to the others.
    const writes = [...this.#writes].sort((a, b) => a.rows - b.rows);
    for (const [index, write] of writes.entries()) {
      const done = Math.min(write.rows, spare / (writes.length - index));
      spare -= done;
      write.rows -= done;
      if (write.rows <= 0 && this.#writes.delete(write)) write.finish();
    }
    this.#load += (1 - spare / possible - this.#load) * Math.min(1, elapsedMs / LOAD_SPAN_MS);
    this.#cancelStep = this.#clock.setTimer(() => this.#step(), STEP_MS);
  }
}
