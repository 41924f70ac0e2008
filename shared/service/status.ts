import { groupName } from "../contract/group-name.ts";
import type { Status } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { isOfBudget } from "../control/limiter.ts";
import { policyAt } from "../control/windows.ts";
import type { Observation } from "../health/observation.ts";
import { buildStatus } from "../health/status.ts";
import { groupBy } from "../lists.ts";
import { maxBy } from "../numbers.ts";
import { totalReads, unexpiredEntries } from "../sharing/ledger.ts";
import { type GroupState, readGroupState } from "../store/group-state.ts";
import { readAllPages } from "../store/ledgers.ts";
import { policyForWorkers } from "../worker/state.ts";
import { loadBudget } from "./budgets/load.ts";
import { budgetPool } from "./leases/pools.ts";
import { basePolicy, isKinesis, type Service } from "./service.ts";

async function askKinesis(service: Service, { stream }: GroupRef): Promise<Observation["kinesis"]> {
  const catalog = await service.catalog();
  const [shards, retentionMs] = await Promise.all([catalog.shards(stream), catalog.retentionMs(stream)]);
  return { shards, retentionMs };
}

async function findNeighbours({ table, now }: Service, ref: GroupRef, budget: string) {
  const { entries } = await readAllPages(table, budgetPool(budget).id);
  const others = unexpiredEntries(entries, now()).filter(({ group }) => group !== groupName(ref));
  return [...groupBy(others, ({ group }) => group)]
    .map(([name, own]) => ({ name, priority: maxBy(own, ({ priority }) => priority), readRate: totalReads(own) }))
    .sort((a, b) => b.readRate - a.readRate);
}

/** Gathers all that the rules judge a group from. */
export async function observe(service: Service, ref: GroupRef): Promise<Observation & GroupState> {
  const now = service.now();
  const state = await readGroupState(service.table, ref, 0);
  const hasReported = state.firstReportAt !== undefined;
  const policy = policyForWorkers(policyAt(basePolicy(service, ref, state.settings), now), state.workers);
  const budget = hasReported ? policy.budget : undefined;
  const isLimited = state.workers.some(({ granted }) => granted && isOfBudget(granted.limitedBy));
  return {
    ...state,
    now,
    policy,
    guards: budget === undefined ? undefined : (await loadBudget(service, budget))?.guards,
    neighbours: budget !== undefined && isLimited ? await findNeighbours(service, ref, budget) : undefined,
    kinesis: hasReported && isKinesis(service, ref) ? await askKinesis(service, ref) : undefined,
  };
}

export async function getStatus(service: Service, ref: GroupRef): Promise<Status> {
  const observation = await observe(service, ref);
  return buildStatus(observation, observation.exists);
}
