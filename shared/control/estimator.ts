import type { Policy } from "../contract/policy.ts";
import type { Report, Shard } from "../contract/report.ts";

export interface Estimate<State> {
  /** Plain JSON, stored with every report: keep it to a few numbers. */
  state: State;
  /** Records a second, before floors and caps. Without one, the last estimate stays. */
  rate?: number;
  reason: string;
}

/** The limits that the worker was last given. */
export interface Grant {
  rate: number;
  maxRecords: number;
  limitedBy: string;
}

/** A pure function from what a worker reports to the rate that it can sustain. */
export interface Estimator<State = unknown> {
  /** The policy's default `minRate` under this estimator. */
  minRate?: number;
  /** Sees every counted report in order, heartbeats too. `state` is undefined at first. */
  estimate(state: State | undefined, report: Report, policy: Policy, granted: Grant): Estimate<State | undefined>;
  /** The most of `rate` that each shard can take by itself, where a worker's shards are not interchangeable. */
  shardRates?(state: State, shards: readonly Shard[], rate: number): number[] | undefined;
}

export type Estimators = ReadonlyMap<string, Estimator>;
