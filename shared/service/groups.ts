import pMap from "p-map";
import type { GroupListQuery } from "../contract/queries.ts";
import type { GroupList, GroupSummary } from "../contract/status.ts";
import { type GroupRef, groupName } from "../contract/values.ts";
import { verdictOf } from "../health/status.ts";
import { summaryOf, unreadableSummary } from "../health/summary.ts";
import { viewOf } from "../health/view.ts";
import { groupItems, refOf } from "../store/groups.ts";
import { readVerdicts } from "../store/verdicts.ts";
import type { Service } from "./service.ts";
import { observe } from "./status.ts";

/** Within the SDK's 50 sockets, with room left for reports. */
export const GROUPS_AT_ONCE = 16;
/** So few are quick to judge afresh, which shows a change without waiting for the watcher. */
const MAX_JUDGED_LIVE = 25;

/** Undefined, and logged, if the group cannot be read: that must not hide the others. */
export async function judgeGroup(service: Service, ref: GroupRef) {
  try {
    const view = viewOf(await observe(service, ref));
    const verdict = verdictOf(view);
    return { view, verdict, summary: summaryOf(ref, verdict, view.present.length) };
  } catch (error) {
    service.log({ level: "error", message: "A group cannot be judged", ...ref, cause: String(error) });
    return undefined;
  }
}

/** By the watcher's verdicts where they are fresh, and otherwise judged now. */
export async function summariesOf(service: Service, refs: GroupRef[]): Promise<GroupSummary[]> {
  const now = service.now();
  const stored = refs.length > MAX_JUDGED_LIVE ? await readVerdicts(service.table, now) : undefined;
  const summarize = async (ref: GroupRef) =>
    stored?.get(groupName(ref)) ?? (await judgeGroup(service, ref))?.summary ?? unreadableSummary(ref, now);
  return pMap(refs, summarize, { concurrency: GROUPS_AT_ONCE });
}

export async function listGroups(service: Service, { after, limit }: GroupListQuery): Promise<GroupList> {
  const refs: GroupRef[] = [];
  for await (const item of groupItems(service.table, { after, pageSize: limit + 1 })) {
    const last = refs[limit - 1];
    if (last) return { groups: await summariesOf(service, refs), next: groupName(last) };
    refs.push(refOf(item));
  }
  return { groups: await summariesOf(service, refs) };
}
