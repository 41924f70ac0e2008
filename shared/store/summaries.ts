// Every group's summary from the watcher's last run. Hundreds share an item, so listing a fleet takes a few reads, and
// the watcher needs no write for each group.

import { groupName } from "../contract/group-name.ts";
import type { GroupSummary } from "../contract/status.ts";
import { MINUTE_MS } from "../time.ts";
import { storedSummaries } from "./formats/watch.ts";
import { decodeItem, newItem } from "./item.ts";
import { SUMMARIES_PARTITION, summariesKey } from "./layout.ts";
import { partitionQuery, type Table } from "./table.ts";

/** With the longest names and headlines, these still fit the 400 KB of an item. */
export const SUMMARIES_PER_PAGE = 200;
/** Long enough to outlast one missed run. */
const FRESH_MS = 2.5 * MINUTE_MS;

export const writeSummaries = (table: Table, page: number, summaries: GroupSummary[], now: number): Promise<void> =>
  table.putAll([newItem(summariesKey(page), storedSummaries.encode(summaries), now + FRESH_MS)]);

/** The fresh ones, by group name. A group that has moved to another page may be on two, and the later one counts. */
export async function readSummaries(table: Table, now: number): Promise<Map<string, GroupSummary>> {
  const pages = await table.queryAll({ ...partitionQuery(SUMMARIES_PARTITION), ConsistentRead: false });
  const summaries = pages.flatMap((page) => decodeItem(storedSummaries, page, now) ?? []);
  return new Map(summaries.sort((a, b) => a.judgedAt - b.judgedAt).map((summary) => [groupName(summary), summary]));
}
