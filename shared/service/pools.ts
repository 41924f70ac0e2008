// Which pools a worker draws on, and what it asks of each.
import type { Policy } from "../contract/policy.ts";
import type { Report } from "../contract/report.ts";
import { type GroupRef, groupName, name } from "../contract/values.ts";
import { SHARD_CAPACITIES, shardDemands, shortShardId } from "../kinesis/quotas.ts";
import type { Demand } from "../sharing/claims.ts";
import type { Ask, Pool } from "../sharing/lease.ts";
import { isKinesis, type Service } from "./service.ts";

// The name may come from a cursor, and goes into a key.
export const budgetPool = (budget: string): Pool => ({
  pool: `budget#${name.parse(budget)}`,
  by: `budget:${budget}`,
  budget,
});

export function poolsOf(service: Service, ref: GroupRef, { mode, maxRatePerGroup, budget }: Policy): Pool[] {
  const pools: Pool[] = [];
  if (mode === "observe") return pools;
  if (maxRatePerGroup !== undefined) {
    pools.push({ pool: `group#${groupName(ref)}`, by: "maxRatePerGroup", capacities: [maxRatePerGroup] });
  }
  if (budget !== undefined) pools.push(budgetPool(budget));
  if (isKinesis(service, ref)) {
    pools.push({ pool: `stream#${ref.stream}`, by: "kinesis", capacities: SHARD_CAPACITIES, isPerShard: true });
  }
  return pools;
}

export function asksOf(pools: Pool[], demand: Demand, report: Report, recordBytes: number | undefined): Ask[] {
  return pools.flatMap((pool): Ask | [] => {
    if (!pool.isPerShard) return { ...pool, demands: [demand] };
    const shards = report.shards.filter(({ state }) => !state).map(({ id }) => shortShardId(id));
    return shards.length === 0 ? [] : { ...pool, shards, demands: shardDemands(demand.want, recordBytes, report) };
  });
}
