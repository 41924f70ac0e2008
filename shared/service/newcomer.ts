// The state of a worker that the group's live items do not know: one that comes back, or one that is new.
import type { GroupRef, WorkerRef } from "../contract/values.ts";
import { type Control, NEW_CONTROL, startControl } from "../control/control.ts";
import { readDepartedWorker } from "../store/departed.ts";
import type { Group } from "../store/groups.ts";
import { readGroupSpeed } from "../store/memories.ts";
import { newWorker, type Worker } from "../worker/state.ts";
import { basePolicy, type Service } from "./service.ts";

/** What a new worker starts from. Without `intervalMs`, it is taken to have the policy's, or else that of its peers. */
export async function inheritControl(
  service: Service,
  ref: GroupRef,
  group: Group,
  intervalMs: number | undefined,
): Promise<Control> {
  const { table, estimators } = service;
  const policy = basePolicy(service, ref, group.settings);
  // An estimator that cannot use what the group knows is spared the read.
  const speed = estimators.get(policy.estimator)?.start && (await readGroupSpeed(table, ref, group, service.now()));
  if (!speed) return NEW_CONTROL;
  return startControl(speed, {
    policy,
    estimators,
    intervalMs: intervalMs ?? policy.batchIntervalMs ?? speed.intervalMs,
  });
}

export async function admitWorker(
  service: Service,
  ref: WorkerRef,
  group: Group,
  intervalMs: number | undefined,
): Promise<Worker> {
  const [departed, control] = await Promise.all([
    readDepartedWorker(service.table, ref, group, service.now()),
    inheritControl(service, ref, group, intervalMs),
  ]);
  return departed ?? { ...newWorker(service.table.newId()), control };
}
