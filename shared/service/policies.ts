import { type PolicyView, type Settings, settingsSchema } from "../contract/policy.ts";
import { invalidField, parse } from "../contract/problem.ts";
import type { GroupRef } from "../contract/values.ts";
import { layered, traceOrigins } from "../control/policy.ts";
import { activeWindows } from "../control/windows.ts";
import { applyMergePatch } from "../merge-patch.ts";
import { changeSettings, readGroup } from "../store/groups.ts";
import { policyChangesPartition } from "../store/layout.ts";
import { writeChanges } from "../store/timeline.ts";
import { invalidateCursors } from "../store/workers.ts";
import { compareValues, settingValues } from "../timeline/policy-changes.ts";
import { findBudget } from "./budgets/load.ts";
import { notePriority } from "./budgets/settings.ts";
import { freeDroppedShares } from "./leases/leave.ts";
import { basePolicy, deployedSettings, type Service } from "./service.ts";

function describePolicy(service: Service, ref: GroupRef, overrides: Settings): PolicyView {
  const effective = basePolicy(service, ref, overrides);
  const origins = traceOrigins(effective, deployedSettings(service, ref), overrides);
  return { effective, origins, overrides, activeWindows: activeWindows(effective, service.now()) };
}

/** Refuses settings that contradict the deployment's, or that name something unknown. */
async function validateSettings(service: Service, ref: GroupRef, settings: Settings): Promise<Settings> {
  const { estimator, budget } = parse(settingsSchema, layered(deployedSettings(service, ref), settings));
  if (estimator !== undefined && !service.estimators.has(estimator)) {
    throw invalidField("estimator", `must be one of ${[...service.estimators.keys()].join(", ")}`);
  }
  if (budget !== undefined && !(await findBudget(service, budget))) {
    throw invalidField("budget", `there is no budget "${budget}": create it with PUT /v1/budgets/${budget}`);
  }
  return settings;
}

export const getPolicy = async (service: Service, ref: GroupRef): Promise<PolicyView> =>
  describePolicy(service, ref, (await readGroup(service.table, ref)).settings);

/** The change has been made by now, so a failure to put it on the timeline must not fail the request. */
async function noteChanges({ table, now, log }: Service, ref: GroupRef, before: Settings, after: Settings) {
  const changes = compareValues(settingValues(before), settingValues(after), { at: now(), source: "api" });
  await writeChanges(table, policyChangesPartition(ref), changes).catch((error) =>
    log({ level: "warn", message: "A policy change is not on the timeline", ...ref, changes, cause: String(error) }),
  );
}

/** Every change goes through here: it is stored, put on the timeline, and brought to the workers' notice. */
async function storeSettings(service: Service, ref: GroupRef, change: (stored: Settings) => Promise<Settings>) {
  let before: Settings = {};
  const after = await changeSettings(service.table, ref, (stored) => {
    before = stored;
    return change(stored);
  });
  await Promise.all([
    noteChanges(service, ref, before, after),
    notePriority(service, ref, basePolicy(service, ref, before), basePolicy(service, ref, after)),
    invalidateCursors(service.table, ref),
  ]);
  await freeDroppedShares(service, ref);
  return after;
}

async function changePolicy(service: Service, ref: GroupRef, change: (stored: Settings) => Settings) {
  const settings = await storeSettings(service, ref, (stored) => validateSettings(service, ref, change(stored)));
  return describePolicy(service, ref, settings);
}

export const replacePolicy = (service: Service, ref: GroupRef, settings: Settings): Promise<PolicyView> =>
  changePolicy(service, ref, () => settings);

export const patchPolicy = (service: Service, ref: GroupRef, patch: unknown): Promise<PolicyView> =>
  changePolicy(service, ref, (stored) => parse(settingsSchema, applyMergePatch(stored, patch, settingsSchema, 2)));

/** Goes back to the deployment's settings. It creates no group. */
export async function resetPolicy(service: Service, ref: GroupRef): Promise<void> {
  const { settings } = await readGroup(service.table, ref);
  if (Object.keys(settings).length > 0) await storeSettings(service, ref, async () => ({}));
}
