// What a request does to a worker's state. There is no I/O here, so it can be tried on a cursor before any read.

import { type HistoryEntry, historyEntry } from "../../contract/history.ts";
import type { Policy } from "../../contract/policy.ts";
import { invalidField } from "../../contract/problem.ts";
import { isHeartbeat, type ParsedReport, type Report, type Shard } from "../../contract/report.ts";
import type { WorkerRef } from "../../contract/values.ts";
import { isGuard, toPublicGrant } from "../../control/limiter.ts";
import { DEFAULT_INITIAL_RATE } from "../../control/policy.ts";
import { policyAt } from "../../control/windows.ts";
import { roundFigure } from "../../format.ts";
import { clamp } from "../../numbers.ts";
import { estimateDemand } from "../../sharing/demand.ts";
import type { LeaseRequest } from "../../sharing/lease.ts";
import type { Unarchived } from "../../store/archive.ts";
import { observeStamp, stampShiftMs, workerTime } from "../../worker/clock.ts";
import { isOneProcess } from "../../worker/event-driven.ts";
import { noteShardSet } from "../../worker/name-clash.ts";
import { fitsInWorkerItem, policyForWorkers, shardsDigest, type Worker } from "../../worker/state.ts";
import { groupPools, leaseRequests } from "../leases/pools.ts";
import { basePolicy, type Service } from "../service.ts";
import { countReport, type Progress, unsharedGrant } from "./count-report.ts";

/** A worker as its last counted report left it. */
interface LastState {
  worker: Worker;
  shards: Shard[];
  /** Whether the new report names the same shards as the worker's snapshot, in the same states. */
  matchesSnapshot?: boolean;
  /** Whether the request came with the cursor of this very state. */
  hasCurrentCursor: boolean;
}

/** A request that has been applied. `worker` is the state after it, whose limits have not been recomputed yet. */
export interface Step extends Unarchived {
  ref: WorkerRef;
  now: number;
  policy: Policy;
  /** The request's latest report, dated by the service's clock. */
  report: Report;
  /** That report's time by the worker's clock. */
  stamp: number;
  /** False if that report is a repeat, or out of date. */
  counted: boolean;
  /**
   * The new batches among the earlier reports. They join the worker's only after maintenance, so that what it archives
   * follows from the stored state alone, and is the same for two requests that race.
   */
  heldBatches: HistoryEntry[];
  /** Whether the state has changed. A report that is not counted can still show a wrong clock or a shared name. */
  changed: boolean;
  /** Whether the worker has said that it can hold reports. */
  canHold: boolean;
  estimate?: Progress["estimate"];
  requests: LeaseRequest[];
}

/** The shards of the worker's last report. Undefined if they can only be had by reading its snapshot. */
export function knownShards({ detail, snapshot }: Worker, sent: ParsedReport) {
  if (!snapshot) return { shards: detail?.shards ?? [] };
  const matchesSnapshot = sent.shards && shardsDigest(sent.shards) === snapshot.shardsDigest;
  return matchesSnapshot && sent.shards ? { shards: sent.shards, matchesSnapshot } : undefined;
}

export function applyRequest(service: Service, ref: WorkerRef, sent: ParsedReport, last: LastState): Step {
  const now = service.now();
  const continuous = sent.processingMs === undefined || undefined;
  const observes = sent.mode === "observe" || continuous;
  const policy = policyForWorkers(policyAt(basePolicy(service, ref, last.worker.settings), now), [{ observes }]);
  const worker = observeSender(last, sent, now);
  const stamp = sent.completedAt ?? Math.max(workerTime(worker.clock, now), worker.clock.reportStamp + 1);
  const context = { service, policy, now, shiftMs: stampShiftMs(worker.clock, stamp, now) };
  const batchIntervalMs = chooseInterval(sent, worker, policy);

  const progress: Progress = { worker, shards: last.shards, released: [] };
  const heldBatches: HistoryEntry[] = [];
  for (const held of sent.earlier ?? []) {
    const report = {
      ...held,
      batchIntervalMs,
      elastic: sent.elastic,
      shards: held.shards ?? withoutFigures(progress.shards),
    };
    // The worker has not been answered since, so a held batch led to the limits that it already had.
    const granted = countReport(progress, report, context);
    if (granted && !isHeartbeat(report)) heldBatches.push(historyEntry(report, toPublicGrant(granted)));
  }
  const shards = sent.shards ?? withoutFigures(progress.shards);
  const report = {
    ...sent,
    processingMs: sent.processingMs ?? 0,
    completedAt: stamp,
    batchIntervalMs,
    shards,
    continuous,
  };
  const counted = countReport(progress, report, context) !== undefined;

  const hasNewReports = progress.report !== undefined;
  if (hasNewReports) {
    const ownInterval = sent.batchIntervalMs === undefined ? worker.ownInterval : true;
    Object.assign(worker, { observes, continuous, ownInterval, eventDriven: sent.eventDriven || undefined });
    const { sourceFault: reason } = sent;
    worker.sourceFault = reason ? { reason, since: worker.sourceFault?.since ?? now } : undefined;
  }
  // Under a shared name, the last shards are those of another process.
  const answered = counted || worker.shardSets ? shards : progress.shards;
  const canHold = sent.earlier !== undefined;
  const applied = {
    ref,
    now,
    policy,
    worker,
    stamp,
    canHold,
    report: { ...(progress.report ?? report), shards: answered },
  };
  return {
    ...applied,
    counted,
    heldBatches,
    changed: hasNewReports || worker.clock !== last.worker.clock || worker.shardSets !== undefined,
    largeDetail: progress.report && keepDetail(worker, progress.report, !sent.shards || last.matchesSnapshot),
    released: progress.released,
    estimate: progress.estimate,
    requests: requestLeases(service, applied),
  };
}

/** A copy of the worker, with what the request shows of who sent it: its clock, and whether its name is shared. */
function observeSender({ worker, shards: lastShards, hasCurrentCursor }: LastState, sent: ParsedReport, now: number) {
  const copy: Worker = { ...worker };
  if (!isOneProcess(sent)) return copy;
  const { completedAt, shards = [] } = sent;
  if (completedAt !== undefined) copy.clock = observeStamp(worker.clock, completedAt, now, worker.seenAt);
  const { intervalMs } = worker;
  // Backdated reports arrive together, so only their dates tell a rebalance from shards that flip with each report.
  const madeAt = completedAt === undefined ? now : completedAt - copy.clock.offsetMs;
  const at = clamp(madeAt, Math.min(worker.reportedAt, now), now);
  copy.shardSets = noteShardSet(worker.shardSets, { shards, lastShards, hasCurrentCursor, intervalMs, at });
  return copy;
}

function chooseInterval(sent: ParsedReport, worker: Worker, policy: Policy): number {
  const intervalMs = sent.batchIntervalMs ?? (worker.ownInterval ? worker.intervalMs : policy.batchIntervalMs);
  if (intervalMs === undefined) throw invalidField("batchIntervalMs", "is required, since the policy has none");
  return intervalMs;
}

/** A report that names no shards keeps the worker's. It does not keep their figures, which would pass for current. */
const withoutFigures = (shards: Shard[]): Shard[] => shards.map(({ id, state }) => ({ id, state }));

/** Puts the report's shards and stages in the worker's state, or returns them if they are too many. */
function keepDetail(worker: Worker, { shards, stages }: Report, isSnapshotCurrent: boolean | undefined) {
  const detail = { shards, stages };
  const fits = fitsInWorkerItem(detail);
  worker.detail = fits ? detail : undefined;
  // Without a snapshot, maintenance takes a new one at once.
  if (fits || !isSnapshotCurrent) worker.snapshot = undefined;
  return fits ? undefined : detail;
}

function requestLeases(
  service: Service,
  step: Pick<Step, "ref" | "worker" | "policy" | "report" | "canHold">,
): LeaseRequest[] {
  const { ref, worker, policy, report, canHold } = step;
  const pools = groupPools(service, ref, policy);
  if (pools.length === 0) return [];
  const { granted, usage = 0, paidUntil = 0, recordBytes } = worker;
  const isInDebt = paidUntil > report.completedAt;
  const unsharedRate = unsharedGrant(service, worker, policy, report).rate;
  const demand = estimateDemand(report, { maxRecords: granted?.maxRecords ?? 0, usage, isInDebt, unsharedRate });
  // A worker whose batches overrun reads less than its rate, and yet would read more under a higher one.
  const isLimited =
    policy.mode === "enforce" && granted && isGuard(granted.limitedBy) && demand.wantsMore && !report.failed;
  const reads = roundFigure(Math.max(usage, isLimited ? granted.rate : 0));
  const { priority, initialRate: startRate = DEFAULT_INITIAL_RATE } = policy;
  return leaseRequests(pools, report, { ...demand, priority, canHold, startRate, reads, recordBytes });
}
