// A group's own item. It never expires, so a dead group is watched until someone deletes it.
import type { Settings } from "../contract/policy.ts";
import type { GroupRef } from "../contract/values.ts";
import { storedSettings } from "./formats/settings.ts";
import { assertReadableItem, type Item, itemKey, VERSION } from "./item.ts";
import { DIRECTORY, GROUP_SORT_KEY, groupKey, groupPartition } from "./layout.ts";
import { partitionQuery, type Table } from "./table.ts";

export interface Group {
  exists: boolean;
  /** What was set through the API. */
  settings: Settings;
  /** Missing while the group has only a policy. */
  firstReportAt?: number;
}

export function decodeGroup(item: Item | undefined): Group {
  if (item) assertReadableItem(item);
  const firstReportAt = item?.firstReportAt?.N;
  return {
    exists: item !== undefined,
    settings: item?.data?.B ? storedSettings.decode(item.data.B) : {},
    ...(firstReportAt && { firstReportAt: Number(firstReportAt) }),
  };
}

export const readGroup = async (table: Table, ref: GroupRef): Promise<Group> =>
  decodeGroup(await table.get(groupKey(ref)));

/** Part of every write that may create the item: it puts the group in the directory. */
const LISTING = {
  clause: "v = :version, #directory = :directory",
  names: { "#directory": DIRECTORY.attribute },
  values: { ":version": VERSION, ":directory": { S: DIRECTORY.value } },
};

export async function noteFirstReport(table: Table, ref: GroupRef, now: number): Promise<void> {
  await table.update(groupKey(ref), {
    UpdateExpression: `SET ${LISTING.clause}, firstReportAt = if_not_exists(firstReportAt, :now)`,
    ExpressionAttributeNames: LISTING.names,
    ExpressionAttributeValues: { ...LISTING.values, ":now": { N: String(now) } },
  });
}

/** Replaces the stored settings with `change(stored)`. Changes that race are applied one after the other. */
export function changeSettings(table: Table, ref: GroupRef, change: (stored: Settings) => Promise<Settings>) {
  return table.retryConflicts(async () => {
    const item = await table.get(groupKey(ref));
    const settings = await change(decodeGroup(item).settings);
    const written = await table.update(groupKey(ref), {
      UpdateExpression: `SET ${LISTING.clause}, #data = :next`,
      ConditionExpression: item?.data ? "#data = :previous" : "attribute_not_exists(#data)",
      ExpressionAttributeNames: { ...LISTING.names, "#data": "data" },
      ExpressionAttributeValues: {
        ...LISTING.values,
        ":next": { B: storedSettings.encode(settings) },
        ...(item?.data && { ":previous": item.data }),
      },
    });
    return written && settings;
  });
}

/** History is left to expire. Its key holds an id from the worker's item, so it can no longer be found. */
export async function deleteGroup(table: Table, ref: GroupRef): Promise<void> {
  const items = await table.queryAll({ ...partitionQuery(groupPartition(ref)), ProjectionExpression: "pk, sk" });
  await table.deleteAll(items.filter((item) => itemKey(item).sk !== GROUP_SORT_KEY));
  // The group's own item goes last, so that a delete which fails halfway leaves the group listed.
  await table.delete(groupKey(ref));
}
