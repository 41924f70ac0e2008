import type { Status } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { readGroupRecord } from "../store/group-records.ts";
import type { Service } from "./service.ts";

export async function getStatus(service: Service, ref: GroupRef): Promise<Status> {
  const { workers } = await readGroupRecord(service.table, ref, service.now());
  return { health: "unknown", findings: [], workers: workers.map(({ name }) => ({ worker: name })) };
}
