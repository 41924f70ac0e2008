// The records of one shard that Lambda has delivered and not yet been told are done.
//
// Lambda sends unfinished records again. If they come to the same instance, it carries on where it stopped: inside an
// aggregate, say, or halfway through finding a bad record. Any other instance starts them anew, which only repeats
// work.
import { sumBy } from "../../shared/numbers.ts";
import type { KinesisRecord } from "../kinesis/options.ts";
import { formatPosition } from "../kinesis/positions.ts";
import type { Page } from "../source.ts";

export class Backlog {
  /** How many records are done, and how many have been taken, counted from the first that this backlog ever held. */
  #done = 0;
  #taken = 0;
  /** The same count for `#records[0]`, and for the end of the present delivery. */
  #first = 0;
  #end = 0;
  #records: KinesisRecord[] = [];
  #isAbandoned = false;

  /** The first record of the present delivery that is not done. */
  get next(): KinesisRecord | undefined {
    return this.#done < this.#end ? this.#records[this.#done - this.#first] : undefined;
  }

  /** Returns the backlog that holds this delivery: this one if the delivery carries on from it, or else a new one. */
  receive(delivered: KinesisRecord[]): Backlog {
    const start = this.#findStart(delivered);
    if (start === undefined) {
      this.#isAbandoned = this.#taken > this.#done;
      return new Backlog().receive(delivered);
    }
    // Lambda may split a batch that it retries, so the records beyond this delivery are kept.
    this.#records = delivered.concat(this.#records.slice(start + delivered.length));
    this.#first += start;
    this.#end = this.#first + delivered.length;
    return this;
  }

  /** Lambda has been told that the delivery is done up to `next`. If those records come again, it is a replay. */
  acknowledge(): void {
    // It can only be told of whole aggregates.
    const count = Math.min(this.#done, this.#end) - this.#first - (this.next?.subSequenceNumber ?? 0);
    this.#records = this.#records.slice(count);
    this.#first += count;
  }

  take(most: number): Page<KinesisRecord> {
    const from = this.#taken;
    this.#taken = Math.max(from, Math.min(this.#end, from + most));
    const records = this.#records.slice(from - this.#first, this.#taken - this.#first);
    const commitPart = (count: number) => {
      this.#done = from + count;
    };
    return {
      shard: records[0]?.shard,
      records,
      bytes: sumBy(records, ({ data }) => data.length),
      commit: () => commitPart(records.length),
      commitPart,
      position: (index) => formatPosition(records[index] as KinesisRecord),
      isHeld: () => !this.#isAbandoned,
    };
  }

  #findStart(delivered: KinesisRecord[]): number | undefined {
    if (this.#records.length === 0) return 0;
    const start = this.#records.findIndex(({ sequenceNumber }) => sequenceNumber === delivered[0]?.sequenceNumber);
    if (start < 0 || this.#first + start > this.#done) return undefined;
    const known = this.#records.slice(start, start + delivered.length);
    return known.every(({ sequenceNumber }, index) => sequenceNumber === delivered[index]?.sequenceNumber)
      ? start
      : undefined;
  }
}
