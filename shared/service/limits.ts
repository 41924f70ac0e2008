// A worker's limits, from its state. Reports and `GET /limits` both answer with these.
import type { Limits } from "../contract/limits.ts";
import type { Policy } from "../contract/policy.ts";
import type { Shard } from "../contract/report.ts";
import type { GroupRef } from "../contract/values.ts";
import { allowance, type Bound, type Situation } from "../control/allowance.ts";
import { openLimits } from "../control/dry-run.ts";
import type { Grant } from "../control/estimator.ts";
import { formatLimiter } from "../control/limiter.ts";
import type { TimedRecords } from "../control/open-batch.ts";
import { shardPacing, shardRate } from "../kinesis/quotas.ts";
import { minBy } from "../numbers.ts";
import { findLease, type Lease } from "../sharing/lease.ts";
import { SECOND_MS } from "../time.ts";
import { countProcesses } from "../worker/name-clash.ts";
import type { Worker } from "../worker/state.ts";
import { groupPools } from "./leases/pools.ts";
import type { Service } from "./service.ts";
import { learnedCap, type SinkWorker } from "./sink/learned-cap.ts";

const VALID_INTERVALS = 6;
const MIN_VALIDITY_MS = 10_000;
/** The fallback rate as a share of the rate. Without feedback, a worker should leave room for its sink to slow. */
const FALLBACK_SHARE = 0.5;
/** An estimate below this share of what the worker has been reading is taken for a dip that drains a queue. */
const DIP_SHARE = 0.1;

type LimitedWorker = SinkWorker &
  Pick<Worker, "control" | "leases" | "recordBytes" | "usage"> & {
    lastBatch?: TimedRecords;
  };

/** While a queue drains, the estimate may be next to nothing. An outage must not leave the worker at that rate. */
function fallbackRate({ control, usage = 0 }: LimitedWorker, situation: Situation, rate: number): number {
  const dipRate = DIP_SHARE * usage;
  const isDipping = rate < dipRate && (control.rate ?? Infinity) < dipRate;
  return FALLBACK_SHARE * (isDipping ? allowance({ ...control, rate: dipRate }, situation).rate : rate);
}

/** A lease that is only advice does not shorten the life of limits. */
export const leasedFor = ({ mode }: Policy, leases: readonly Lease[], now: number): number =>
  mode === "observe" ? Infinity : minBy(leases, ({ until }) => until - now);

export function issueLimits(
  service: Service,
  ref: GroupRef,
  worker: LimitedWorker,
  policy: Policy,
  shards: Shard[],
  now: number,
): { limits: Limits; granted: Grant } {
  const { control, intervalMs, recordBytes } = worker;
  const leases = worker.leases.filter(({ until }) => until > now);
  const pools = groupPools(service, ref, policy).map((pool) => ({
    ...pool,
    rates: findLease(leases, pool)?.rates ?? [],
  }));
  const quotas = pools.find((pool) => pool.isPerShard);
  // Processes that share a name share its leases too.
  const processes = countProcesses(worker);
  const caps: Bound[] = [
    ...pools
      .filter((pool) => !pool.isPerShard)
      .map(({ rates: [rate = 0], limiter }) => ({ rate: rate / processes, limiter })),
    { rate: policy.maxRatePerGroup ?? Infinity, limiter: "maxRatePerGroup" },
    // Only a batch can show that the gauge bears more, so a guard leaves each worker one record.
    ...leases.flatMap(({ guard }) =>
      guard && !guard.isWaived
        ? { rate: Math.max(guard.rate / processes, SECOND_MS / intervalMs), limiter: { guard: guard.name } }
        : [],
    ),
  ];
  // Quotas are per shard, so they cannot bind a worker that names none.
  const shardCap =
    quotas && shards.length > 0
      ? (shard: Shard) => ({ rate: shardRate(quotas.rates, shard, recordBytes), limiter: quotas.limiter })
      : undefined;
  const learned = learnedCap(worker, policy, shards, now);
  const under = (more: Bound[]): Situation => ({
    ...{ policy, estimators: service.estimators, intervalMs, shards, shardCap },
    caps: [...caps, ...more],
  });
  const situation = under(learned ? [learned.cap] : []);
  // Workers with less than a record a batch each take turns in order of rank, and so not all at once.
  const turn = control.turn + (leases[0]?.rank ?? 0);
  const steady = allowance({ ...control, turn }, situation);
  const { shardRecords, maxRecords } =
    learned?.turnShares !== undefined && steady.limitedBy === "sink"
      ? allowance({ ...control, turn }, under([{ ...learned.cap, rate: learned.turnShares * learned.cap.rate }]))
      : steady;
  const granted = { rate: steady.rate, maxRecords, limitedBy: steady.limitedBy };

  const pacing = quotas && shardPacing(quotas.rates, intervalMs);
  const shardLimit = (maxRecords: number, state: Shard["state"]) =>
    pacing && !state ? { maxRecords, ...pacing } : { maxRecords };
  const leasedForMs = leasedFor(policy, leases, now);
  const limits = {
    rate: granted.rate,
    maxRecords: granted.maxRecords,
    limitedBy: formatLimiter(granted.limitedBy),
    batchIntervalMs: intervalMs,
    validForMs: Math.floor(Math.min(Math.max(MIN_VALIDITY_MS, VALID_INTERVALS * intervalMs), leasedForMs)),
    fallbackRate: fallbackRate(worker, situation, granted.rate),
    startInMs: learned?.startInMs,
    mode: policy.mode,
    maxQueuedBatches: policy.maxQueuedBatches,
    minRecordsPerBatch: policy.minRecordsPerBatch,
    maxWaitMs: policy.minRecordsPerBatch === undefined ? undefined : policy.maxWaitMs,
    shards: Object.fromEntries(shards.map(({ id, state }, index) => [id, shardLimit(shardRecords[index] ?? 0, state)])),
  };
  if (policy.mode === "enforce") return { limits, granted };
  return { limits: openLimits(limits, { control, intervalMs, lastBatch: worker.lastBatch }, shards), granted };
}
