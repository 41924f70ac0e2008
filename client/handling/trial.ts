// Weighs whether one record is bad. It may also be failing because the sink is down, or refuses calls at random.
//
// A failure is vouched for if another call has succeeded since the record's last one. Where no other shard supplies
// such a call, a witness is tried: a record that follows this one, or a repeat of the last one that succeeded.
import { backoffMs } from "../clock.ts";
import type { Reliability } from "./sink-history.ts";

/** The wait after a record has failed alone, while the sink seems up. */
const BACKOFF_MS = [250, 10_000] as const;
/** Bad records often come in a run, so a round tries several witnesses, until one succeeds. */
const WITNESSES_A_ROUND = { sinkUp: 12, sinkDown: 4 };
/** The attempts before a round double while rounds fail, because a witness that succeeds is early or a repeat. */
const ATTEMPTS_BEFORE_ROUND = { least: 3, most: 20 };
/** Once the sink is in doubt, a record gets at least this many attempts, in which a good one gets through as a rule. */
const ATTEMPTS_IN_DOUBT = 10;
/** Witnesses may have failed because the sink refuses most calls, so each adds to those attempts. */
const EXTRA_ATTEMPTS = { perFailedWitness: 2, most: 30 };
/** With an erratic sink, a record is bad once a good one would have had its failures only with this chance. */
const ACCEPTED_CHANCE = 1e-6;
/** Not every time, so that a sink which fails in a fixed rhythm cannot take each witness and refuse each attempt. */
const WITNESS_CHANCE = 0.8;
/** A longer run of failures is an outage, which says no more about how often the sink fails at random. */
const LONGEST_COUNTED_RUN = 5;

/** What a verdict depends on, besides the record's own history. */
export interface Circumstances {
  maxAttempts: number;
  isSinkUp: boolean;
  reliability: Reliability;
  /** Whether there is a record behind this one that has not been tried as a witness. */
  hasFollower: boolean;
  /** Whether other shards' records are being retried too. Their success would show that the sink is back. */
  areOthersFailing: boolean;
}

export class Trial {
  /** How often the record has failed alone. */
  attempts = 0;
  /** How many of those were since the sink last seemed down. */
  strikes = 0;
  /** Once true it stays true, so that a `deadLetter` which fails does not use up more witnesses. */
  isBad = false;
  /** How many witnesses a round may try. */
  roundSize = 0;
  readonly #isSingledOut: boolean;
  #vouchedFailures = 0;
  #hasFreshSuccess = false;
  #isLastFailureVouched = false;
  /** The attempts since anything but a witness succeeded. */
  #attemptsInARow = 0;
  /** The other calls since its first attempt. */
  readonly #others = { successes: 0, failures: 0, failuresInARow: 0 };
  #failedWitnesses = 0;
  #failedRoundsInARow = 0;
  /** The attempt after which the next round is due, while the sink seems down. */
  #nextRoundAt = 0;

  /** A record is singled out if it was in a call that failed, and no other record explains that failure. */
  constructor(isSingledOut = false) {
    this.#isSingledOut = isSingledOut;
  }

  noteOtherCall(hasSucceeded: boolean, isWitness: boolean): void {
    if (this.attempts === 0) return;
    const others = this.#others;
    if (!hasSucceeded) {
      if (++others.failuresInARow <= LONGEST_COUNTED_RUN) others.failures++;
      return;
    }
    others.successes++;
    others.failuresInARow = 0;
    this.#hasFreshSuccess = true;
    this.#failedRoundsInARow = 0;
    if (!isWitness) this.#attemptsInARow = 0;
  }

  noteFailedWitness(isLastOfRound: boolean): void {
    this.#failedWitnesses++;
    if (!isLastOfRound) return;
    // The jitter keeps rounds from falling into step with a sink that flaps.
    const { least, most } = ATTEMPTS_BEFORE_ROUND;
    this.#nextRoundAt = this.attempts + backoffMs(Math.random, ++this.#failedRoundsInARow, least, most);
  }

  /** The record has failed alone. */
  noteFailure(circumstances: Circumstances): void {
    const { isSinkUp } = circumstances;
    this.attempts++;
    this.#attemptsInARow++;
    this.roundSize ||= isSinkUp ? WITNESSES_A_ROUND.sinkUp : WITNESSES_A_ROUND.sinkDown;
    this.#isLastFailureVouched = this.#hasFreshSuccess && isSinkUp;
    this.#hasFreshSuccess = false;
    if (isSinkUp) this.strikes++;
    if (this.#isLastFailureVouched) this.#vouchedFailures++;
    this.isBad ||= this.#isProvedBad(circumstances);
  }

  /** How long to wait before the next attempt. The many that doubt calls for come without growing waits. */
  waitMs({ maxAttempts, reliability }: Circumstances): number {
    const needsMany = this.#isInDoubt(reliability) && maxAttempts < Infinity && !this.isBad;
    return backoffMs(Math.random, needsMany ? 1 : this.strikes, ...BACKOFF_MS);
  }

  needsWitness({ maxAttempts, isSinkUp, reliability, areOthersFailing }: Circumstances): boolean {
    const least = reliability === "flawless" && !areOthersFailing ? ATTEMPTS_BEFORE_ROUND.least : ATTEMPTS_IN_DOUBT;
    if (this.isBad || this.attempts < maxAttempts || this.#attemptsInARow < least) return false;
    if (!isSinkUp) return this.attempts >= this.#nextRoundAt;
    if (reliability === "flawless") return this.#vouchedFailures === 0;
    if (reliability === "steady") return this.strikes >= this.#attemptsInDoubt;
    return Math.random() < WITNESS_CHANCE;
  }

  /**
   * A follower repeats nothing if this record is bad, but overtakes it if it is good. So it does not suit an erratic
   * sink.
   */
  prefersFollowers(reliability: Reliability): boolean {
    return reliability !== "erratic" && this.#failedWitnesses < this.roundSize;
  }

  #isInDoubt(reliability: Reliability): boolean {
    return reliability !== "flawless" || this.#others.failures > 0;
  }

  get #attemptsInDoubt(): number {
    return ATTEMPTS_IN_DOUBT + Math.min(EXTRA_ATTEMPTS.most, EXTRA_ATTEMPTS.perFailedWitness * this.#failedWitnesses);
  }

  #isProvedBad({ maxAttempts, reliability, hasFollower }: Circumstances): boolean {
    const needed = this.#isInDoubt(reliability) ? Math.max(maxAttempts, this.#attemptsInDoubt) : maxAttempts;
    switch (reliability) {
      case "flawless":
        // A shard's last record could otherwise only be vouched for by a repeat.
        return this.strikes >= needed && (this.#vouchedFailures > 0 || (this.#isSingledOut && !hasFollower));
      case "steady":
        return this.strikes >= needed && this.#isLastFailureVouched;
      case "erratic": {
        const { successes, failures } = this.#others;
        // Laplace's rule, so that a few lucky calls do not make the sink look perfect.
        const failureRate = (failures + 1) / (successes + failures + 2);
        const isUnlikelyGood = failureRate ** this.#vouchedFailures <= ACCEPTED_CHANCE;
        return this.attempts >= needed && this.#isLastFailureVouched && isUnlikelyGood;
      }
    }
  }
}
