// A group's own item. It never expires, so a dead group is watched until someone deletes it.
import type { Settings } from "../contract/policy.ts";
import type { GroupRef } from "../contract/values.ts";
import { decode, encode } from "./codec.ts";
import { checkFormat, type Item, keyAttributes, keyOf, VERSION } from "./item.ts";
import { DIRECTORY, GROUP_SORT_KEY, groupKey, groupPartition } from "./layout.ts";
import { inPartition, retryConflicts, type Table } from "./table.ts";

export interface Group {
  /** What was set through the API. */
  settings: Settings;
  /** Missing while the group has only a policy. */
  firstReportAt?: number;
}

export function groupOf(item: Item | undefined): Group {
  if (item) checkFormat(item);
  const firstReportAt = item?.firstReportAt?.N;
  return {
    settings: item?.data?.B ? decode(item.data.B) : {},
    ...(firstReportAt && { firstReportAt: Number(firstReportAt) }),
  };
}

export const readGroup = async (table: Table, ref: GroupRef): Promise<Group> => groupOf(await table.get(groupKey(ref)));

const LISTED = {
  clause: "v = :version, #directory = :directory",
  names: { "#directory": DIRECTORY.attribute },
  values: { ":version": VERSION, ":directory": { S: DIRECTORY.value } },
};

export async function noteFirstReport(table: Table, ref: GroupRef, now: number): Promise<void> {
  await table.update(groupKey(ref), {
    UpdateExpression: `SET ${LISTED.clause}, firstReportAt = if_not_exists(firstReportAt, :now)`,
    ExpressionAttributeNames: LISTED.names,
    ExpressionAttributeValues: { ...LISTED.values, ":now": { N: String(now) } },
  });
}

/** Stores what `change` makes of the stored settings. Changes that race are applied one after the other. */
export function changeSettings(table: Table, ref: GroupRef, change: (stored: Settings) => Promise<Settings>) {
  return retryConflicts(async () => {
    const item = await table.get(groupKey(ref));
    const settings = await change(groupOf(item).settings);
    const written = await table.update(groupKey(ref), {
      UpdateExpression: `SET ${LISTED.clause}, #data = :next`,
      ConditionExpression: item?.data ? "#data = :previous" : "attribute_not_exists(#data)",
      ExpressionAttributeNames: { ...LISTED.names, "#data": "data" },
      ExpressionAttributeValues: {
        ...LISTED.values,
        ":next": { B: encode(settings) },
        ...(item?.data && { ":previous": item.data }),
      },
    });
    return written && settings;
  });
}

export function refOf(item: Item): GroupRef {
  const [, stream = "", group = ""] = keyOf(item).pk.split(/[#/]/);
  return { stream, group };
}

/** Every group's item, in order of name. The index may trail a write by a moment. */
export const groupItems = (table: Table, { after, pageSize }: { after?: GroupRef; pageSize?: number } = {}) =>
  table.query({
    IndexName: DIRECTORY.index,
    KeyConditionExpression: "#directory = :directory",
    ExpressionAttributeNames: LISTED.names,
    ExpressionAttributeValues: { ":directory": { S: DIRECTORY.value } },
    ExclusiveStartKey: after && { ...keyAttributes(groupKey(after)), [DIRECTORY.attribute]: { S: DIRECTORY.value } },
    Limit: pageSize,
  });

/** History is left to expire: without its worker's item, nothing leads to it. */
export async function deleteGroup(table: Table, ref: GroupRef): Promise<void> {
  const items = await table.queryAll({ ...inPartition(groupPartition(ref)), ProjectionExpression: "pk, sk" });
  await table.deleteAll(items.filter((item) => keyOf(item).sk !== GROUP_SORT_KEY));
  // Last, so that a delete which fails halfway leaves the group listed.
  await table.delete(groupKey(ref));
}
