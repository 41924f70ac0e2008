import type { Status } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { policyAt } from "../control/windows.ts";
import type { Observation } from "../health/observation.ts";
import { statusOf } from "../health/status.ts";
import { readGroupRecord } from "../store/group-records.ts";
import { isKinesis, policyOf, type Service } from "./service.ts";

async function askKinesis(service: Service, { stream }: GroupRef): Promise<Observation["kinesis"]> {
  const catalog = await service.catalog();
  const [shards, retentionMs] = await Promise.all([catalog.shards(stream), catalog.retentionMs(stream)]);
  return { shards, retentionMs };
}

/** Gathers all that the rules judge a group from. */
export async function observe(service: Service, ref: GroupRef): Promise<Observation & { exists: boolean }> {
  const now = service.now();
  const { settings, ...record } = await readGroupRecord(service.table, ref, now);
  const hasReported = record.firstReportAt !== undefined;
  return {
    ...record,
    now,
    policy: policyAt(policyOf(service, ref, settings), now),
    kinesis: hasReported && isKinesis(service, ref) ? await askKinesis(service, ref) : undefined,
  };
}

export async function getStatus(service: Service, ref: GroupRef): Promise<Status> {
  const observation = await observe(service, ref);
  return statusOf(observation, observation.exists);
}
