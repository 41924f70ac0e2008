// What one report does to a worker's state. A request carries one report, or many if its worker has held some.

import type { Policy } from "../../contract/policy.ts";
import { isHeartbeat, type Report, type Shard } from "../../contract/report.ts";
import { allowance } from "../../control/allowance.ts";
import { learn } from "../../control/control.ts";
import type { Grant } from "../../control/estimator.ts";
import type { Release } from "../../health/releases.ts";
import { meanRecordBytes } from "../../kinesis/quotas.ts";
import { updateUsage } from "../../sharing/demand.ts";
import { learnsSink, NEW_MEMBER, observeReport } from "../../sink/member.ts";
import { advanceActivity } from "../../worker/activity.ts";
import { countStamp, isNewStamp } from "../../worker/clock.ts";
import { fillInterval, payForBatch, reportsWhileIdle } from "../../worker/event-driven.ts";
import type { Worker } from "../../worker/state.ts";
import type { Service } from "../service.ts";

/** What a request's reports have come to so far. Counting a report changes it in place. */
export interface Progress {
  worker: Worker;
  shards: Shard[];
  released: Release[];
  /** The latest report that was counted. */
  report?: Report;
  /** What the estimator said of it, for the log. */
  estimate?: { reason: string; failed?: true };
}

interface Context {
  service: Service;
  policy: Policy;
  now: number;
  /** Taken from the report's stamp, it gives the service's time. */
  shiftMs: number;
}

/** Returns the grant that the batch was read under, or undefined if the report is not new. */
export function countReport(progress: Progress, stamped: Report, context: Context): Grant | undefined {
  const { worker } = progress;
  const { service, policy, now, shiftMs } = context;
  const isBatch = !isHeartbeat(stamped);
  if (!isNewStamp(worker.clock, stamped.completedAt, !isBatch)) return undefined;
  worker.clock = countStamp(worker.clock, stamped.completedAt, !isBatch);
  const completedAt = Math.max(stamped.completedAt - shiftMs, (isBatch ? worker.batchAt : worker.reportedAt) + 1);
  const report = completedAt === stamped.completedAt ? stamped : { ...stamped, completedAt };

  worker.granted ??= unsharedGrant(service, worker, policy, report);
  const { granted } = worker;
  const isObserved = policy.mode === "observe";
  if (!report.continuous) {
    progress.estimate = learnFromReport(worker, report, isObserved ? coverBatch(granted, report) : granted, context);
  }
  const { activity, released } = advanceActivity(worker, report, {
    lastShards: progress.shards,
    granted,
    now,
    isObserved,
  });
  Object.assign(worker, activity);
  progress.released = progress.released.concat(released);
  progress.shards = report.shards;
  progress.report = report;
  return granted;
}

/** In observe mode a batch that passes its advice is no mistake, so it is learned from as if it had been granted. */
const coverBatch = (granted: Grant, { records, batchIntervalMs }: Report): Grant =>
  records > granted.maxRecords
    ? { ...granted, maxRecords: records, rate: (records * 1000) / batchIntervalMs }
    : granted;

/** Updates all that the worker's limits follow from, and returns what the estimator said. */
function learnFromReport(worker: Worker, sent: Report, granted: Grant, { service: { estimators }, policy }: Context) {
  const isBatch = !isHeartbeat(sent);
  const report = fillInterval(sent, worker.batchAt);
  worker.paidUntil = payForBatch(worker.paidUntil, sent, granted);
  if (isBatch || reportsWhileIdle(sent)) {
    worker.usage = updateUsage(worker.usage, {
      ...report,
      records: plausibleRecords(report, worker, granted),
    });
    if (learnsSink(policy)) worker.sink = observeReport(worker.sink ?? NEW_MEMBER, sent, granted);
  }
  worker.recordBytes = meanRecordBytes(sent, worker.recordBytes);
  const { control, ...estimate } = learn(worker.control, report, { policy, estimators, granted });
  worker.control = control;
  return estimate;
}

/** A count is believed up to this multiple of what the worker was granted, or has been reading. */
const MAX_OVERREAD = 3;

/** Keeps one miscount from raising the worker's usage, and with it its demand and its fallback rate. */
const plausibleRecords = ({ records, batchIntervalMs }: Report, { usage = 0 }: Worker, granted: Grant): number =>
  Math.min(records, MAX_OVERREAD * Math.max(1, granted.maxRecords, (usage * batchIntervalMs) / 1000));

/** What the worker would be granted if it shared nothing. */
export function unsharedGrant({ estimators }: Service, { control }: Worker, policy: Policy, report: Report): Grant {
  const { batchIntervalMs: intervalMs, shards } = report;
  const { rate, maxRecords, limitedBy } = allowance(control, { policy, estimators, intervalMs, shards });
  return { rate, maxRecords, limitedBy };
}
