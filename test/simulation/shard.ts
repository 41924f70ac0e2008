// One shard of a simulated stream. Its records are their own numbers, and arrive at a steady rate.
import { START, type VirtualClock } from "./clock.ts";

export class Shard {
  readonly id: string;
  /** How many records its readers have marked as done. */
  committed = 0;
  readonly #clock: VirtualClock;
  readonly #arrivals: number;
  readonly #backlog: number;

  constructor(id: string, clock: VirtualClock, arrivals: number, backlog: number) {
    this.id = id;
    [this.#clock, this.#arrivals, this.#backlog] = [clock, arrivals, backlog];
  }

  get arrived(): number {
    return Math.floor(this.#backlog + (this.#arrivals * (this.#clock.now() - START)) / 1000);
  }

  get lag(): number {
    return this.arrived - this.committed;
  }

  /** A backlog is as old as if it had built up at the rate of arrivals, but no older than an hour. */
  arrivalTime(record: number): number {
    return START + Math.max(-3_600_000, (1000 * (record - this.#backlog)) / this.#arrivals);
  }
}
