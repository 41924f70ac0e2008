import pMap from "p-map";
import type { GroupListQuery } from "../contract/queries.ts";
import type { GroupList, GroupSummary } from "../contract/status.ts";
import { type GroupRef, groupName } from "../contract/values.ts";
import { reachVerdict } from "../health/status.ts";
import { summarizeGroup, unreadableSummary } from "../health/summary.ts";
import { buildView } from "../health/view.ts";
import { MAX_LIST_BYTES, takeWithin } from "../size.ts";
import { listStoredGroups } from "../store/directory.ts";
import { readSummaries } from "../store/summaries.ts";
import type { Service } from "./service.ts";
import { observe } from "./status.ts";

/** Within the SDK's 50 sockets, with room left for reports. */
export const GROUPS_AT_ONCE = 16;
/** Up to this many groups are judged at each request, which shows a change without waiting for the watcher. */
const MAX_JUDGED_LIVE = 25;

/** Logs the error and returns undefined if the group cannot be read, so that one group cannot hide the others. */
export async function judgeGroup(service: Service, ref: GroupRef) {
  try {
    const observation = await observe(service, ref);
    const view = buildView(observation);
    const verdict = reachVerdict(view);
    const summary: GroupSummary = { ...summarizeGroup(ref, verdict, view.present.length), budget: view.policy.budget };
    return { observation, view, verdict, summary };
  } catch (error) {
    service.log({ level: "error", message: "A group cannot be judged", ...ref, cause: String(error) });
    return undefined;
  }
}

export type JudgedGroup = NonNullable<Awaited<ReturnType<typeof judgeGroup>>>;

/** Uses the watcher's last run where it is fresh, and judges the other groups now. */
export async function summarizeGroups(service: Service, refs: GroupRef[]): Promise<GroupSummary[]> {
  const now = service.now();
  const stored = refs.length > MAX_JUDGED_LIVE ? await readSummaries(service.table, now) : undefined;
  const summarize = async (ref: GroupRef) =>
    stored?.get(groupName(ref)) ?? (await judgeGroup(service, ref))?.summary ?? unreadableSummary(ref, now);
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
