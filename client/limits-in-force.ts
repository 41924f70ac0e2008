// What a worker may read now: the service's last limits while they are valid, and a fallback once they are not.
import type { Clock } from "../shared/clock.ts";
import type { Limits } from "../shared/contract/limits.ts";
import { nextSlotTime } from "../shared/contract/slots.ts";
import { LEAST_OPEN_BATCH } from "../shared/control/open-batch.ts";
import { toBatchLimits } from "./batch-limits.ts";
import type { BatchStats, Emit } from "./events.ts";
import { Fallback } from "./fallback.ts";
import { requireAtLeast, type WorkerOptions } from "./options.ts";
import type { BatchLimits, ShardState } from "./source.ts";

const DEFAULT_INTERVAL_MS = 1000;
const DEFAULT_START_RATE = 10;

/** Limits that have already expired, so that only their fallback rate applies. */
const startLimits = (rate: number, batchIntervalMs: number, mode: Limits["mode"] = "enforce"): Limits => ({
  rate,
  fallbackRate: rate,
  maxRecords: 0,
  batchIntervalMs,
  limitedBy: "startRate",
  validForMs: 0,
  mode,
  maxQueuedBatches: 1,
  shards: {},
});

export class LimitsInForce {
  /** The last limits that the service gave. They may have expired. */
  last: Limits;
  isFallingBack = false;
  readonly #clock: Clock;
  readonly #emit: Emit;
  #validUntil = 0;
  /** A time at which the service would have a batch begin, so that it does not collide with other workers'. */
  #slotAt: number | undefined;
  #fallback: Fallback;
  /** Whether the user or the service has given a rate. */
  #hasRate: boolean;
  #safeRates = new Map<string, number>();

  constructor({ startRate, batchIntervalMs = DEFAULT_INTERVAL_MS, mode }: WorkerOptions, clock: Clock, emit: Emit) {
    const rate = requireAtLeast("startRate", startRate ?? DEFAULT_START_RATE, 0);
    requireAtLeast("batchIntervalMs", batchIntervalMs, 1);
    this.last = mode
      ? startLimits((1000 * LEAST_OPEN_BATCH) / batchIntervalMs, batchIntervalMs, "observe")
      : startLimits(rate, batchIntervalMs);
    this.isFallingBack = mode === "off";
    this.#fallback = new Fallback(this.last);
    this.#hasRate = startRate !== undefined || mode !== undefined;
    this.#clock = clock;
    this.#emit = emit;
  }

  /** The records a second that the worker may read now. */
  get rate(): number {
    return this.#isValid() ? this.last.rate : this.#fallback.rate;
  }

  /** When the limits run out, or Infinity if they have. */
  get expiresAt(): number {
    return this.#isValid() ? this.#validUntil : Infinity;
  }

  nextBatchLimits(shards: ShardState[]): BatchLimits {
    return this.#isValid() ? toBatchLimits(this.last) : this.#fallback.nextBatchLimits(shards);
  }

  /** When to read next, after a read at `startedAt`: an interval later, or at the worker's slot if it has one. */
  nextReadAt(startedAt: number, intervalMs: number): number {
    const dueAt = startedAt + intervalMs;
    return this.#slotAt === undefined ? dueAt : nextSlotTime(this.#slotAt, dueAt, intervalMs);
  }

  /** Takes the answer to a request that was sent at `sentAt` and named `shards`. */
  replace(limits: Limits, sentAt: number, shards: ShardState[]): void {
    this.last = limits;
    this.#validUntil = sentAt + limits.validForMs;
    this.#slotAt = limits.startInMs === undefined ? undefined : this.#clock.now() + limits.startInMs;
    this.#fallback = new Fallback(limits);
    this.#hasRate = true;
    const readable = shards.filter(({ state }) => !state);
    this.#safeRates = new Map(readable.map(({ id }) => [id, limits.fallbackRate / readable.length]));
  }

  /** Limits last longer so that reports can be held. Once a request has failed, that reason is gone. */
  noteFailedRequest(sentAt: number): void {
    const { validForMs, hold } = this.last;
    this.#validUntil = Math.min(this.#validUntil, sentAt + validForMs - (hold?.forMs ?? 0));
  }

  learn(batch: BatchStats): void {
    this.#fallback.learn(batch);
  }

  safeRate(shard: string): number | undefined {
    return this.#safeRates.get(shard);
  }

  /** Takes the rate that the shards' earlier readers left, unless there is a better one. */
  inheritRate(findRate: () => number | undefined): void {
    const rate = this.#hasRate ? undefined : findRate();
    if (rate === undefined || rate === this.last.rate) return;
    this.last = startLimits(rate, this.last.batchIntervalMs);
    this.#fallback = new Fallback(this.last);
    this.isFallingBack = false;
  }

  #isValid(): boolean {
    if (this.#clock.now() < this.#validUntil) return true;
    if (!this.isFallingBack) this.#emit({ type: "fallback", rate: this.#fallback.rate });
    this.isFallingBack = true;
    return false;
  }
}
