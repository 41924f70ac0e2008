// From an estimate to what a worker may read: floors raise it, caps cut it, and the split divides it.
import type { Policy } from "../contract/policy.ts";
import type { Shard } from "../contract/report.ts";
import { MAX_RATE } from "../contract/values.ts";
import { sum, sumBy } from "../numbers.ts";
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

/** A rate below one record a batch is met by granting one record on some turns. */
function wholeRecords(rate: number, intervalMs: number, turn: number): number {
  // The factor undoes rounding error, by which 0.29 a second for 100 s would come to 28.
  const records = ((rate * intervalMs) / 1000) * (1 + 4 * Number.EPSILON);
  return records >= 1 ? Math.floor(records) : Math.ceil((turn + 1) * records) - Math.ceil(turn * records);
}

function estimateOf({ rate }: Control, { estimator, initialRate = MAX_RATE, minRate }: Policy): Bound {
  if (rate === undefined || estimator === "fixed") return { rate: initialRate, by: "initialRate" };
  return rate > minRate ? { rate, by: "estimate" } : { rate: minRate, by: "minRate" };
}

function shardCapsOf(control: Control, { policy, estimators, shardCap }: Situation, shards: readonly Shard[]): Bound[] {
  const byPolicy = { rate: policy.maxRatePerShard ?? Infinity, by: "maxRatePerShard" };
  const isCurrent = control.estimator === policy.estimator && control.state !== undefined;
  const estimates = isCurrent
    ? estimators.get(control.estimator)?.shardRates?.(control.state, shards, estimateOf(control, policy).rate)
    : undefined;
  return shards.map((shard, index) => {
    const cap = shardCap ? lower(byPolicy, shardCap(shard)) : byPolicy;
    const estimate = estimates?.[index];
    if (estimate === undefined) return cap;
    return lower(cap, { rate: Math.max(estimate, policy.minRatePerShard ?? 0), by: "estimate" });
  });
}

export function allowance(control: Control, situation: Situation): Allowance {
  const { policy, intervalMs, shards } = situation;
  const { turn } = control;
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

  const recordCaps = shardCaps.map((cap, index) =>
    wholeRecords(Math.min(cap.rate, MAX_RATE), intervalMs, turn + index),
  );
  const records = wholeRecords(rate, intervalMs, turn);
  const maxRecords = readable.length === 0 ? records : Math.min(records, sum(recordCaps));
  const floor = Math.floor((shardFloor * intervalMs) / 1000);
  const shares = split({ records: maxRecords, shards: readable, caps: recordCaps, floor, intervalMs, turn }).values();
  const shardRecords = shards.map((shard) => (shard.state ? 0 : (shares.next().value ?? 0)));
  return { rate, maxRecords, limitedBy, shardRecords };
}
