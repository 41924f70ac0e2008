import type { GroupRef } from "../contract/values.ts";
import { deleteGroup, readGroup } from "../store/groups.ts";
import { deletePolicyChanges } from "../store/timeline.ts";
import { notePriority } from "./budgets/settings.ts";
import { freeShares } from "./leases/leave.ts";
import { basePolicy, type Service } from "./service.ts";

/** The group itself goes last, so that a call which fails halfway leaves it listed, and can be repeated. */
export async function retireGroup(service: Service, ref: GroupRef): Promise<void> {
  await freeShares(service, ref);
  await notePriority(service, ref, basePolicy(service, ref, (await readGroup(service.table, ref)).settings));
  await deletePolicyChanges(service.table, ref);
  await deleteGroup(service.table, ref);
}
