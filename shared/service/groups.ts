import pMap from "p-map";
import { groupName } from "../contract/group-name.ts";
import type { GroupListQuery } from "../contract/queries.ts";
import type { GroupList, GroupSummary } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { staleSummary } from "../health/summary.ts";
import { MAX_LIST_BYTES, takeWithin } from "../size.ts";
import { listStoredGroups } from "../store/directory.ts";
import { readSummaries } from "../store/summaries.ts";
import { tryToJudgeGroup } from "./judge-group.ts";
import type { Service } from "./service.ts";

/** Within the SDK's 50 sockets, with room left for reports. */
export const GROUPS_AT_ONCE = 16;
/** Up to this many groups are judged at each request, which shows a change without waiting for the watcher. */
const MAX_JUDGED_LIVE = 25;

/** Gives each group's summary from the watcher's last run. They are read once, and only if one is asked for. */
export function lastSummaries({ table, now, log }: Service) {
  let reading: Promise<Map<string, GroupSummary>> | undefined;
  return async (ref: GroupRef): Promise<GroupSummary | undefined> => {
    reading ??= readSummaries(table, now()).catch((error) => {
      log({ level: "warn", message: "Summaries cannot be read", cause: String(error) });
      return new Map();
    });
    return (await reading).get(groupName(ref));
  };
}

/** Uses the watcher's last run where it is fresh, and judges the other groups now. */
export async function summarizeGroups(service: Service, refs: GroupRef[]): Promise<GroupSummary[]> {
  const findLast = lastSummaries(service);
  const summarize = async (ref: GroupRef) =>
    (refs.length > MAX_JUDGED_LIVE ? await findLast(ref) : undefined) ??
    (await tryToJudgeGroup(service, ref))?.summary ??
    staleSummary(ref, await findLast(ref), service.now());
  return pMap(refs, summarize, { concurrency: GROUPS_AT_ONCE });
}

export async function listGroups(service: Service, { after, limit }: GroupListQuery): Promise<GroupList> {
  const refs: GroupRef[] = [];
  for await (const { ref } of listStoredGroups(service.table, { after, pageSize: limit + 1 })) {
    if (refs.push(ref) > limit) break;
  }
  const groups = takeWithin(await summarizeGroups(service, refs.slice(0, limit)), MAX_LIST_BYTES);
  const last = groups.length < refs.length ? groups.at(-1) : undefined;
  return { now: service.now(), groups, next: last && groupName(last) };
}
