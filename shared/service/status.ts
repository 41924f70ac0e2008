import type { Status } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { policyAt } from "../control/windows.ts";
import type { Observation } from "../health/observation.ts";
import { buildStatus } from "../health/status.ts";
import { type GroupState, readGroupState } from "../store/group-state.ts";
import { policyForWorkers } from "../worker/state.ts";
import { loadBudget } from "./budgets/load.ts";
import { basePolicy, isKinesis, type Service } from "./service.ts";

async function askKinesis(service: Service, { stream }: GroupRef): Promise<Observation["kinesis"]> {
  const catalog = await service.catalog();
  const [shards, retentionMs] = await Promise.all([catalog.shards(stream), catalog.retentionMs(stream)]);
  return { shards, retentionMs };
}

/** Gathers all that the rules judge a group from. */
export async function observe(service: Service, ref: GroupRef): Promise<Observation & GroupState> {
  const now = service.now();
  const state = await readGroupState(service.table, ref, 0);
  const hasReported = state.firstReportAt !== undefined;
  const policy = policyForWorkers(policyAt(basePolicy(service, ref, state.settings), now), state.workers);
  return {
    ...state,
    now,
    policy,
    guards: hasReported && policy.budget !== undefined ? (await loadBudget(service, policy.budget))?.guards : undefined,
    kinesis: hasReported && isKinesis(service, ref) ? await askKinesis(service, ref) : undefined,
  };
}

export async function getStatus(service: Service, ref: GroupRef): Promise<Status> {
  const observation = await observe(service, ref);
  return buildStatus(observation, observation.exists);
}
