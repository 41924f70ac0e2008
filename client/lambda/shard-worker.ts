// Works through one delivery of one shard, in batches that keep to its limits, until it is done or time runs out.
// Nothing runs in the background, so nothing is left undone when the instance freezes.
import { ConditionVariable } from "../clock.ts";
import type { BatchStats } from "../events.ts";
import { Dispatcher } from "../handling/dispatcher.ts";
import type { KinesisRecord } from "../kinesis/options.ts";
import { Reporter } from "../reporter.ts";
import { Backlog } from "./backlog.ts";
import type { ResolvedOptions } from "./options.ts";
import { Pace } from "./pace.ts";

/** Another call of the handler begins only if the time left is this many times as long as the last call. */
const TIME_MARGIN = 1.5;

export class ShardWorker {
  backlog = new Backlog();
  readonly #shard: string;
  readonly #options: ResolvedOptions;
  readonly #reporter: Reporter;
  readonly #pace: Pace;
  readonly #dispatcher: Dispatcher<KinesisRecord>;
  readonly #finished: BatchStats[] = [];
  #newestArrival = 0;

  constructor(shard: string, options: ResolvedOptions) {
    this.#shard = shard;
    this.#options = options;
    const reporter = new Reporter({ ...options, worker: shard, eventDriven: true }, () => [this.#describeShard()]);
    this.#reporter = reporter;
    this.#pace = new Pace(reporter);
    this.#dispatcher = new Dispatcher(options, {
      clock: reporter.clock,
      random: reporter.random,
      emit: reporter.emit,
      intervalMs: () => reporter.limits.batchIntervalMs,
      // Batches that run side by side each take only their part of the shard's time.
      report: (batch) =>
        this.#finished.push({ ...batch, processingMs: (batch.processingMs ?? 0) / options.parallelizationFactor }),
    });
  }

  /** Afterwards, `backlog.next` is the first record that is not done. */
  async work(records: KinesisRecord[], forMs: number): Promise<void> {
    const { clock } = this.#reporter;
    const [pace, changes] = [this.#pace, new ConditionVariable(clock)];
    const deadline = clock.now() + forMs;
    this.#dispatcher.watchdog.deadline = deadline;
    this.#newestArrival = records.at(-1)?.arrivedAt.getTime() ?? 0;
    this.backlog = this.backlog.receive(records);

    // Until a call has been timed, it is taken to last an interval, as the limits intend.
    let lastStartAt = deadline - Math.min(forMs / 2, TIME_MARGIN * this.#reporter.limits.batchIntervalMs);
    while (this.backlog.next && clock.now() < lastStartAt) {
      if (clock.now() >= pace.askAt) await pace.report();
      this.#takeRecords();
      const startAt = this.#nextStartAt();
      if (clock.now() < startAt) {
        await changes.sleepUntil(Math.min(startAt, pace.askAt, lastStartAt));
        continue;
      }
      lastStartAt = deadline - TIME_MARGIN * (await this.#callHandler());
      // Only `deadLetter` could get past this record. Lambda tries it again, and does not bill the time between.
      if (this.#failing() && !this.#options.deadLetter) break;
    }

    if (this.#failing()) await pace.report();
    // The next batch may go to another instance, which could not know of this one.
    else if (pace.hasUnreportedBatch) await changes.sleepUntil(Math.min(pace.readyAt, deadline));
  }

  #takeRecords(): void {
    const { pending } = this.#dispatcher;
    const room = this.#pace.batchSize - pending.waiting;
    if (room > 0 && !pending.blockedShards().has(this.#shard)) pending.add([this.backlog.take(room)]);
  }

  #nextStartAt(): number {
    const { dueAt, hasCanary } = this.#dispatcher.pending;
    if (this.#pace.batchSize === 0) return Infinity;
    // A canary follows its failure at once, so that the sink has little time to change between the two.
    return hasCanary ? 0 : Math.max(this.#pace.readyAt, dueAt);
  }

  /** Returns how long it took. */
  async #callHandler(): Promise<number> {
    const { clock } = this.#reporter;
    const startedAt = clock.now();
    const records = await this.#dispatcher.step(this.#pace.batchSize);
    const tookMs = clock.now() - startedAt;
    this.#pace.spend(records, startedAt);
    for (const batch of this.#finished.splice(0)) await this.#pace.report(batch);
    return tookMs;
  }

  #failing() {
    return this.#dispatcher.pending.failing(this.#shard);
  }

  /** Lambda does not say how far behind a shard is. The age of the records in hand is the nearest figure. */
  #describeShard() {
    const arrivedAt = this.backlog.next?.arrivedAt.getTime() ?? this.#newestArrival;
    return { id: this.#shard, lagMs: this.#reporter.clock.wallTime() - arrivedAt, failing: this.#failing() };
  }
}
