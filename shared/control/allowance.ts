// From an estimate to what a worker may read: floors raise it, caps cut it, and the split divides it.
import type { Policy } from "../contract/policy.ts";
import type { Shard } from "../contract/report.ts";
import { MAX_RATE } from "../contract/values.ts";
import { sum, sumBy, wholePart } from "../numbers.ts";
import type { Control } from "./control.ts";
import type { Estimators, Grant } from "./estimator.ts";
import { split } from "./split.ts";

/** A rate, and the name that `limitedBy` gives it when it binds. */
export interface Bound {
  rate: number;
  by: string;
}

export interface Situation {
  policy: Policy;
  estimators: Estimators;
  intervalMs: number;
  shards: readonly Shard[];
  /** The worker's part in what it shares with others. */
  caps?: readonly Bound[];
  /** The same, shard by shard. */
  shardCap?: (shard: Shard) => Bound;
}

export interface Allowance extends Grant {
  /** In the order of the situation's shards. */
  shardRecords: number[];
}

// A worker that names no shards reads one, as far as caps and floors go.
const UNNAMED_SHARD: Shard = { id: "" };

const lower = (a: Bound, b: Bound): Bound => (b.rate < a.rate ? b : a);
const higher = (a: Bound, b: Bound): Bound => (b.rate > a.rate ? b : a);

function estimateOf({ rate }: Control, { estimator, initialRate = MAX_RATE, minRate }: Policy): Bound {
  if (rate === undefined || estimator === "fixed") return { rate: initialRate, by: "initialRate" };
  return rate > minRate ? { rate, by: "estimate" } : { rate: minRate, by: "minRate" };
}

/** What the estimator says that each shard can take. Nothing if it does not say, or fails. */
function shardEstimatesOf(control: Control, { policy, estimators }: Situation, shards: readonly Shard[]): number[] {
  if (control.estimator !== policy.estimator || control.state === undefined) return [];
  try {
    const { rate } = estimateOf(control, policy);
    const rates = estimators.get(control.estimator)?.shardRates?.(control.state, shards, rate) ?? [];
    return rates.every((each) => each >= 0) ? rates : [];
  } catch {
    return [];
  }
}

function shardCapsOf(control: Control, situation: Situation, shards: readonly Shard[]): Bound[] {
  const { policy, shardCap } = situation;
  const byPolicy = { rate: policy.maxRatePerShard ?? Infinity, by: "maxRatePerShard" };
  const estimates = shardEstimatesOf(control, situation, shards);
  return shards.map((shard, index) => {
    const cap = shardCap ? lower(byPolicy, shardCap(shard)) : byPolicy;
    const estimate = estimates[index];
    if (estimate === undefined) return cap;
    return lower(cap, { rate: Math.max(estimate, policy.minRatePerShard ?? 0), by: "estimate" });
  });
}

function divide(rate: number, shardCaps: Bound[], { policy, intervalMs, shards }: Situation, turn: number) {
  const perBatch = (perSecond: number) => (Math.min(perSecond, MAX_RATE) * intervalMs) / 1000;
  // A rate below one record a batch is met by granting one record on this share of the turns.
  const often = wholePart(perBatch(rate)) > 0 ? 1 : perBatch(rate);
  const grantedTurns = Math.ceil(turn * often);
  const isGranted = Math.ceil((turn + 1) * often) > grantedTurns;
  const records = isGranted ? wholePart(perBatch(rate) / often) : 0;

  const caps = shardCaps.map((cap) => perBatch(cap.rate) / (often || 1)).map((cap) => wholePart(cap) || cap);
  const maxRecords = shards.length === 0 ? records : Math.min(records, wholePart(sum(caps)));
  const floor = wholePart(perBatch(policy.minRatePerShard ?? 0));
  const shares = split({ records: maxRecords, shards, caps, floor, intervalMs, turn: grantedTurns });
  return { maxRecords, shares: shares.values() };
}

export function allowance(control: Control, situation: Situation): Allowance {
  const { policy, intervalMs, shards } = situation;
  const readable = shards.length === 0 ? [UNNAMED_SHARD] : shards.filter((shard) => !shard.state);
  const shardCaps = shardCapsOf(control, situation, readable);
  const shardFloor = policy.minRatePerShard ?? 0;

  const wanted = higher(estimateOf(control, policy), { rate: shardFloor * readable.length, by: "minRatePerShard" });
  const caps: Bound[] = [
    { rate: policy.maxRatePerWorker ?? MAX_RATE, by: "maxRatePerWorker" },
    { rate: ((policy.maxRecordsPerBatch ?? Infinity) * 1000) / intervalMs, by: "maxRecordsPerBatch" },
    ...(situation.caps ?? []),
  ];
  if (shardCaps.length > 0) caps.push({ rate: sumBy(shardCaps, (cap) => cap.rate), by: shardCaps.reduce(lower).by });
  const { rate, by: limitedBy } = caps.reduce(lower, wanted);

  const { maxRecords, shares } = divide(rate, shardCaps, { ...situation, shards: readable }, control.turn);
  const shardRecords = shards.map((shard) => (shard.state ? 0 : (shares.next().value ?? 0)));
  return { rate, maxRecords, limitedBy, shardRecords };
}
