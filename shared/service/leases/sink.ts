// Renews a worker's lease on its sink: read the search, move it on if its round is over, and take a share of its cap.
// The decisions are all in shared/sharing/sink. This reads and writes for them.
import pMap from "p-map";
import type { Policy } from "../../contract/policy.ts";
import type { Report } from "../../contract/report.ts";
import { type GroupRef, groupName, type WorkerRef } from "../../contract/values.ts";
import { allowance } from "../../control/allowance.ts";
import { estimateDemand } from "../../sharing/demand.ts";
import { findLease, type Lease } from "../../sharing/lease.ts";
import { newestEntries, unexpiredEntries } from "../../sharing/ledger.ts";
import { leaveSeat, type Member, NEW_MEMBER, wantsSearch } from "../../sharing/sink/member.ts";
import { isRunning, type Search } from "../../sharing/sink/plan.ts";
import { startSearch } from "../../sharing/sink/search.ts";
import { isRenewalDue, isUrgent, judgeRound, type SinkRenewal, takeShare } from "../../sharing/sink/share.ts";
import { postEntry, readLedger } from "../../store/ledgers.ts";
import { readSearch, type StoredSearch, writeSearch } from "../../store/searches.ts";
import { nudgeWorkers } from "../../store/workers.ts";
import type { Worker } from "../../worker/state.ts";
import type { Service } from "../service.ts";
import { groupPools, holderId, learnedPool, type SinkPool } from "./pools.ts";
import { findRoster, holdingGroups } from "./roster.ts";

/** A worker just after a report. */
export interface SinkStep {
  ref: WorkerRef;
  worker: Worker;
  policy: Policy;
  report: Report;
  now: number;
}

const GROUPS_NUDGED_AT_ONCE = 4;

export function isSinkDue({ ref, worker, policy, now }: SinkStep): boolean {
  const pool = learnedPool(ref, policy);
  return pool !== undefined && isRenewalDue(worker.sink ?? NEW_MEMBER, findLease(worker.leases, pool), now);
}

/** The worker's new part in the search, and its lease if a search runs. */
export async function followSearch(service: Service, step: SinkStep): Promise<{ sink?: Member; lease?: Lease }> {
  const { ref, worker, policy, now } = step;
  const pool = learnedPool(ref, policy);
  if (!pool) return {};
  const lease = findLease(worker.leases, pool);
  // A seat without a lease is from before a planned exit, or at another sink.
  const member = lease ? (worker.sink ?? NEW_MEMBER) : { ...(worker.sink ?? NEW_MEMBER), seat: undefined };
  let stored = await readSearch(service.table, pool.partition, now);
  if (!isRunning(stored.search) && wantsSearch(member)) stored = await beginSearch(service, step, pool, stored, member);
  const { search } = stored;
  if (!isRunning(search)) return { sink: leaveSeat(member, search) };
  if (member.seat?.round === search.round && !isRenewalDue(member, lease, now)) return { sink: member, lease };
  return renew(service, step, pool, stored, member);
}

async function beginSearch(service: Service, step: SinkStep, pool: SinkPool, stored: StoredSearch, member: Member) {
  const { groups, workers } = await findRoster(service.table, step.ref, step.policy.budget, step.now);
  return publish(service, step, pool, stored, startSearch(stored.search, member, workers), workers > 1 ? groups : []);
}

/** Stores the next round, unless another worker has stored one first. Returns whichever stands. */
async function publish(
  service: Service,
  { ref, now }: SinkStep,
  pool: SinkPool,
  stored: StoredSearch,
  next: Search,
  groups: GroupRef[],
) {
  const { table, log } = service;
  if (next === stored.search) return stored;
  const written = await writeSearch(table, pool.partition, next, stored, now);
  if (!written) return readSearch(table, pool.partition, now);
  log({ level: "info", message: "sink round", ...ref, phase: next.phase, cap: next.cap, ceiling: next.ceiling?.cap });
  if (isUrgent(stored.search, next)) {
    await pMap(groups, (group) => nudgeWorkers(table, group), { concurrency: GROUPS_NUDGED_AT_ONCE });
  }
  return written;
}

/** The worker asks no more of its sink than its estimate, its own caps and its other leases let it use. */
function describeRenewal(
  service: Service,
  step: SinkStep,
  pool: SinkPool,
  member: Member,
): Omit<SinkRenewal, "entries"> {
  const { ref, worker, policy, report, now } = step;
  const { batchIntervalMs: intervalMs, shards, processingMs } = report;
  const caps = groupPools(service, ref, policy).flatMap((other) => {
    const rate = other.isPerShard ? undefined : findLease(worker.leases, other)?.rates[0];
    return rate === undefined ? [] : { rate, limiter: other.limiter };
  });
  const { rate } = allowance(worker.control, { policy, estimators: service.estimators, intervalMs, shards, caps });
  const demand = estimateDemand(report, worker.granted?.maxRecords ?? 0, worker.usage ?? 0, rate);
  const group = policy.budget === undefined ? "" : groupName(ref);
  const applicant = { holder: holderId(ref), group, demands: [demand] };
  return { pool: pool.id, member, applicant, intervalMs, processingMs, now };
}

function renew(service: Service, step: SinkStep, pool: SinkPool, stored: StoredSearch, member: Member) {
  const { table } = service;
  let current = stored;
  return table.retryConflicts(async () => {
    const ledger = await readLedger(table, pool.id);
    const entries = newestEntries(unexpiredEntries(ledger.entries, step.now));
    const renewal = { ...describeRenewal(service, step, pool, member), entries };
    const groups = entries.length > 1 ? holdingGroups(step.ref, entries) : [];
    current = await publish(service, step, pool, current, judgeRound(current.search, renewal), groups);
    if (!isRunning(current.search)) return { sink: leaveSeat(member, current.search) };

    const { member: sink, entry, lease } = takeShare(current.search, renewal);
    return (await postEntry(table, ledger, entry, step.now)) && { sink, lease };
  });
}
