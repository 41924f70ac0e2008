// Which pools a worker draws on, and what it asks of each.

import { groupName } from "../../contract/group-name.ts";
import { hasBacklog, lagOf } from "../../contract/lag.ts";
import type { Policy } from "../../contract/policy.ts";
import type { Report } from "../../contract/report.ts";
import { type GroupRef, name, type WorkerRef } from "../../contract/values.ts";
import { digest } from "../../digest.ts";
import { SHARD_CAPACITIES, shardDemands, shortShardId } from "../../kinesis/quotas.ts";
import type { Demand } from "../../sharing/demand.ts";
import type { Lease, LeaseRequest, Pool } from "../../sharing/lease.ts";
import { isKinesis, type Service } from "../service.ts";

/** The worker's name in a ledger. */
export const holderId = (ref: WorkerRef): string => digest(`${groupName(ref)}/${ref.worker}`);

// The name is checked again because it may come from a cursor, and goes into a key.
export const budgetPool = (budget: string): Pool => ({
  id: `budget#${name.parse(budget)}`,
  limiter: { budget },
  budget,
});

const STREAM_PREFIX = "stream#";

export const isOnStream = ({ pool }: Lease): boolean => pool.startsWith(STREAM_PREFIX);

/** Workers that only observe divide a copy of the pool among themselves, so they take nothing from those that obey. */
const asAdvice = (pool: Pool): Pool => ({ ...pool, id: `advice#${pool.id}`, adviceOn: pool.id });

export function groupPools(service: Service, ref: GroupRef, { mode, maxRatePerGroup, budget }: Policy): Pool[] {
  const pools: Pool[] = [];
  if (maxRatePerGroup !== undefined) {
    pools.push({ id: `group#${groupName(ref)}`, limiter: "maxRatePerGroup", capacities: [maxRatePerGroup] });
  }
  if (budget !== undefined) pools.push(budgetPool(budget));
  if (mode === "observe") return pools.map(asAdvice);
  if (isKinesis(service, ref)) {
    pools.push({ id: STREAM_PREFIX + ref.stream, limiter: "kinesis", capacities: SHARD_CAPACITIES, isPerShard: true });
  }
  return pools;
}

/** What the requests of one report have in common. */
interface Asker extends Pick<LeaseRequest, "priority" | "reads" | "canHold" | "reportsLag" | "startRate"> {
  demand: Demand;
  wantsMore: boolean;
  recordBytes: number | undefined;
}

export function leaseRequests(pools: Pool[], report: Report, { demand, wantsMore, recordBytes, ...asker }: Asker) {
  return pools.flatMap((pool): LeaseRequest | [] => {
    if (!pool.isPerShard) return { ...asker, pool, isCaughtUp: !wantsMore, demands: [demand] };
    const shards = report.shards.filter(({ state }) => !state).map(({ id }) => shortShardId(id));
    const isCaughtUp = hasBacklog(lagOf(report.shards), report.records, report.batchIntervalMs) === false;
    return shards.length === 0
      ? []
      : { ...asker, pool, shards, isCaughtUp, demands: shardDemands(demand.want, recordBytes, report) };
  });
}
