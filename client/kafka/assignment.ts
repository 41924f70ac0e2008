// The partitions that the group has given this worker: taking them, committing them, and handing them on.
import type { TopicPartition } from "@confluentinc/kafka-javascript";
import { sleep } from "../../shared/clock.ts";
import type { ShardState, SourceContext } from "../source.ts";
import type { Cluster } from "./cluster.ts";
import { formatNotes } from "./commit-notes.ts";
import type { ResolvedOptions } from "./options.ts";
import type { Partition } from "./partition.ts";
import { openPartitions } from "./starts.ts";

/** The group refuses commits for a moment while a rebalance is being completed. */
const LAST_COMMIT = { tries: 5, pauseMs: 100 };

export class Assignment {
  /** By shard id. */
  readonly partitions = new Map<string, Partition>();
  readonly #cluster: Cluster;
  readonly #options: ResolvedOptions;
  readonly #context: SourceContext;
  /** Why the last commit failed, if it did. */
  commitError: Error | undefined;
  #nextCommit: Promise<void> | undefined;

  constructor(cluster: Cluster, options: ResolvedOptions, context: SourceContext) {
    [this.#cluster, this.#options, this.#context] = [cluster, options, context];
    cluster.onCommitOutcome((error) => this.#noteCommitOutcome(error));
  }

  get held(): Partition[] {
    return [...this.partitions.values()].filter(({ isHeld }) => isHeld);
  }

  describe(): ShardState[] {
    const now = this.#context.clock.wallTime();
    return [...this.partitions.values()].map((partition) => partition.describe(now));
  }

  async gain(gained: TopicPartition[]): Promise<void> {
    const cluster = this.#cluster;
    const partitions = await openPartitions(cluster, gained, this.#options, this.#context);
    cluster.assign(partitions.map(({ topic, partition, fetched }) => ({ topic, partition, offset: fetched })));
    // A pause outlives the assignment that it was made in.
    cluster.resume(partitions);
    for (const partition of partitions) {
      this.partitions.set(partition.id, partition);
      this.#context.emit({ type: "shard-claimed", shard: partition.id });
    }
    this.#context.shardsChanged();
  }

  /** Lets the batch in hand finish and commits it, so that the next reader repeats nothing. */
  async release(ids: string[]): Promise<void> {
    const { emit, finishBatch, shardsChanged } = this.#context;
    const partitions = ids.flatMap((id) => this.partitions.get(id) ?? []);
    for (const partition of partitions) partition.isHeld = false;
    const isLost = this.#cluster.isAssignmentLost();
    if (!isLost) {
      await Promise.all(partitions.map(({ id }) => finishBatch(id)));
      await this.#commitForGood(partitions).catch((error) => emit({ type: "commit-failed", error }));
    }
    for (const { id } of partitions) {
      this.partitions.delete(id);
      emit({ type: isLost ? "shard-lost" : "shard-released", shard: id });
    }
    if (this.partitions.size === 0) this.commitError = undefined;
    shardsChanged();
  }

  /** Commits all that is done. The pages of one batch share a request. */
  commit(): Promise<void> {
    this.#nextCommit ??= Promise.resolve().then(() => {
      this.#nextCommit = undefined;
      this.#sendCommit();
    });
    return this.#nextCommit;
  }

  #sendCommit(): void {
    const due = [...this.partitions.values()].filter(({ done, committed }) => done !== committed);
    if (due.length === 0) return;
    this.#cluster.commit(due.map((partition) => this.#toOffset(partition)));
    for (const partition of due) partition.committed = partition.done;
  }

  /**
   * An earlier commit may have been refused for the very rebalance that takes the partitions, and no later one follows.
   */
  async #commitForGood(partitions: Partition[]): Promise<void> {
    const offsets = partitions.map((partition) => this.#toOffset(partition));
    for (let triesLeft = LAST_COMMIT.tries; offsets.length > 0; triesLeft--) {
      try {
        return await this.#cluster.commitAndWait(offsets);
      } catch (error) {
        if (triesLeft === 1) throw error;
        await sleep(this.#context.clock, LAST_COMMIT.pauseMs);
      }
    }
  }

  #toOffset({ id, topic, partition, done, safeRate, topicId }: Partition) {
    const metadata = formatNotes({ safeRate: this.#context.safeRate(id) ?? safeRate, topicId });
    return { topic, partition, offset: done, metadata };
  }

  /** After a failure, the next commit sends every offset again. Of a run of failures, only the first is announced. */
  #noteCommitOutcome(error: Error | undefined): void {
    if (error && !this.commitError) this.#context.emit({ type: "commit-failed", error });
    this.commitError = error ?? undefined;
    if (error) for (const partition of this.partitions.values()) partition.committed = undefined;
  }
}
