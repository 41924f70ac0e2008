// One partition that the worker holds: the records fetched ahead, and how far it has got. There is no I/O here.
//
//   committed <= done <= taken <= fetched <= end        each is the offset of the next record
import type { ShardState } from "../source.ts";
import type { KafkaRecord } from "./options.ts";

/** What a record takes in memory besides its key and value. */
const RECORD_OVERHEAD_BYTES = 400;
/** An end offset that the broker has not confirmed for this long says nothing of the lag. */
const END_FRESH_MS = 15_000;

/** Kafka's default `transaction.timeout.ms`. */
const LONG_TRANSACTION_MS = 60_000;

const footprint = ({ size, key }: KafkaRecord): number => size + (key?.length ?? 0) + RECORD_OVERHEAD_BYTES;

export class Partition {
  readonly id: string;
  readonly topic: string;
  readonly partition: number;
  /** The last offset that was sent to the group. Undefined if there is none, or it may not have arrived. */
  committed: number | undefined;
  fetched: number;
  bufferedBytes = 0;
  isPaused = false;
  isHeld = true;
  /** The rate that its last reader left with its commit. */
  safeRate: number | undefined;
  topicId: string | undefined;
  /** The first offset that fetching wanted and did not get, until the broker has shown whether it was out of range. */
  jumpedFrom: number | undefined;
  #done: number;
  #taken: number;
  #buffer: KafkaRecord[] = [];
  #end = 0;
  #endSeenAt = -Infinity;
  /** It is past the end while a transaction is open. */
  #highWatermark = 0;
  /** When the end last moved, or had nothing behind it. */
  #endMovedAt = Infinity;
  /** When it last had nothing to read. */
  #drainedAt = 0;

  constructor(id: string, { topic, partition }: { topic: string; partition: number }, offset: number) {
    [this.id, this.topic, this.partition] = [id, topic, partition];
    [this.#done, this.#taken, this.fetched] = [offset, offset, offset];
  }

  /**
   * The offset to commit. With nothing left to handle, it passes over what holds no record, such as transaction
   * markers.
   */
  get done(): number {
    return this.#done === this.#taken && this.#buffer.length === 0 ? this.fetched : this.#done;
  }

  /** Whether the broker is known to have records that are not here yet. */
  get hasUnfetched(): boolean {
    return this.fetched < this.#end;
  }

  /** Whether records that were taken are not done yet. */
  get hasUnfinished(): boolean {
    return this.#done !== this.#taken;
  }

  get isHeldUpByTransaction(): boolean {
    return this.#endSeenAt - this.#endMovedAt > LONG_TRANSACTION_MS;
  }

  add(record: KafkaRecord): void {
    if (record.offset !== this.fetched) this.jumpedFrom ??= this.fetched;
    // Otherwise `done` would step back from `fetched`.
    if (this.#done === this.#taken && this.#buffer.length === 0)
      [this.#done, this.#taken] = [this.fetched, this.fetched];
    this.#buffer.push(record);
    this.bufferedBytes += footprint(record);
    this.fetched = record.offset + 1;
  }

  /** Fetching has found no more records before `offset`. */
  reachEnd(offset: number): void {
    if (offset <= this.fetched) return;
    this.jumpedFrom ??= this.fetched;
    this.fetched = offset;
  }

  noteEnd(end: number, now: number, highWatermark = end): void {
    if (end !== this.#end || highWatermark <= end || this.#endMovedAt > now) this.#endMovedAt = now;
    [this.#end, this.#endSeenAt, this.#highWatermark] = [end, now, highWatermark];
    if (this.#buffer.length === 0 && !this.hasUnfetched) this.#drainedAt = now;
  }

  /** Moves records to `into` until it holds `most`, or their values reach `mostBytes`. Returns those bytes. */
  take(into: KafkaRecord[], most: number, mostBytes: number, now: number): number {
    let [count, bytes] = [0, 0];
    for (const record of this.#buffer) {
      if (into.length >= most || bytes >= mostBytes) break;
      into.push(record);
      count++;
      bytes += record.size;
      this.bufferedBytes -= footprint(record);
      this.#taken = record.offset + 1;
    }
    this.#buffer.splice(0, count);
    if (this.#buffer.length === 0 && !this.hasUnfetched && now - this.#endSeenAt < END_FRESH_MS) this.#drainedAt = now;
    return bytes;
  }

  finish(record: KafkaRecord): void {
    this.#done = record.offset + 1;
  }

  describe(now: number): ShardState {
    const [next] = this.#buffer;
    const isEndKnown = now - this.#endSeenAt < END_FRESH_MS;
    const lagRecords = isEndKnown
      ? Math.max(this.#end, this.#highWatermark, this.fetched) - (next?.offset ?? this.fetched)
      : undefined;
    // A producer may date a record as it likes, but none has waited since before the partition was last drained.
    const ageMs = next && next.timestamp > 0 ? now - Math.max(next.timestamp, this.#drainedAt) : undefined;
    return { id: this.id, lagRecords, lagMs: lagRecords === 0 ? 0 : ageMs };
  }
}
