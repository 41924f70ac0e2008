// One shard's records that wait to be retried, in order. The first of them is the head, and the others its followers.
import { LAPSES_KEPT } from "./sink-history.ts";
import { countRecords, divide, type Slice } from "./slices.ts";
import { Trial } from "./trial.ts";

/** The window doubles from this many successes in a row. Sooner, it would keep going back to a size that has failed. */
const SUCCESSES_TO_GROW = 2;

export class Lane<Item> {
  slices: Slice<Item>[] = [];
  /** Of the head. It begins anew when the lane moves on. */
  trial = new Trial();
  /** Lanes with the same cohort are retried together. */
  cohort = {};
  /** The most records to try at once. */
  window = Infinity;
  dueAt = 0;
  /** How many batches have added records to it that it did not ask for. */
  batches = 0;
  #successesInARow = 0;
  /** The first `count` records failed in these spells. Either one of the records is bad, or the spells were lapses. */
  #suspects: { count: number; spells: number[] } | undefined;
  /** Whether each follower succeeded as a witness, from the first on. */
  #witnessed: boolean[] = [];

  get length(): number {
    return countRecords(this.slices);
  }

  /** How many followers have not been tried as witnesses. */
  get untriedFollowers(): number {
    return this.length - 1 - this.#witnessed.length;
  }

  /** How many records are left of a page that is done in part, and that its source can only commit whole. */
  get restOfPartPage(): number {
    const [first] = this.slices;
    return first && first.from > 0 && !first.page.commitPart ? first.to - first.from : 0;
  }

  take(count: number): Slice<Item>[] {
    return divide(this.slices, count)[0];
  }

  /** Followers are tried in their order, so that the good ones keep it if the head is bad. */
  takeFollower(): Slice<Item>[] {
    return divide(divide(this.slices, 1 + this.#witnessed.length)[1], 1)[0];
  }

  noteFollower(hasSucceeded: boolean): void {
    this.#witnessed.push(hasSucceeded);
  }

  /** The sink is down, so the latest followers may have failed for that. */
  excuseFollowers(): void {
    this.#witnessed.length = this.#witnessed.lastIndexOf(true) + 1;
  }

  /** The first `count` records have failed, with no other shard's beside them. */
  narrow(count: number, spell: number): void {
    this.window = Math.ceil(count / 2);
    this.#successesInARow = 0;
    const { count: before = count, spells = [] } = this.#suspects ?? {};
    this.#suspects = { count: Math.min(count, before), spells: [...new Set([...spells, spell])].slice(-LAPSES_KEPT) };
  }

  /**
   * The first `count` records have succeeded. If that clears all the suspects, returns the spells in which they failed.
   */
  advance(count: number): number[] {
    if (++this.#successesInARow >= SUCCESSES_TO_GROW) this.window *= 2;
    // A follower that overtook them is handled again, so that the sink gets them in order in the end.
    this.#witnessed = [];
    const suspects = this.#suspects;
    if (suspects) suspects.count -= count;
    this.#remove(count, suspects?.count === 1);
    if (!suspects || suspects.count > 0) return [];
    this.#suspects = undefined;
    return suspects.spells;
  }

  /**
   * The head has gone to the dead letters. Returns the records that are done by that: it, and the witnesses next to it.
   */
  dropHead(): Slice<Item>[] {
    let count = 1;
    while (this.#witnessed[count - 1]) count++;
    const hasNextFailed = this.#witnessed.length >= count;
    this.#witnessed = this.#witnessed.slice(count);
    this.#suspects = undefined;
    this.window = hasNextFailed ? 1 : Infinity;
    return this.#remove(count, hasNextFailed);
  }

  #remove(count: number, isNextSingledOut: boolean): Slice<Item>[] {
    const [done, rest] = divide(this.slices, count);
    [this.slices, this.trial, this.dueAt] = [rest, new Trial(isNextSingledOut), 0];
    return done;
  }
}
