// What one report does to a worker's state. No I/O happens here, so it can be tried on a cursor before any read.

import type { Batch } from "../contract/history.ts";
import { lagOf } from "../contract/lag.ts";
import type { Limits } from "../contract/limits.ts";
import type { Policy } from "../contract/policy.ts";
import { invalid } from "../contract/problem.ts";
import { isHeartbeat, type ParsedReport, type Report, type Shard } from "../contract/report.ts";
import type { WorkerRef } from "../contract/values.ts";
import { allowance } from "../control/allowance.ts";
import { learn } from "../control/control.ts";
import type { Grant } from "../control/estimator.ts";
import { policyAt } from "../control/windows.ts";
import { rollUp } from "../health/minutes.ts";
import { type Release, releasesBetween } from "../health/releases.ts";
import { recordBytesIn } from "../kinesis/quotas.ts";
import { demandOf, nextUsage } from "../sharing/demand.ts";
import type { Ask } from "../sharing/lease.ts";
import { withRow } from "../store/codec.ts";
import { fitsInline } from "../store/detail.ts";
import { pendingBatches, type Worker } from "../store/workers.ts";
import { limitsOf } from "./limits.ts";
import { asksOf, poolsOf } from "./pools.ts";
import { policyOf, type Service } from "./service.ts";

export interface Arrival {
  ref: WorkerRef;
  sent: ParsedReport;
  observes: boolean;
}

export interface Step {
  ref: WorkerRef;
  now: number;
  policy: Policy;
  report: Report;
  counted: boolean;
  /** Having learned from the report, but with the limits of before. */
  worker: Worker;
  lesson?: { reason: string; failed?: true };
  /** The shards that this report lets go of. */
  released: Release[];
  asks: Ask[];
}

export interface Decision {
  step: Step;
  limits: Limits;
  /** As it is to be stored. */
  worker: Worker;
}

const grantOf = ({ rate, maxRecords, limitedBy }: Grant): Grant => ({ rate, maxRecords, limitedBy });

/** What the worker would be granted if it shared nothing. */
const unshared = ({ estimators }: Service, { control }: Worker, policy: Policy, report: Report): Grant =>
  grantOf(allowance(control, { policy, estimators, intervalMs: report.batchIntervalMs, shards: report.shards }));

function withDefaults(sent: ParsedReport, last: Worker, lastShards: Shard[], policy: Policy, now: number): Report {
  const batchIntervalMs = sent.batchIntervalMs ?? (last.ownInterval ? last.intervalMs : policy.batchIntervalMs);
  if (batchIntervalMs === undefined) throw invalid("batchIntervalMs", "is required, since the policy has none");
  return {
    ...sent,
    batchIntervalMs,
    completedAt: sent.completedAt ?? Math.max(now, last.reportedAt + 1),
    // A report that names no shards keeps the worker's, but not their figures, which would pass for current.
    shards: sent.shards ?? lastShards.map(({ id, state }) => ({ id, state })),
  };
}

function asksAfter(service: Service, ref: WorkerRef, worker: Worker, policy: Policy, report: Report): Ask[] {
  const pools = poolsOf(service, ref, policy);
  if (pools.length === 0) return [];
  const { granted, usage = 0, recordBytes } = worker;
  const demand = demandOf(report, granted?.maxRecords ?? 0, usage, unshared(service, worker, policy, report).rate);
  return asksOf(pools, demand, report, recordBytes);
}

/** `lastShards` are those of the last counted report. Those of a snapshot may be `sent.shards`, if they are the same. */
export function beginStep(
  service: Service,
  { ref, sent }: Arrival,
  last: Worker,
  lastShards: Shard[],
  now: number,
): Step {
  const policy = policyAt(policyOf(service, ref, last.settings), now);
  const report = withDefaults(sent, last, lastShards, policy, now);
  const { completedAt, shards, stages } = report;
  if (completedAt <= (isHeartbeat(report) ? last.reportedAt : last.batchAt)) {
    const current = { ...report, shards: lastShards };
    const asks = asksAfter(service, ref, last, policy, current);
    return { ref, now, policy, report: current, counted: false, worker: last, released: [], asks };
  }

  const granted = last.granted ?? unshared(service, last, policy, report);
  const lesson = learn(last.control, report, { policy, estimators: service.estimators, granted });
  const isInline = fitsInline({ shards, stages });
  const keepsSnapshot = !isInline && (!sent.shards || sent.shards === lastShards);
  const worker: Worker = {
    ...last,
    control: lesson.control,
    granted,
    seenAt: now,
    reportedAt: Math.max(last.reportedAt, completedAt),
    batchAt: isHeartbeat(report) ? last.batchAt : completedAt,
    leftAt: undefined,
    intervalMs: report.batchIntervalMs,
    ownInterval: sent.batchIntervalMs === undefined ? last.ownInterval : true,
    usage: nextUsage(last.usage, report),
    recordBytes: recordBytesIn(report, last.recordBytes),
    detail: isInline ? { shards, stages } : undefined,
    snapshot: keepsSnapshot ? last.snapshot : undefined,
    minutes: rollUp(last.minutes, report, granted),
  };
  const released = releasesBetween(lastShards, shards, completedAt);
  return {
    ref,
    now,
    policy,
    report,
    counted: true,
    worker,
    lesson,
    released,
    asks: asksAfter(service, ref, worker, policy, report),
  };
}

function batchOf(report: Report, { rate, maxRecords, limitedBy }: Grant): Batch {
  const { records, processingMs, schedulingDelayMs, completedAt, batchIntervalMs } = report;
  const { bytes, failed, sinkMs, gcMs, checkpointMs } = report;
  const { lagRecords, lagMs } = lagOf(report.shards);
  // biome-ignore format: one line for each source
  return {
    records, processingMs, schedulingDelayMs, completedAt, batchIntervalMs,
    bytes, failed, sinkMs, gcMs, checkpointMs,
    lagRecords, lagMs,
    rate, maxRecords, limitedBy,
  };
}

export function finishStep(service: Service, step: Step): Decision {
  const { ref, now, policy, report, counted, asks } = step;
  const worker = {
    ...step.worker,
    leases: step.worker.leases.filter((lease) => asks.some(({ pool }) => pool === lease.pool)),
  };
  const limits = limitsOf(service, ref, worker, policy, report.shards, now);
  worker.granted = grantOf(limits);
  if (counted && !isHeartbeat(report)) {
    worker.batches = withRow(worker.batches, pendingBatches(worker), batchOf(report, worker.granted));
  }
  return { step, limits, worker };
}
