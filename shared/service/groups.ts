import type { GroupListQuery } from "../contract/queries.ts";
import type { GroupList } from "../contract/status.ts";
import { groupName } from "../contract/values.ts";
import { groupItems, refOf } from "../store/groups.ts";
import type { Service } from "./service.ts";

export async function listGroups({ table }: Service, { after, limit }: GroupListQuery): Promise<GroupList> {
  const groups: GroupList["groups"] = [];
  for await (const item of groupItems(table, { after, pageSize: limit + 1 })) {
    const last = groups[limit - 1];
    if (last) return { groups, next: groupName(last) };
    groups.push(refOf(item));
  }
  return { groups };
}
