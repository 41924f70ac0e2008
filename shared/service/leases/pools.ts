// Which pools a worker draws on, and what it asks of each.
import type { BudgetSettings } from "../../contract/budget.ts";
import { hasBacklog, lagOf } from "../../contract/lag.ts";
import type { Policy } from "../../contract/policy.ts";
import type { Report } from "../../contract/report.ts";
import { type GroupRef, groupName, MAX_RATE, name, type WorkerRef } from "../../contract/values.ts";
import { digest } from "../../digest.ts";
import { SHARD_CAPACITIES, shardDemands, shortShardId } from "../../kinesis/quotas.ts";
import type { Demand } from "../../sharing/demand.ts";
import type { Lease, LeaseRequest, Pool } from "../../sharing/lease.ts";
import { readBudget } from "../../store/budgets.ts";
import { isKinesis, type Service } from "../service.ts";

/** The worker's name in a ledger. */
export const holderId = (ref: WorkerRef): string => digest(`${groupName(ref)}/${ref.worker}`);

// The name is checked again because it may come from a cursor, and goes into a key.
export const budgetPool = (budget: string): Pool => ({
  id: `budget#${name.parse(budget)}`,
  limiter: { budget },
  budget,
});

/** What was set through the API, or else by the deployment. Undefined if there is no such budget. */
export async function findBudget(
  { table, deployment, now }: Service,
  budget: string,
): Promise<BudgetSettings | undefined> {
  return (await readBudget(table, budget, now())) ?? deployment.budgets.find(({ name }) => name === budget);
}

/** The most that the budget's groups may read. Undefined if there is no such budget. */
export async function budgetRate(service: Service, budget: string): Promise<number | undefined> {
  const settings = await findBudget(service, budget);
  return settings && (settings.rate ?? MAX_RATE);
}

const STREAM_PREFIX = "stream#";

export const isOnStream = ({ pool }: Lease): boolean => pool.startsWith(STREAM_PREFIX);

export function groupPools(service: Service, ref: GroupRef, { mode, maxRatePerGroup, budget }: Policy): Pool[] {
  const pools: Pool[] = [];
  if (mode === "observe") return pools;
  if (maxRatePerGroup !== undefined) {
    pools.push({ id: `group#${groupName(ref)}`, limiter: "maxRatePerGroup", capacities: [maxRatePerGroup] });
  }
  if (budget !== undefined) pools.push(budgetPool(budget));
  if (isKinesis(service, ref)) {
    pools.push({ id: STREAM_PREFIX + ref.stream, limiter: "kinesis", capacities: SHARD_CAPACITIES, isPerShard: true });
  }
  return pools;
}

export function leaseRequests(pools: Pool[], demand: Demand, report: Report, recordBytes: number | undefined) {
  return pools.flatMap((pool): LeaseRequest | [] => {
    if (!pool.isPerShard) return { pool, demands: [demand] };
    const shards = report.shards.filter(({ state }) => !state).map(({ id }) => shortShardId(id));
    const isCaughtUp = hasBacklog(lagOf(report.shards), report.records, report.batchIntervalMs) === false;
    return shards.length === 0
      ? []
      : { pool, shards, isCaughtUp, demands: shardDemands(demand.want, recordBytes, report) };
  });
}
