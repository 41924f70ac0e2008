// A record that has failed alone, with the rest of its shard behind it. It may be bad. Or the sink may be down, or
// refuse that shard, or refuse calls at random.
//
// To tell (evidence.ts), its attempts are mixed with canaries: the next records of the shard, each tried alone. A
// canary that fails gathers evidence of its own. If none is left to try, the shard's latest success is repeated.
//
// A canary overtakes the records before it. If one of those succeeds after all, the canary is handled once more, so
// that the last writes are in order.
import { type Evidence, isProof, LEAST_SUCCESSES } from "./evidence.ts";
import { countRecords, divide, type Slice } from "./slices.ts";

/** Many failures are only a blip, so no canary is tried before this many. */
const ATTEMPTS_BEFORE_CANARY = 2;
/** The shard is read on until this many records wait to be canaries. */
const WANTED_CANARIES = 7;
/** What is kept of the transient failures at each failure, so that an outage that is long over does not hold up a proof. */
const TRANSIENT_FAILURE_MEMORY = 0.99;
/** No record is handled with success more often than this. */
const MOST_HANDLINGS = 3;

/** What is known of one record that has been tried alone, or has succeeded. */
export interface Tried<Item> extends Evidence {
  slices: Slice<Item>[];
  handlings: number;
  /** It has succeeded, and no record before it has since. */
  isDone: boolean;
  hasFailedSinceSuccess: boolean;
}

export const newTried = <Item>(slices: Slice<Item>[], handlings = 0): Tried<Item> => ({
  ...{ slices, handlings, isDone: handlings > 0 },
  ...{ failures: 0, successes: 0, transientFailures: 0, hasFailedSinceSuccess: false },
});

/** What is known when the suspicion begins. */
interface Background<Item> {
  lastSuccess: Tried<Item> | undefined;
  isAmidSuccesses: boolean;
  /** How often in a row good records have lately failed. */
  transientFailures: number;
}

export class Suspect<Item> {
  readonly shard: string | undefined;
  /** The record itself comes first. */
  slices: Slice<Item>[];
  dueAt = 0;
  /** Whether some call has succeeded since its batch first failed. If none has, the sink is probably down. */
  isAmidSuccesses: boolean;
  /** How many reads have added to the shard's records unasked. */
  unaskedReads = 0;
  /** Repeating any other record could undo a later write. */
  lastSuccess: Tried<Item> | undefined;
  /** Infinity if it is never given up on evidence, and so needs no proof. */
  readonly #maxAttempts: number;
  readonly #earlierTransientFailures: number;
  /** The first records of `slices`, one for one. */
  #tried: Tried<Item>[] = [];
  #isCanaryDue = false;
  #failedCanaries = 0;

  constructor(
    slices: Slice<Item>[],
    maxAttempts: number,
    { lastSuccess, isAmidSuccesses, transientFailures }: Background<Item>,
  ) {
    this.shard = slices[0]?.page.shard;
    this.slices = slices;
    this.isAmidSuccesses = isAmidSuccesses;
    this.lastSuccess = lastSuccess;
    this.#maxAttempts = maxAttempts;
    this.#earlierTransientFailures = transientFailures;
  }

  get record(): Slice<Item>[] {
    return divide(this.slices, 1)[0];
  }

  /** How often it has failed alone. */
  get attempts(): number {
    return this.#first.failures;
  }

  /** Only a failure can close the proof, since the sink may have come back with the last canary. */
  get isBad(): boolean {
    return this.attempts >= this.#maxAttempts && this.#first.hasFailedSinceSuccess && isProof(this.#first);
  }

  /** How many times the wait before the next attempt has doubled. It stays short while a verdict comes nearer. */
  get waitLevel(): number {
    const isOnTrial = !this.isBad && (this.#untried > 0 || this.#canRepeat || isProof(this.#first));
    return isOnTrial && this.attempts >= this.#maxAttempts ? 1 + this.#failedCanaries : this.attempts;
  }

  get wantsRecords(): boolean {
    return this.#needsProof && this.#untried < Math.max(1, WANTED_CANARIES - this.#first.successes);
  }

  /** The record to try at once, if there is one. */
  get canary(): Tried<Item> | undefined {
    if (!this.#isCanaryDue || !this.#needsProof) return undefined;
    const others = this.#failing.filter((each) => each !== this.#first);
    const overtaken = others.find((each) => !each.hasFailedSinceSuccess && !isProof(each));
    if (overtaken) return overtaken;
    if (this.#untried > 0) return this.#recordAt(this.#tried.length);
    // Repeats are few, so they wait until they can finish every proof.
    const isDecisive = (each: Tried<Item>) =>
      isProof({ ...each, successes: Math.max(LEAST_SUCCESSES, each.successes + 1) });
    if (this.#canRepeat && this.#failing.every(isDecisive)) return this.lastSuccess;
    return others.toSorted((a, b) => a.failures - b.failures)[0];
  }

  /**
   * `isHeads` is a toss of a coin. Without it, a sink with a rhythm could take every canary and refuse every attempt.
   */
  noteFailedAttempt(isHeads: boolean): void {
    this.#noteFailure(this.#first);
    this.#isCanaryDue = isHeads && this.attempts >= ATTEMPTS_BEFORE_CANARY;
  }

  noteCanary(canary: Tried<Item>, hasSucceeded: boolean): void {
    const isNew = canary.failures === 0 && canary.handlings === 0;
    if (isNew) this.#tried.push(canary);
    // Every failing record gets a try between two successes.
    this.#isCanaryDue = !hasSucceeded && canary.failures > 0 && !canary.hasFailedSinceSuccess;
    if (hasSucceeded) {
      this.#noteSuccess(canary);
      return;
    }
    if (isNew || canary.isDone) {
      this.#failedCanaries++;
      // Those that fail before any has succeeded may be a run of bad records.
      for (const each of this.#failing) each.transientFailures += Number(canary.isDone || each.successes > 0);
    }
    if (!canary.isDone) this.#noteFailure(canary);
  }

  /**
   * The record has succeeded, or has been given up. Returns what is done by that: it, and the canaries next to it. The
   * record after those is the suspect from now on, unless the suspicion is over.
   */
  resolve(hasSucceeded: boolean): { done: Slice<Item>[]; isOver: boolean } {
    if (hasSucceeded) this.#noteSuccess(this.#first);
    let count = 1;
    while (this.#tried[count]?.isDone) count++;
    const [done, rest] = divide(this.slices, count);
    this.slices = rest;
    this.#tried = this.#tried.slice(count);
    this.dueAt = 0;
    // Canaries that must be handled again stay here, so that no later suspect takes them for new ones.
    return { done, isOver: !this.#tried.some(({ handlings }) => !hasSucceeded || handlings > 0) };
  }

  #noteFailure(record: Tried<Item>): void {
    record.failures++;
    record.transientFailures *= TRANSIENT_FAILURE_MEMORY;
    record.hasFailedSinceSuccess = true;
  }

  #noteSuccess(record: Tried<Item>): void {
    const transientFailures = record.failures;
    Object.assign(record, newTried(record.slices, record.handlings + 1));
    for (const later of this.#tried.slice(this.#tried.indexOf(record) + 1)) later.isDone = false;
    for (const each of this.#failing) {
      each.successes += Number(each.hasFailedSinceSuccess);
      each.transientFailures += transientFailures;
      each.hasFailedSinceSuccess = false;
    }
    this.lastSuccess = record;
    this.#failedCanaries = 0;
  }

  #recordAt(index: number): Tried<Item> {
    return {
      ...newTried(divide(divide(this.slices, index)[1], 1)[0]),
      transientFailures: this.#earlierTransientFailures,
    };
  }

  get #first(): Tried<Item> {
    this.#tried[0] ??= this.#recordAt(0);
    return this.#tried[0];
  }

  /** The records that have failed alone, and not succeeded since. */
  get #failing(): Tried<Item>[] {
    return this.#tried.filter(({ failures }) => failures > 0);
  }

  get #needsProof(): boolean {
    return this.#maxAttempts < Infinity && !isProof(this.#first);
  }

  get #untried(): number {
    return countRecords(this.slices) - Math.max(1, this.#tried.length);
  }

  /** A canary that is not committed may have to be handled once more. */
  get #canRepeat(): boolean {
    const last = this.lastSuccess;
    return last !== undefined && last.handlings + Number(this.#tried.includes(last)) < MOST_HANDLINGS;
  }
}
