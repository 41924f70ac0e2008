// What the watcher remembers of a group. It is an attribute of the group's own item, so it comes with the list of
// groups at no further call, never expires, and goes when the group is deleted.
import type { GroupRef } from "../contract/values.ts";
import { NEW_WATCH, type Watch } from "../watch/changes.ts";
import { decode, encode } from "./codec.ts";
import type { Item } from "./item.ts";
import { groupKey } from "./layout.ts";
import type { Table } from "./table.ts";

export const watchOf = (item: Item | undefined): Watch => (item?.watch?.B ? decode(item.watch.B) : NEW_WATCH);

/**
 * The group's item after the write, or undefined if another run has changed its watch since `item` was read, or the
 * group has been deleted. A repeat of a write that landed succeeds again.
 */
export function replaceWatch(table: Table, ref: GroupRef, item: Item, watch: Watch): Promise<Item | undefined> {
  const isAsRead = item.watch ? "#watch = :previous" : "attribute_exists(pk) AND attribute_not_exists(#watch)";
  return table.update(groupKey(ref), {
    UpdateExpression: "SET #watch = :next",
    ConditionExpression: `(${isAsRead}) OR #watch = :next`,
    ExpressionAttributeNames: { "#watch": "watch" },
    ExpressionAttributeValues: { ":next": { B: encode(watch) }, ...(item.watch && { ":previous": item.watch }) },
  });
}
