// Says when a shard's next batch may start. The service keeps that time, because it alone sees the batches of every
// instance. This asks for it, and keeps it in the service's place during an outage.
import { SECOND_MS } from "../../shared/time.ts";
import type { BatchStats } from "../events.ts";
import type { Reporter } from "../reporter.ts";

/** An older answer may have missed too many batches of other instances. */
const FRESH_INTERVALS = 2;
/** After two failed requests in a row, none is made for this long, so that a service that hangs costs little time. */
const REST_MS = 5 * SECOND_MS;

export class Pace {
  /** When the rate will have covered the batches so far. */
  readyAt = 0;
  /** Whether this instance alone knows of the last batch. */
  hasUnreportedBatch = false;
  /** When to ask the service again, if no batch is reported before. */
  askAt = 0;
  readonly #reporter: Reporter;
  #hasAnswer = false;
  #failures = 0;

  constructor(reporter: Reporter) {
    this.#reporter = reporter;
  }

  /** The most records for one batch. */
  get batchSize(): number {
    const { inForce, limits } = this.#reporter;
    if (limits.mode === "observe") return Infinity;
    return inForce.rate > 0 ? Math.max(1, Math.floor((inForce.rate * limits.batchIntervalMs) / SECOND_MS)) : 0;
  }

  /** Counts a call of the handler against the rate. */
  spend(records: number, startedAt: number): void {
    const { inForce, limits } = this.#reporter;
    if (limits.mode === "observe" || inForce.rate === 0) return;
    this.readyAt = Math.max(this.readyAt, startedAt) + (records * SECOND_MS) / inForce.rate;
    this.hasUnreportedBatch = true;
  }

  /** Reports a batch or a heartbeat. Throws if the first answer shows a mistake in the set-up. */
  async report(batch?: BatchStats): Promise<void> {
    const reporter = this.#reporter;
    if (this.#failures > 1 && reporter.clock.now() < this.askAt) return batch && reporter.inForce.learn(batch);
    const error = await reporter.send(batch);
    const now = reporter.clock.now();
    if (error && !error.isOutage && !this.#hasAnswer) throw error;
    this.#failures = error ? this.#failures + 1 : 0;
    if (error) {
      this.askAt = this.#failures > 1 ? now + REST_MS : now;
      return;
    }
    this.#hasAnswer = true;
    const freshMs = reporter.limits.batchIntervalMs * (this.batchSize > 0 ? FRESH_INTERVALS : 1);
    this.askAt = Math.min(now + freshMs, reporter.inForce.expiresAt);
    if (batch) this.hasUnreportedBatch = false;
    const ownDebtUntil = this.hasUnreportedBatch ? this.readyAt : 0;
    this.readyAt = Math.max(ownDebtUntil, now + (reporter.limits.waitMs ?? 0));
  }
}
