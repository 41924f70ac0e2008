// Whether a record that keeps failing is bad. Its failures alternate with successes of other records of its shard, and
// two sinks could explain that. One is blind to the record, and refuses some share of all calls. The other always
// refuses the record, and some share of the rest. The record is bad once the first is far less likely:
//
//   fit(successes, transientFailures + its failures) / fit(successes, transientFailures) <= 1 / 10,000
//   fit(s, f) = (s / (s + f)) ^ s * (f / (s + f)) ^ f
//
// With no transient failures, that takes five successes beside ten failures, or two beside 73.
import { sumBy } from "../../shared/numbers.ts";

const ACCEPTED_CHANCE = 1e-4;
/** It takes two to show that the sink was up both before a failure and after it. */
export const LEAST_SUCCESSES = 2;

export interface Evidence {
  /** How often the record has failed alone. */
  failures: number;
  /** Successes of other records. Of several between two of its failures, one counts. */
  successes: number;
  /** Failures of other records that are probably good. */
  transientFailures: number;
}

const logFit = (successes: number, failures: number): number =>
  sumBy([successes, failures], (count) => count && count * Math.log(count / (successes + failures)));

export const isProof = ({ failures, successes, transientFailures }: Evidence): boolean =>
  successes >= LEAST_SUCCESSES &&
  logFit(successes, transientFailures + failures) - logFit(successes, transientFailures) <= Math.log(ACCEPTED_CHANCE);
