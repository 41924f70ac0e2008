// The work that only some reports do: refresh the copy of the settings, archive, renew leases, and follow the
// search for the sink's cap.
//
// Maintenance is done before the worker's item is written. If that write then fails, the next report does the same maintenance
// again, to the same effect.
import { archive, isArchiveDue, isChunkDue } from "../../store/archive.ts";
import { MINUTE_MS, SECOND_MS } from "../../time.ts";
import { areLeasesDue, updateLeases } from "../leases/update.ts";
import type { Service } from "../service.ts";
import { followSearch, isSinkDue } from "../sink/follow.ts";
import type { Step } from "./apply-request.ts";

/**
 * A change of policy invalidates every worker's cursor. This bounds the harm of a change that failed halfway.
 */
const SETTINGS_FRESH_MS = 5 * MINUTE_MS;
/** A worker whose first report is under way has no cursor to invalidate, so that report's copy is kept only briefly. */
const FIRST_SETTINGS_FRESH_MS = 15 * SECOND_MS;

/** Until when a copy of the settings that is taken now may be used. */
export const settingsExpiry = (now: number, isFirstReport: boolean): number =>
  now + (isFirstReport ? FIRST_SETTINGS_FRESH_MS : SETTINGS_FRESH_MS);

export const isMaintenanceDue = (step: Step): boolean =>
  step.now >= step.worker.settingsUntil || isArchiveDue(step) || areLeasesDue(step) || isSinkDue(step);

/** `step` must come from stored state, which was read along with the settings. */
export async function doMaintenance(service: Service, step: Step): Promise<Step> {
  const { ref, now, policy } = step;
  const [worker, leases, sink] = await Promise.all([
    archive(service.table, ref, step, { retainedBatches: policy.retainedBatches, now }),
    // Renewing early when a chunk is written keeps the two in step, so that they share one read.
    updateLeases(service, step, isChunkDue(step.worker)),
    followSearch(service, step),
  ]);
  return { ...step, worker: { ...worker, leases, sink } };
}
