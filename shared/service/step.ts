// What one report does to a worker's state. No I/O happens here, so it can be tried on a cursor before any read.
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
import { withChildrenWaiting } from "../kinesis/lineage.ts";
import { recordBytesIn } from "../kinesis/quotas.ts";
import type { KinesisShard } from "../kinesis/shards.ts";
import { demandOf, nextUsage } from "../sharing/demand.ts";
import type { Ask } from "../sharing/lease.ts";
import { fitsInline } from "../store/detail.ts";
import type { Worker } from "../store/workers.ts";
import { limitsOf } from "./limits.ts";
import { asksOf, poolsOf } from "./pools.ts";
import { policyOf, type Service } from "./service.ts";

export interface Arrival {
  ref: WorkerRef;
  sent: ParsedReport;
  /** Of a worker that cannot obey limits, whatever the policy's mode. */
  observes?: boolean;
  kinesisShards?: ReadonlyMap<string, KinesisShard>;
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
  asks: Ask[];
}

const grantOf = ({ rate, maxRecords, limitedBy }: Grant): Grant => ({ rate, maxRecords, limitedBy });

function reportOf(
  { sent, kinesisShards }: Arrival,
  last: Worker,
  lastShards: Shard[],
  policy: Policy,
  now: number,
): Report {
  const { worker: _worker, cursor: _cursor, ...report } = sent;
  const batchIntervalMs = sent.batchIntervalMs ?? (last.ownInterval ? last.intervalMs : policy.batchIntervalMs);
  if (batchIntervalMs === undefined) throw invalid("batchIntervalMs", "is required, since the policy has none");
  // A report that names no shards keeps the worker's, but not their figures, which would pass for current.
  const shards = sent.shards ?? lastShards.map(({ id, state }) => ({ id, state }));
  return {
    ...report,
    batchIntervalMs,
    completedAt: sent.completedAt ?? Math.max(now, last.reportedAt + 1),
    shards: kinesisShards ? withChildrenWaiting(shards, kinesisShards) : shards,
  };
}

/** `lastShards` are those of the worker's last counted report. */
export function beginStep(service: Service, arrival: Arrival, last: Worker, lastShards: Shard[], now: number): Step {
  const { ref } = arrival;
  const { estimators } = service;
  const policy = policyAt(policyOf(service, ref, last.settings), now);
  const report = reportOf(arrival, last, lastShards, policy, now);
  const { completedAt, batchIntervalMs: intervalMs, shards, stages } = report;
  const unshared = (worker: Worker) => allowance(worker.control, { policy, estimators, intervalMs, shards });
  if (completedAt <= (isHeartbeat(report) ? last.reportedAt : last.batchAt)) {
    const current = { ...report, shards: last.detail?.shards ?? shards };
    return withAsks({ ref, now, policy, report: current, counted: false, worker: last });
  }

  const granted = last.granted ?? grantOf(unshared(last));
  const { control, ...lesson } = learn(last.control, report, { policy, estimators, granted });
  const isInline = fitsInline({ shards, stages });
  const worker: Worker = {
    ...last,
    control,
    granted,
    seenAt: now,
    reportedAt: Math.max(last.reportedAt, completedAt),
    batchAt: isHeartbeat(report) ? last.batchAt : completedAt,
    leftAt: undefined,
    intervalMs,
    ownInterval: arrival.sent.batchIntervalMs === undefined ? last.ownInterval : true,
    usage: nextUsage(last.usage, report),
    recordBytes: recordBytesIn(report, last.recordBytes),
    detail: isInline ? { shards, stages } : undefined,
    snapshot: isInline ? undefined : last.snapshot,
    minutes: rollUp(last.minutes, report, granted),
  };
  return withAsks({ ref, now, policy, report, counted: true, worker, lesson });

  function withAsks(step: Omit<Step, "asks">): Step {
    const pools = poolsOf(service, ref, policy);
    if (pools.length === 0) return { ...step, asks: [] };
    const { granted, usage = 0, recordBytes } = step.worker;
    const demand = demandOf(step.report, granted?.maxRecords ?? 0, usage, unshared(step.worker).rate);
    return { ...step, asks: asksOf(pools, demand, step.report, recordBytes) };
  }
}

/** The limits to answer with, and the worker as it is to be stored. */
export function finishStep(service: Service, { ref, now, policy, report, counted, asks, ...step }: Step) {
  const leases = step.worker.leases.filter((lease) => asks.some(({ pool }) => pool === lease.pool));
  const limits: Limits = limitsOf(service, ref, { ...step.worker, leases }, policy, report.shards, now);
  const granted = grantOf(limits);
  const { shards, stages: _stages, ...totals } = report;
  const batch = counted && !isHeartbeat(report) ? [{ ...totals, ...lagOf(shards), ...granted }] : [];
  const worker: Worker = { ...step.worker, leases, granted, batches: [...step.worker.batches, ...batch] };
  return { limits, worker };
}
