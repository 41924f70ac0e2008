// How much of a batch that has failed to try again. A failure is usually the sink's, so the batch is tried whole:
//
//   whole   until it has failed more often in a row than good batches lately have
//   probe   then only its first record. If that fails too, the sink is down or that record is bad
//   split   if it succeeds, in halves, until the sink takes them or one record is left
const LEAST_WHOLE_TRIES = 3;
const MOST_WHOLE_TRIES = 15;
/** What is kept of the longest streak at each batch that succeeds at once. */
const STREAK_MEMORY = 0.98;
/** The parts double from this many successes in a row. Sooner, they would keep going back to a size that has failed. */
const SUCCESSES_TO_GROW = 2;

type Stage =
  | { name: "whole"; failures: number; throttles: number; isLastTry: boolean }
  | { name: "probe"; failedSize: number }
  | { name: "split"; size: number; successes: number };

const whole = (isLastTry = false): Stage => ({ name: "whole", failures: 0, throttles: 0, isLastTry });
const halves = (failedSize: number): Stage => ({ name: "split", size: Math.ceil(failedSize / 2), successes: 0 });

export class BatchSize {
  #stage = whole();
  /** The most failures in a row that a batch has lately had before it succeeded whole. */
  #longestStreak = 0;

  get stage(): Stage["name"] {
    return this.#stage.name;
  }

  get most(): number {
    const stage = this.#stage;
    return stage.name === "whole" ? Infinity : stage.name === "probe" ? 1 : stage.size;
  }

  get longestStreak(): number {
    return Math.floor(this.#longestStreak);
  }

  get #wholeTries(): number {
    return Math.min(MOST_WHOLE_TRIES, LEAST_WHOLE_TRIES + 2 * this.longestStreak);
  }

  noteSuccess(): void {
    const stage = this.#stage;
    if (stage.name === "whole") {
      this.#longestStreak = Math.max(STREAK_MEMORY * this.#longestStreak, stage.failures);
      this.#stage = whole();
    } else if (stage.name === "probe") {
      this.#stage = halves(stage.failedSize);
    } else if (++stage.successes >= SUCCESSES_TO_GROW) {
      stage.size *= 2;
    }
  }

  /** A record is known to be bad, so there is no use in trying its batch whole. */
  beginSplit(): void {
    this.#stage = halves(Infinity);
  }

  /** Returns true if the call was one record, and that is now to be suspected. */
  noteFailure(size: number): boolean {
    const stage = this.#stage;
    if (stage.name === "whole" && ++stage.failures < this.#wholeTries && !stage.isLastTry) return false;
    if (size > 1) this.#stage = stage.name === "whole" ? { name: "probe", failedSize: size } : halves(size);
    // If nothing has succeeded, the other shards' records have been failing just as long.
    else this.#stage = whole(stage.name !== "split");
    return size === 1;
  }

  /** A batch may be more than a quota ever allows at once, so one that is throttled for long is halved. */
  noteThrottling(size: number): void {
    const stage = this.#stage;
    if (stage.name === "whole" && ++stage.throttles < MOST_WHOLE_TRIES) return;
    if (stage.name !== "probe") this.#stage = halves(size);
  }

  /** A suspect has succeeded, so good records can fail for longer than was thought. */
  noteFalseSuspicion(): void {
    this.#longestStreak = Math.max(this.#longestStreak, this.#wholeTries);
    this.reset();
  }

  /** No record that has failed is left. */
  reset(): void {
    this.#stage = whole();
  }
}
