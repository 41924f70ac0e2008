// The summaries of the watcher's last run, hundreds to an item, so that listing a fleet takes a few reads and
// watching it no write for each group.
import type { GroupSummary } from "../contract/status.ts";
import { groupName } from "../contract/values.ts";
import { MINUTE_MS } from "../time.ts";
import { encode } from "./codec.ts";
import { contentOf, newItem } from "./item.ts";
import { VERDICTS_PARTITION, verdictsKey } from "./layout.ts";
import { inPartition, type Table } from "./table.ts";

/** With the longest names and headlines, these still fit the 400 KB of an item. */
export const VERDICTS_PER_PAGE = 200;
/** Long enough to outlast one missed run. */
const FRESH_MS = 2.5 * MINUTE_MS;

export const writeVerdicts = (table: Table, page: number, summaries: GroupSummary[], now: number): Promise<void> =>
  table.putAll([newItem(verdictsKey(page), encode(summaries), now + FRESH_MS)]);

/** The fresh ones, by group name. A group that has moved to another page may be on two, and the later one counts. */
export async function readVerdicts(table: Table, now: number): Promise<Map<string, GroupSummary>> {
  const pages = await table.queryAll({ ...inPartition(VERDICTS_PARTITION), ConsistentRead: false });
  const summaries = pages.flatMap((page) => contentOf<GroupSummary[]>(page, now) ?? []);
  return new Map(summaries.sort((a, b) => a.judgedAt - b.judgedAt).map((summary) => [groupName(summary), summary]));
}
