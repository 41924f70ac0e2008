// The answer to a request that has been applied: the worker's limits, and how long it may hold its next reports.

import { historyEntry } from "../../contract/history.ts";
import type { Hold, Limits } from "../../contract/limits.ts";
import { isHeartbeat } from "../../contract/report.ts";
import type { Grant } from "../../control/estimator.ts";
import { planHold } from "../../control/hold.ts";
import { formatLimiter, toPublicGrant } from "../../control/limiter.ts";
import { minBy } from "../../numbers.ts";
import { findLease, type Lease } from "../../sharing/lease.ts";
import { settleDebt } from "../../worker/event-driven.ts";
import type { Worker } from "../../worker/state.ts";
import { leasesInUse } from "../leases/update.ts";
import { issueLimits, leasedFor } from "../limits.ts";
import type { Service } from "../service.ts";
import type { Step } from "./apply-request.ts";

/** A worker is heard from this many times within the span that would make it silent. */
const REPORTS_PER_SILENCE = 3;

/** The limits to answer with, and the worker's state as it is to be stored. */
export function decide(service: Service, step: Step): { limits: Limits; worker: Worker } {
  const { ref, now, policy, report, counted } = step;
  const leases = leasesInUse(step);
  const lastBatch = isHeartbeat(report) ? (step.heldBatches.at(-1) ?? step.worker.batches.at(-1)) : report;
  const { limits, granted } = issueLimits(
    service,
    ref,
    { ...step.worker, leases, lastBatch },
    policy,
    report.shards,
    now,
  );
  const { rate, maxRecords, advice } = limits;
  // Whether a batch is news depends on the limits that the worker obeys, and not on advice.
  const obeyed: Grant = advice ? { rate, maxRecords, limitedBy: "estimate" } : granted;
  limits.hold = step.canHold ? offerHold(service, step, leases, obeyed) : undefined;
  if (limits.hold) {
    // A worker that holds its reports needs limits that last that much longer.
    limits.validForMs = Math.floor(Math.min(limits.validForMs + limits.hold.forMs, leasedFor(policy, leases, now)));
  }

  const { paidUntil, waitMs } = settleDebt(step.worker.paidUntil, report, granted, now);
  if (limits.mode === "enforce") limits.waitMs = waitMs;
  const entry =
    counted && !isHeartbeat(report)
      ? [historyEntry({ ...report, completedAt: step.stamp }, toPublicGrant(granted))]
      : [];
  return {
    limits,
    worker: {
      ...step.worker,
      leases,
      granted,
      paidUntil,
      batches: [...step.worker.batches, ...step.heldBatches, ...entry],
    },
  };
}

function offerHold(service: Service, step: Step, leases: Lease[], granted: Grant): Hold | undefined {
  const { worker, policy, report, now } = step;
  // A wrong clock or a shared name is only told from the reports that follow.
  if (worker.clock.unconfirmed || worker.shardSets) return undefined;
  // A round of the sink's search is judged from what its workers have posted.
  if (worker.sink?.plan?.tally) return undefined;
  const limitedBy = formatLimiter(granted.limitedBy);
  const binding = step.requests.find(({ pool }) => {
    const guard = findLease(leases, pool)?.guard;
    return [pool.limiter, ...(guard ? [{ guard: guard.name }] : [])].map(formatLimiter).includes(limitedBy);
  });
  return planHold({
    isShareEnough: binding && findLease(leases, binding.pool)?.sufficed,
    report,
    granted,
    lastGranted: (policy.mode === "enforce" && worker.granted) || granted,
    control: worker.control,
    estimators: service.estimators,
    dueInMs: Math.min(
      policy.alarms.silentMs / REPORTS_PER_SILENCE,
      minBy(leases, ({ renewAt }) => renewAt - now),
    ),
  });
}
