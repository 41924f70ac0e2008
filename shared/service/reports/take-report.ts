// A report's way through the service, from the request to the answer:
//
//   1. Find the worker's state: in the cursor, or else in the table.
//   2. Apply the report to it, after any that were held.        apply-request.ts
//   3. If any is due, do maintenance.                           maintenance.ts
//   4. Work out the limits.                                     decide.ts
//   5. Write the new state, on condition that the stored state is still that of step 1.
//
// With a current cursor and no maintenance, the write is the only call to DynamoDB.
import { isDeepStrictEqual } from "node:util";
import type { Limits } from "../../contract/limits.ts";
import { invalidField } from "../../contract/problem.ts";
import type { ParsedReport, Shard } from "../../contract/report.ts";
import type { GroupRef, WorkerRef } from "../../contract/values.ts";
import { withChildrenWaiting } from "../../kinesis/lineage.ts";
import { noteFirstReport, readGroup } from "../../store/groups.ts";
import { readSnapshot } from "../../store/snapshots.ts";
import {
  decodeCursor,
  encodeCursor,
  prefetchForReport,
  readWorker,
  type StoredWorker,
  wasInvalidated,
  writeWorker,
} from "../../store/workers.ts";
import { MINUTE_MS } from "../../time.ts";
import { settingsForWorker } from "../../worker/state.ts";
import { areLeasesDue } from "../leases/update.ts";
import { admitWorker } from "../newcomer.ts";
import { isKinesis, type Service } from "../service.ts";
import { applyRequest, knownShards, type Step } from "./apply-request.ts";
import { decide } from "./decide.ts";
import { doMaintenance, isMaintenanceDue, settingsExpiry } from "./maintenance.ts";

/** As much as AWS allows a signed request's clock to be off. */
const MAX_AHEAD_MS = 5 * MINUTE_MS;

/** How one try ended. Without limits, another request changed the worker first, and the report is tried again. */
interface Attempt {
  limits?: Limits;
  /** The request as it was applied to its cursor. It stands if the table turns out to hold the same state. */
  unconfirmed?: Step;
  /** Set if the write may have landed after all. The next try uses this time, so that it is known for a repeat. */
  completedAt?: number;
}

export async function takeReport(service: Service, group: GroupRef, body: ParsedReport): Promise<Limits> {
  if ((body.completedAt ?? 0) > service.now() + MAX_AHEAD_MS) {
    throw invalidField("completedAt", "is more than 5 minutes in the future: check the worker's clock");
  }
  const ref = { ...group, worker: body.worker };
  const sent = await markWaitingShards(service, group, body);
  let attempt = await tryCursor(service, ref, sent);
  if (attempt.limits) return attempt.limits;
  return service.table.retryConflicts(async () => {
    const { completedAt = sent.completedAt, unconfirmed } = attempt;
    attempt = { completedAt, ...(await tryStoredState(service, ref, { ...sent, completedAt }, unconfirmed)) };
    return attempt.limits;
  });
}

/** A Kinesis shard gets no share while the worker is still reading its parent. */
async function markWaitingShards(service: Service, group: GroupRef, sent: ParsedReport): Promise<ParsedReport> {
  if (!sent.shards || !isKinesis(service, group)) return sent;
  const listed = await (await service.catalog()).shards(group.stream, sent.shards);
  if (!listed) return sent;
  const mark = <T extends { shards?: Shard[] }>(report: T): T =>
    report.shards ? { ...report, shards: withChildrenWaiting(report.shards, listed) } : report;
  return { ...mark(sent), earlier: sent.earlier?.map(mark) };
}

async function tryCursor(service: Service, ref: WorkerRef, sent: ParsedReport): Promise<Attempt> {
  const fromCursor = applyToCursor(service, ref, sent);
  if (!fromCursor) return {};
  const { step, stored } = fromCursor;
  // Maintenance writes to other items, which must never be done on the word of a cursor that may be forged.
  if (!step.counted || isMaintenanceDue(step)) return { unconfirmed: step };
  return commit(service, step, stored);
}

function applyToCursor(service: Service, ref: WorkerRef, sent: ParsedReport) {
  try {
    const stored = sent.cursor ? decodeCursor(sent.cursor) : undefined;
    const last = stored && knownShards(stored.worker, sent);
    if (!last) return undefined;
    return {
      stored,
      step: applyRequest(service, ref, sent, { ...last, worker: stored.worker, hasCurrentCursor: true }),
    };
  } catch {
    // A damaged cursor is ignored. If the fault was in the report, it is thrown again on the stored state.
    return undefined;
  }
}

async function tryStoredState(
  service: Service,
  ref: WorkerRef,
  sent: ParsedReport,
  unconfirmed?: Step,
): Promise<Attempt> {
  const table = await prefetchForReport(service.table, ref, unconfirmed?.requests.map(({ pool }) => pool) ?? []);
  const now = service.now();
  const stored = await readWorker(table, ref, now);
  // The prefetched items are not from one instant, so the group's may predate the change that invalidated the cursor.
  const group = await readGroup(wasInvalidated(stored) ? service.table : table, ref);
  const cursor = stored.worker && stored.data && encodeCursor(stored.data);
  const hasCurrentCursor = cursor !== undefined && cursor === sent.cursor;
  const settings = settingsForWorker(group.settings);

  async function applyToStored(): Promise<Step> {
    const worker = { ...(stored.worker ?? (await admitWorker(service, ref, group, sent.batchIntervalMs))), settings };
    const last = knownShards(worker, sent) ?? {
      shards: (await readSnapshot(table, ref, worker.snapshot, now))?.shards ?? [],
    };
    return applyRequest(service, ref, sent, { ...last, worker, hasCurrentCursor });
  }

  const isConfirmed = hasCurrentCursor && isDeepStrictEqual(settings, unconfirmed?.worker.settings);
  const step = unconfirmed && isConfirmed ? unconfirmed : await applyToStored();
  const changesNothing = !step.changed && (step.worker.leftAt || !areLeasesDue(step));
  if (cursor && changesNothing) return { limits: { ...decide(service, step).limits, counted: false, cursor } };

  if (!group.firstReportAt) await noteFirstReport(table, ref, now);
  const worker = { ...step.worker, settingsUntil: settingsExpiry(now, !stored.worker) };
  return commit(service, await doMaintenance({ ...service, table }, { ...step, worker }), stored);
}

async function commit(service: Service, step: Step, previous: StoredWorker): Promise<Attempt> {
  const { worker, limits } = decide(service, step);
  const { outcome, data } = await writeWorker(service.table, step.ref, worker, previous, step.now);
  if (outcome === "conflict") return {};
  if (outcome === "unsure") return { completedAt: step.stamp };
  logDecision(service, step, limits);
  return { limits: Object.assign(limits, { counted: step.counted, cursor: encodeCursor(data) }) };
}

function logDecision({ log }: Service, { ref, worker, estimate }: Step, limits: Limits): void {
  if (!estimate) return;
  log({
    level: estimate.failed ? "error" : "info",
    message: "decision",
    ...ref,
    oldRate: worker.granted?.rate,
    newRate: limits.rate,
    limitedBy: limits.limitedBy,
    reason: estimate.reason,
  });
}
