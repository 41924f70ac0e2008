// From an estimate to what a worker may read: floors raise it, caps cut it, and the split divides it.
import type { Policy } from "../contract/policy.ts";
import type { Shard } from "../contract/report.ts";
import { MAX_RATE } from "../contract/values.ts";
import { sum, sumBy, wholePart } from "../numbers.ts";
import { type Control, estimateShardRates } from "./control.ts";
import type { Estimators, Grant } from "./estimator.ts";
import type { Limiter } from "./limiter.ts";
import { split } from "./split.ts";

/** A cap or a floor, with what to name as the limiter when it decides the rate. */
export interface Bound {
  rate: number;
  limiter: Limiter;
}

export interface Situation {
  policy: Policy;
  estimators: Estimators;
  intervalMs: number;
  shards: readonly Shard[];
  /** The worker's shares of the pools that it draws on. */
  caps?: readonly Bound[];
  /** Its share of a pool that is divided shard by shard. */
  shardCap?: (shard: Shard) => Bound;
}

export interface Allowance extends Grant {
  /** In the order of the situation's shards. */
  shardRecords: number[];
}

// For caps and floors, a worker that names no shards is taken to read one.
const UNNAMED_SHARD: Shard = { id: "" };

const lower = (a: Bound, b: Bound): Bound => (b.rate < a.rate ? b : a);
const higher = (a: Bound, b: Bound): Bound => (b.rate > a.rate ? b : a);

function flooredEstimate({ rate }: Control, { estimator, initialRate = MAX_RATE, minRate }: Policy): Bound {
  if (rate === undefined || estimator === "fixed") return { rate: initialRate, limiter: "initialRate" };
  return rate > minRate ? { rate, limiter: "estimate" } : { rate: minRate, limiter: "minRate" };
}

function capsByShard(control: Control, situation: Situation, shards: readonly Shard[]): Bound[] {
  const { policy, estimators, shardCap } = situation;
  const byPolicy: Bound = { rate: policy.maxRatePerShard ?? Infinity, limiter: "maxRatePerShard" };
  const { rate } = flooredEstimate(control, policy);
  const estimates = control.estimator === policy.estimator && estimateShardRates(control, estimators, shards, rate);
  return shards.map((shard, index) => {
    const cap = shardCap ? lower(byPolicy, shardCap(shard)) : byPolicy;
    const estimate = estimates ? estimates[index] : undefined;
    if (estimate === undefined) return cap;
    return lower(cap, { rate: Math.max(estimate, policy.minRatePerShard ?? 0), limiter: "estimate" });
  });
}

function divideBatch(
  rate: number,
  shardCaps: Bound[],
  { policy, intervalMs, shards }: Situation,
  { turn, reach }: Control,
) {
  const perBatch = (perSecond: number) => (Math.min(perSecond, MAX_RATE) * intervalMs) / 1000;
  // A rate below one record a batch is met by granting one record on this share of the turns.
  const grantedShare = wholePart(perBatch(rate)) > 0 ? 1 : perBatch(rate);
  const grantedTurns = Math.ceil(turn * grantedShare);
  const isGranted = Math.ceil((turn + 1) * grantedShare) > grantedTurns;
  const records = isGranted ? wholePart(perBatch(rate) / grantedShare) : 0;

  const caps = shardCaps.map((cap) => perBatch(cap.rate) / (grantedShare || 1)).map((cap) => wholePart(cap) || cap);
  const maxRecords = shards.length === 0 ? records : Math.min(records, wholePart(sum(caps)));
  const floor = wholePart(perBatch(policy.minRatePerShard ?? 0));
  const shares = split({
    records: maxRecords,
    shards,
    caps,
    floor,
    intervalMs,
    turn: grantedTurns,
    reach: reach?.factor,
  });
  return { maxRecords, shares: shares.values() };
}

export function allowance(control: Control, situation: Situation): Allowance {
  const { policy, intervalMs, shards } = situation;
  const readable = shards.length === 0 ? [UNNAMED_SHARD] : shards.filter((shard) => !shard.state);
  const shardCaps = capsByShard(control, situation, readable);
  const shardFloor = policy.minRatePerShard ?? 0;

  const wanted = higher(flooredEstimate(control, policy), {
    rate: shardFloor * readable.length,
    limiter: "minRatePerShard",
  });
  const caps: Bound[] = [
    { rate: policy.paused ? 0 : Infinity, limiter: "paused" },
    { rate: policy.maxRatePerWorker ?? MAX_RATE, limiter: "maxRatePerWorker" },
    { rate: ((policy.maxRecordsPerBatch ?? Infinity) * 1000) / intervalMs, limiter: "maxRecordsPerBatch" },
    ...(situation.caps ?? []),
  ];
  if (shardCaps.length > 0)
    caps.push({ rate: sumBy(shardCaps, (cap) => cap.rate), limiter: shardCaps.reduce(lower).limiter });
  const { rate, limiter: limitedBy } = caps.reduce(lower, wanted);

  const { maxRecords, shares } = divideBatch(rate, shardCaps, { ...situation, shards: readable }, control);
  const shardRecords = shards.map((shard) => (shard.state ? 0 : (shares.next().value ?? 0)));
  return { rate, maxRecords, limitedBy, shardRecords };
}
