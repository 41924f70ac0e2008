// Runs a worker's estimator and keeps its state. Users can supply estimators, so nothing that one does is trusted.
import type { Policy } from "../contract/policy.ts";
import type { Report, Shard } from "../contract/report.ts";
import { MAX_RATE } from "../contract/values.ts";
import type { LearnedCost } from "./cost.ts";
import type { Estimate, Estimator, Estimators, Grant } from "./estimator.ts";
import { builtInEstimators } from "./estimators.ts";
import { toPublicGrant } from "./limiter.ts";
import { type Reach, steadyShareBatches, updateReach } from "./reach.ts";

/** What has been learned about one worker. */
export interface Control {
  /** The name of the estimator that `state` belongs to. */
  estimator: string;
  /** Read it through `currentState`. */
  state?: unknown;
  /** The estimator's `stateVersion` when it wrote `state`. Missing means 1. */
  stateVersion?: number;
  /** The latest estimate. It outlives a change of estimator, so that the next one starts where this left off. */
  rate?: number;
  /** How many reports have been counted. */
  turn: number;
  /** Present while some shard leaves its share unused. */
  reach?: Reach | undefined;
}

type VersionedState = Pick<Control, "state" | "stateVersion">;

/** The part of a worker's control that a new worker can start from. */
export type Learned = { rate: number; estimator?: string } & VersionedState;

export const NEW_CONTROL: Control = { estimator: "", turn: 0 };

// Estimator state is written with every report, and billed by the kilobyte.
const MAX_STATE_CHARACTERS = 16_384;

/**
 * The stored state, in the version that the estimator now uses. It is a copy, so that an estimator which fails halfway
 * through changing it has changed nothing. A state that cannot be upgraded, or is from a later version, is dropped.
 */
export function currentState({ state, stateVersion = 1 }: VersionedState, estimator: Estimator): unknown {
  const copy = typeof state === "object" ? JSON.parse(JSON.stringify(state)) : state;
  const wantedVersion = estimator.stateVersion ?? 1;
  if (copy === undefined || stateVersion === wantedVersion) return copy;
  return stateVersion < wantedVersion ? estimator.upgradeState?.(copy, stateVersion) : undefined;
}

/** Throws if the estimate cannot be used. */
function adopt(
  last: Pick<Control, "turn" | "rate" | "reach">,
  name: string,
  { stateVersion }: Estimator,
  { state, rate }: Estimate<unknown>,
): Control {
  if (rate !== undefined && !(Number.isFinite(rate) && rate >= 0)) throw new Error(`it returned the rate ${rate}`);
  const stored = typeof state === "string" ? state : JSON.stringify(state ?? null);
  if (stored.length > MAX_STATE_CHARACTERS) throw new Error("its state is too large");
  const nextRate = rate === undefined ? last.rate : Math.min(MAX_RATE, rate);
  return { estimator: name, state, stateVersion, rate: nextRate, turn: last.turn, reach: last.reach };
}

/**
 * A new worker's control, from what was learned of a peer. It knows nothing if the estimator cannot use that, or fails.
 */
export function startControl(
  peer: Learned,
  { policy, estimators, intervalMs }: { policy: Policy; estimators: Estimators; intervalMs: number },
): Control {
  const estimator = estimators.get(policy.estimator);
  if (!estimator?.start) return NEW_CONTROL;
  try {
    const state = peer.estimator === policy.estimator ? currentState(peer, estimator) : undefined;
    return adopt(NEW_CONTROL, policy.estimator, estimator, estimator.start({ rate: peer.rate, state }, intervalMs));
  } catch {
    return NEW_CONTROL;
  }
}

/** Where the estimator set each shard's share, a short batch does not show that a shard is stuck. It counts as full. */
function nextReach(last: Control, report: Report, { rate, maxRecords }: Grant, estimators: Estimators) {
  const reach = updateReach(last.reach, report, maxRecords);
  const wasSetByEstimator = reach && estimateShardRates(last, estimators, report.shards, rate);
  return wasSetByEstimator ? updateReach(last.reach, report, report.records) : reach;
}

/** Runs the policy's estimator on a report. If the estimator fails, the last estimate stays in force. */
export function learn(
  last: Control,
  report: Report,
  { policy, estimators, granted }: { policy: Policy; estimators: Estimators; granted: Grant },
): { control: Control; reason: string; failed?: true } {
  const name = policy.estimator;
  const counted = { turn: last.turn + 1, rate: last.rate, reach: nextReach(last, report, granted, estimators) };
  try {
    const estimator = estimators.get(name);
    if (!estimator) throw new Error("it is not registered");
    const state = last.estimator === name ? currentState(last, estimator) : undefined;
    const estimate = estimator.estimate(state, report, policy, toPublicGrant(granted));
    return { control: adopt(counted, name, estimator, estimate), reason: estimate.reason };
  } catch (error) {
    return { control: { ...last, ...counted }, reason: `estimator "${name}" failed: ${error}`, failed: true };
  }
}

/** Puts a question about its state to the worker's estimator. Undefined if there is no state, or the estimator fails. */
function askEstimator<Answer>(
  control: Pick<Control, "estimator"> & VersionedState,
  estimators: Estimators,
  question: (estimator: Estimator, state: unknown) => Answer,
): Answer | undefined {
  const estimator = estimators.get(control.estimator);
  try {
    const state = estimator && currentState(control, estimator);
    return estimator && state !== undefined ? question(estimator, state) : undefined;
  } catch {
    return undefined;
  }
}

/** What the worker's estimator says that a batch costs. Undefined if it does not say, fails, or gives an absurd cost. */
export function learnedCost(
  control: Pick<Control, "estimator"> & VersionedState,
  estimators: Estimators = builtInEstimators,
): LearnedCost | undefined {
  return askEstimator(control, estimators, (estimator, state) => {
    const cost = estimator.cost?.(state);
    const isUsable = cost && cost.fixedMs >= 0 && cost.perRecordMs > 0 && cost.fixedMs + cost.perRecordMs < Infinity;
    return isUsable ? cost : undefined;
  });
}

/** The most of `rate` that the estimator says each shard can take. Undefined if it does not say, or fails. */
export function estimateShardRates(control: Control, estimators: Estimators, shards: readonly Shard[], rate: number) {
  return askEstimator(control, estimators, (estimator, state) => {
    const rates = estimator.shardRates?.(state, shards, rate);
    return rates?.every((each) => each >= 0) ? rates : undefined;
  });
}

/** For how many more batches the limits are meant to stay as they are. */
export function steadyBatches(control: Control, estimators: Estimators): number {
  const planned = askEstimator(control, estimators, (estimator, state) => estimator.steadyBatches?.(state));
  const rateBatches = planned !== undefined && planned >= 1 ? Math.floor(planned) : Infinity;
  return Math.min(rateBatches, steadyShareBatches(control.reach));
}
