// What a worker reads while it has no valid limits: never more than the last `fallbackRate`, and less if batches overrun.
import type { Limits } from "../shared/contract/limits.ts";
import { openBatchSize } from "../shared/control/open-batch.ts";
import { maxBy } from "../shared/numbers.ts";
import { reduceLimits } from "./batch-limits.ts";
import type { BatchStats } from "./events.ts";
import type { BatchLimits, ShardState } from "./source.ts";

/** The fraction of an interval that a batch should take. */
const TARGET = 0.9;
const MAX_GROWTH = 1.25;
/** Times within this factor of each other count as the same. */
const ALIKE = 1.25;

export class Fallback {
  readonly #last: Limits;
  #ceiling = Infinity;
  /** In observe mode, where the worker is not slowed. */
  #openBatch: number | undefined;
  #firstOverrun: BatchStats | undefined;
  #credit = 0;
  #turn = 0;

  constructor(last: Limits) {
    this.#last = last;
  }

  get rate(): number {
    if (this.#openBatch) return (1000 * this.#openBatch) / this.#last.batchIntervalMs;
    const oneRecord = 1000 / this.#last.batchIntervalMs;
    return Math.min(this.#last.fallbackRate, Math.max(oneRecord, this.#ceiling));
  }

  learn(batch: BatchStats): void {
    const { records, processingMs, failed } = batch;
    if (this.#last.mode === "observe") this.#openBatch = openBatchSize(batch, this.#last.batchIntervalMs);
    const fits = (TARGET * records * 1000) / processingMs;
    if (failed) {
      this.#ceiling = Math.min(this.rate, (records * 1000) / this.#last.batchIntervalMs) / 2;
    } else if (processingMs <= this.#last.batchIntervalMs) {
      this.#firstOverrun = undefined;
      this.#ceiling = Math.max(this.#ceiling, Math.min(fits, MAX_GROWTH * this.rate));
    } else if (!this.#isFixedCost(batch)) {
      this.#ceiling = Math.min(this.#ceiling, fits);
    }
  }

  /** True if half the records took just as long. Smaller batches would then be no faster. */
  #isFixedCost(batch: BatchStats): boolean {
    const first = this.#firstOverrun;
    if (first && batch.processingMs <= ALIKE * first.processingMs) {
      return batch.records <= first.records / 2 && ALIKE * batch.processingMs >= first.processingMs;
    }
    this.#firstOverrun = batch;
    return false;
  }

  /** Shards gained since the last limits get a part of the same total rate. */
  nextBatchLimits(states: ShardState[]): BatchLimits {
    const { batchIntervalMs: intervalMs, rate, fallbackRate } = this.#last;
    this.#credit = (this.#credit % 1) + (this.rate * intervalMs) / 1000;
    const records = Math.floor(this.#credit);

    // The policy's cap on a shard is unknown here, but it is no lower than the largest share.
    const known = Object.values(this.#last.shards);
    const largest = maxBy(known, ({ maxRecords }) => maxRecords);
    const { maxBytes, pollIntervalMs } = known.find((limit) => limit.maxBytes !== undefined) ?? {};
    const limit = {
      maxRecords: largest > 0 && this.#last.mode === "enforce" ? largest : records,
      maxBytes: maxBytes && (maxBytes * fallbackRate) / rate,
      pollIntervalMs,
    };
    const shards = new Map(states.filter(({ state }) => !state).map(({ id }) => [id, limit]));
    return reduceLimits({ maxRecords: Infinity, shards, intervalMs }, records, states, this.#turn++);
  }
}
