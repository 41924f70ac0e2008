// Keeps each partition's buffer filled, and the worker in its group.
//
// Polling goes on in the background whatever the limits and the handler do, or the group would drop the worker. A
// partition whose buffer is full is paused. Rebalances are settled between polls, so no record outlives its assignment.
import type { KafkaError } from "@confluentinc/kafka-javascript";
import { clamp, sumBy } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { sumSafeRates } from "../built-in-source.ts";
import { ConditionVariable } from "../clock.ts";
import type { Page, ReadRequest, ShardState, SourceContext } from "../source.ts";
import { Assignment } from "./assignment.ts";
import { type Cluster, connectCluster, shardId } from "./cluster.ts";
import { OffsetOutOfRangeError, TopicGoneError } from "./gap.ts";
import { checkLogs } from "./logs.ts";
import type { KafkaRecord, ResolvedOptions } from "./options.ts";
import type { Partition } from "./partition.ts";
import { type Share, takeShares } from "./shares.ts";
import { watchTopics } from "./topics.ts";

/** For all partitions together. Half is divided evenly, and half by their shares. */
const BUFFER_BYTES = 32 * 1024 * 1024;
const MOST_BUFFER_BYTES = 2 * BUFFER_BYTES;
/** A poll asks for as many records as make this many bytes, going by the last poll. */
const POLL = { bytes: 1024 * 1024, firstRecords: 10, mostRecords: 1000 };
const MAINTENANCE_MS = SECOND_MS;
/** A stalled worker leaves the group for a while, and then stays for a while to see whether it is still stalled. */
const STALLED = { awayMs: 60 * SECOND_MS, backMs: 30 * SECOND_MS };
/** With no broker to answer, leaving the group takes as long as its session lasts. A stop does not wait for that. */
const CLOSE_MS = 5 * SECOND_MS;

const OFFSET_RESET_REFUSED = -140;
/** What no retry mends: that, a fatal error, a protocol or session that the group refuses, and a lack of permission. */
const FATAL_ERRORS = [OFFSET_RESET_REFUSED, -150, 23, 26, 29, 30];

export class KafkaReader {
  readonly assignment: Assignment;
  readonly #cluster: Cluster;
  readonly #context: SourceContext;
  readonly #closing = new AbortController();
  /** Notified when records arrive. */
  readonly #changes: ConditionVariable;
  readonly #checkLogs: () => Promise<void>;
  readonly #checkTopics: () => Promise<void>;
  /** Why each of the two loops last failed, until it succeeds again. */
  readonly #faults = new Map<unknown, string>();
  readonly #loops: Promise<unknown>;
  #lastRequest: ReadRequest | undefined;
  #pollSize = POLL.firstRecords;
  #membership = { isIn: true, until: 0 };
  #failure: unknown;

  static async open(options: ResolvedOptions, context: SourceContext): Promise<KafkaReader> {
    return new KafkaReader(await connectCluster(options, context), options, context);
  }

  private constructor(cluster: Cluster, options: ResolvedOptions, context: SourceContext) {
    [this.#cluster, this.#context] = [cluster, context];
    this.assignment = new Assignment(cluster, options, context);
    this.#changes = new ConditionVariable(context.clock, this.#closing.signal);
    this.#checkLogs = () => checkLogs(cluster, this.assignment.held, options, context);
    const findMadeAnew = watchTopics(cluster, context);
    this.#checkTopics = async () => {
      const [stale] = await findMadeAnew(this.assignment.held);
      if (!stale) return;
      if (options.onGap !== "skip") throw TopicGoneError.madeAnew(stale.topic);
      // The partitions are opened afresh once the worker is back.
      this.#leaveFor(MAINTENANCE_MS);
    };
    cluster.join();
    this.#loops = Promise.all([
      this.#repeat(0, () => this.#poll()),
      this.#repeat(MAINTENANCE_MS, () => this.#doMaintenance()),
    ]);
  }

  shards(): ShardState[] {
    return this.assignment.describe();
  }

  fault(): string | undefined {
    const { commitError, held } = this.assignment;
    const blocked = held.find(({ isHeldUpByTransaction }) => isHeldUpByTransaction);
    const [failure] = this.#faults.values();
    if (failure) return failure;
    if (commitError) return `Kafka refuses commits: ${commitError.message}`;
    return blocked && `A producer's open transaction holds up ${blocked.id}.`;
  }

  startRate(): number | undefined {
    return sumSafeRates(this.assignment.held);
  }

  async read(request: ReadRequest): Promise<Page<KafkaRecord>[]> {
    if (this.#failure) throw this.#failure;
    this.#lastRequest = request;
    const shares = await takeShares(this.assignment.held, request, this.#changes, this.#context);
    return shares.map((share) => this.#toPage(share));
  }

  async close(): Promise<void> {
    const { clock } = this.#context;
    this.#closing.abort();
    const closed = new AbortController();
    const closing = this.#loops
      .then(() => this.assignment.release([...this.assignment.partitions.keys()]))
      .finally(this.#cluster.close)
      .catch((error) => this.#context.emit({ type: "source-failed", error }));
    void closing.then(() => closed.abort());
    await new ConditionVariable(clock, closed.signal).sleepUntil(clock.now() + CLOSE_MS);
  }

  #toPage({ partition, records, bytes }: Share): Page<KafkaRecord> {
    const commitPart = (count: number) => {
      partition.finish(records[count - 1] as KafkaRecord);
      return this.assignment.commit();
    };
    return {
      shard: partition.id,
      records,
      bytes,
      commit: () => commitPart(records.length),
      commitPart,
      position: (index) => String(records[index]?.offset),
      isHeld: () => partition.isHeld,
    };
  }

  /** Runs `job` until the source closes. Of a run of failures, only the first is announced. */
  async #repeat(pauseMs: number, job: () => Promise<void>): Promise<void> {
    const { clock, emit } = this.#context;
    while (!this.#closing.signal.aborted) {
      try {
        await job();
        this.#faults.delete(job);
      } catch (cause) {
        const error = new Error(`Kafka cannot be read: ${this.#cluster.explain(cause as Error)}`, { cause });
        // The next read throws what no retry mends.
        if (cause instanceof OffsetOutOfRangeError || cause instanceof TopicGoneError) this.#failure = cause;
        if (FATAL_ERRORS.includes((cause as KafkaError).code)) this.#failure ??= error;
        if (!this.#faults.has(job)) emit({ type: "source-failed", error });
        this.#faults.set(job, error.message);
      }
      await this.#changes.sleepUntil(clock.now() + (this.#faults.has(job) ? MAINTENANCE_MS : pauseMs));
    }
  }

  async #poll(): Promise<void> {
    const [cluster, { assignment }] = [this.#cluster, this];
    const { records, ends } = await cluster.poll(this.#pollSize).catch(async (error: KafkaError) => {
      // The library's error names no partition and no offset.
      if (error.code === OFFSET_RESET_REFUSED) await this.#checkLogs();
      throw error;
    });
    let partition: Partition | undefined;
    for (const record of records) {
      if (record.partition !== partition?.partition || record.topic !== partition.topic) {
        partition = assignment.partitions.get(shardId(record));
      }
      partition?.add(record);
    }
    for (const end of ends) assignment.partitions.get(shardId(end))?.reachEnd(end.offset);
    if (records.length > 0) {
      const fitting = (POLL.bytes * records.length) / sumBy(records, ({ size }) => size + 1);
      this.#pollSize = clamp(Math.floor(fitting), 1, POLL.mostRecords);
    }
    this.#changes.notifyAll();
    await this.#settleRebalance();
    this.#pauseFullBuffers();
  }

  async #settleRebalance(): Promise<void> {
    const [rebalance] = this.#cluster.rebalances;
    if (!rebalance) return;
    if (rebalance.isGain) {
      await this.assignment.gain(rebalance.partitions);
    } else {
      await this.assignment.release(rebalance.partitions.map(shardId));
      this.#cluster.unassign(rebalance.partitions);
    }
    this.#cluster.rebalances.shift();
  }

  #pauseFullBuffers(): void {
    const { held } = this.assignment;
    const { shards, maxRecords = 1 } = this.#lastRequest ?? {};
    const room = ({ id }: Partition) =>
      (BUFFER_BYTES / 2) * (1 / held.length + (shards?.get(id)?.maxRecords ?? 0) / maxRecords);
    // A partition's room may be less than one record, so the total is bounded too. What waits behind a bad record is
    // left out of that, or it could stop the others for good.
    const isStopped = ({ id, hasUnfinished }: Partition) => hasUnfinished && !shards?.has(id);
    const totalBytes = sumBy(held, (each) => (isStopped(each) ? 0 : each.bufferedBytes));
    const fill = (each: Partition) => Math.max(each.bufferedBytes / room(each), totalBytes / MOST_BUFFER_BYTES);
    // Resuming only at half keeps pauses rare, and each of them wastes a fetch.
    const full = held.filter((each) => !each.isPaused && fill(each) >= 1);
    const low = held.filter((each) => each.isPaused && fill(each) < 1 / 2);
    this.#cluster.pause(full);
    this.#cluster.resume(low);
    for (const each of [...full, ...low]) each.isPaused = !each.isPaused;
  }

  async #doMaintenance(): Promise<void> {
    this.#leaveWhileStalled();
    await this.#checkTopics();
    // The commit stores a new partition's start, and makes up for one that failed.
    await Promise.all([this.#checkLogs(), this.assignment.commit()]);
  }

  /** A worker that holds every partition stays, since no other is there to take them. */
  #leaveWhileStalled(): void {
    const [cluster, { isIn, until }, { clock, isStalled }] = [this.#cluster, this.#membership, this.#context];
    if (!isIn && (clock.now() >= until || !isStalled())) {
      cluster.join();
      this.#membership = { isIn: true, until: clock.now() + STALLED.backMs };
    } else if (isIn && clock.now() >= until && isStalled() && this.assignment.held.length < cluster.partitionCount) {
      this.#leaveFor(STALLED.awayMs);
    }
  }

  #leaveFor(ms: number): void {
    if (!this.#membership.isIn) return;
    this.#cluster.leave();
    this.#membership = { isIn: false, until: this.#context.clock.now() + ms };
  }
}
