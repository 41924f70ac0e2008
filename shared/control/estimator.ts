import type { Policy } from "../contract/policy.ts";
import type { Report, Shard } from "../contract/report.ts";
import type { LearnedCost } from "./cost.ts";
import type { Limiter } from "./limiter.ts";

export interface Estimate<State> {
  /** Plain JSON, stored with every report: keep it to a few numbers. */
  state: State;
  /** Records a second, before floors and caps. Without one, the last estimate stays. */
  rate?: number;
  reason: string;
}

/** The rate and `maxRecords` that the worker was last given. */
export interface Grant {
  rate: number;
  maxRecords: number;
  limitedBy: Limiter;
}

/** A grant as estimators see it: `limitedBy` is the text that the API gives, such as `budget:orders-db`. */
export interface PublicGrant extends Omit<Grant, "limitedBy"> {
  limitedBy: string;
}

/** What has been learned of a typical worker of the group, from which a new one can start. */
export interface Known<State = unknown> {
  /** The rate that it was estimated to sustain. */
  rate: number;
  /** Its state, if it ran under this estimator. */
  state?: State;
}

/** A pure function from what a worker reports to the rate that it can sustain. */
export interface Estimator<State = unknown> {
  /** The policy's default `minRate` under this estimator. */
  minRate?: number;
  /** Raise it whenever the shape of `State` changes. @default 1 */
  stateVersion?: number;
  /** Converts a state stored under an earlier `stateVersion`. Without this, such a state is dropped. */
  upgradeState?(state: unknown, fromVersion: number): State | undefined;
  /** Starts a new worker from what its group knows. Without this, it starts at the policy's `initialRate`. */
  start?(known: Known<State>, intervalMs: number): Estimate<State | undefined>;
  /** Sees every counted report in order, heartbeats too. `state` is undefined at first. */
  estimate(state: State | undefined, report: Report, policy: Policy, granted: PublicGrant): Estimate<State | undefined>;
  /** The most of `rate` that each shard can take by itself, where a worker's shards are not interchangeable. */
  shardRates?(state: State, shards: readonly Shard[], rate: number): number[] | undefined;
  /** What a batch costs, if the estimator learns that. A worker's capacity in status and findings comes from it. */
  cost?(state: State): LearnedCost | undefined;
  /** After how many more batches it plans to change the rate. A worker holds no more reports than that. */
  steadyBatches?(state: State): number | undefined;
}

export type Estimators = ReadonlyMap<string, Estimator>;
