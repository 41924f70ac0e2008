// A worker's limits, from its stored state. Reports and `GET /limits` both answer with these.
import type { Limits } from "../contract/limits.ts";
import type { Policy } from "../contract/policy.ts";
import type { Shard } from "../contract/report.ts";
import type { GroupRef } from "../contract/values.ts";
import { allowance, type Bound } from "../control/allowance.ts";
import { shardPacing, shardRate } from "../kinesis/quotas.ts";
import { minBy } from "../numbers.ts";
import type { Worker } from "../store/workers.ts";
import { poolsOf } from "./pools.ts";
import type { Service } from "./service.ts";

const VALID_INTERVALS = 6;
const MIN_VALIDITY_MS = 10_000;
/** Without feedback, a worker should leave room for its sink to have slowed. */
const FALLBACK_PART = 0.5;
/** Of what the worker has lately been reading. */
const STEADY_PART = 0.1;

export type Standing = Pick<Worker, "control" | "intervalMs" | "leases" | "recordBytes" | "usage">;

export function limitsOf(
  service: Service,
  ref: GroupRef,
  worker: Standing,
  policy: Policy,
  shards: Shard[],
  now: number,
): Limits {
  const { control, intervalMs, recordBytes, usage = 0 } = worker;
  const leases = worker.leases.filter(({ until }) => until > now);
  const pools = poolsOf(service, ref, policy).map((pool) => ({
    ...pool,
    rates: leases.find((lease) => lease.pool === pool.pool)?.rates ?? [],
  }));
  const perShard = pools.find((pool) => pool.isPerShard);
  const caps: Bound[] = [
    ...pools.filter((pool) => pool !== perShard).map(({ rates: [rate = 0], by }) => ({ rate, by })),
    { rate: policy.maxRatePerGroup ?? Infinity, by: "maxRatePerGroup" },
  ];
  // Quotas are per shard, so they cannot bind a worker that names none.
  const shardCap =
    perShard && shards.length > 0
      ? (shard: Shard) => ({ rate: shardRate(perShard.rates, shard, recordBytes), by: perShard.by })
      : undefined;
  const { estimators } = service;
  const situation = { policy, estimators, intervalMs, shards, caps, shardCap };
  const { rate, maxRecords, limitedBy, shardRecords } = allowance(control, situation);
  // While a queue drains the estimate may be next to nothing, which an outage must not leave the worker at.
  const leastSteady = STEADY_PART * usage;
  const isDipping = rate < leastSteady && (control.rate ?? Infinity) < leastSteady;
  const steadyRate = isDipping ? allowance({ ...control, rate: leastSteady }, situation).rate : rate;
  const pacing = perShard && shardPacing(perShard.rates, intervalMs);
  const shardLimit = (maxRecords: number, state: Shard["state"]) =>
    pacing && !state ? { maxRecords, ...pacing } : { maxRecords };
  const { minRecordsPerBatch, maxWaitMs } = policy;

  return {
    rate,
    maxRecords,
    limitedBy,
    batchIntervalMs: intervalMs,
    validForMs: Math.floor(
      Math.min(
        Math.max(MIN_VALIDITY_MS, VALID_INTERVALS * intervalMs),
        minBy(leases, ({ until }) => until - now),
      ),
    ),
    fallbackRate: FALLBACK_PART * steadyRate,
    mode: policy.mode,
    maxQueuedBatches: policy.maxQueuedBatches,
    minRecordsPerBatch,
    maxWaitMs: minRecordsPerBatch === undefined ? undefined : maxWaitMs,
    shards: Object.fromEntries(shards.map(({ id, state }, index) => [id, shardLimit(shardRecords[index] ?? 0, state)])),
  };
}
