// A report's way through the service. Most take one call: a write on condition that the stored state is the cursor.
// The rest read first: those without a cursor or with a stale one, and those that have upkeep to do.
import type { Limits } from "../contract/limits.ts";
import { invalid } from "../contract/problem.ts";
import type { ParsedReport, Shard } from "../contract/report.ts";
import type { GroupRef } from "../contract/values.ts";
import { withChildrenWaiting } from "../kinesis/lineage.ts";
import { readSnapshot, shardsDigest } from "../store/detail.ts";
import { groupOf, noteFirstReport } from "../store/groups.ts";
import { groupKey, type Key, trendKey, workerKey } from "../store/layout.ts";
import { retryConflicts } from "../store/table.ts";
import {
  cursorOf,
  newWorker,
  type StoredWorker,
  storedWorkerIn,
  storedWorkerOf,
  type Worker,
  writeWorker,
} from "../store/workers.ts";
import { MINUTE_MS } from "../time.ts";
import { keysOf } from "./leases.ts";
import { isKinesis, type Service } from "./service.ts";
import { type Arrival, beginStep, type Decision, finishStep } from "./step.ts";
import { keepUp, leasesAreDue, needsUpkeep } from "./upkeep.ts";

/** As much as AWS allows a signed request's clock to be off. */
const MAX_AHEAD_MS = 5 * MINUTE_MS;

/** `observes` is for a worker that cannot obey limits, whatever the policy's mode. */
export async function takeReport(
  service: Service,
  group: GroupRef,
  sent: ParsedReport,
  { observes = false } = {},
): Promise<Limits> {
  if ((sent.completedAt ?? 0) > service.now() + MAX_AHEAD_MS) {
    throw invalid("completedAt", "is more than 5 minutes in the future: check the worker's clock");
  }
  const arrival: Arrival = { ref: { ...group, worker: sent.worker }, sent, observes };
  if (sent.shards && isKinesis(service, group)) {
    const known = await (await service.catalog()).shards(group.stream, sent.shards);
    if (known) arrival.sent = { ...sent, shards: withChildrenWaiting(sent.shards, known) };
  }

  const guess = guessFromCursor(service, arrival);
  const limits = guess?.decision && (await commit(service, arrival, guess.decision, guess.stored));
  return limits ?? retryConflicts(() => readAndCommit(service, arrival, guess?.leaseKeys ?? []));
}

/** The shards of the worker's last report, unless only its snapshot can tell. */
function lastShardsOf({ detail, snapshot }: Worker, { shards }: ParsedReport): Shard[] | undefined {
  if (!snapshot) return detail?.shards ?? [];
  return shards && shardsDigest(shards) === snapshot.shardsDigest ? shards : undefined;
}

/** The decision, if the cursor is enough to make it. Otherwise what else will have to be read. */
function guessFromCursor(service: Service, arrival: Arrival) {
  try {
    const stored = storedWorkerIn(arrival.sent.cursor);
    const lastShards = stored.worker && lastShardsOf(stored.worker, arrival.sent);
    if (!stored.worker || !lastShards) return undefined;
    const step = beginStep(service, arrival, stored.worker, lastShards, service.now());
    if (step.counted && !needsUpkeep(step)) return { stored, decision: finishStep(service, step) };
    return { stored, leaseKeys: step.asks.flatMap(keysOf) };
  } catch {
    // Whatever is wrong with the cursor, the stored state is the truth. A fault in the report will come up again.
    return undefined;
  }
}

async function readAndCommit(service: Service, arrival: Arrival, leaseKeys: Key[]): Promise<Limits | undefined> {
  const { table } = service;
  const { ref, sent } = arrival;
  const fetch = await table.prefetch([groupKey(ref), workerKey(ref), trendKey(ref), ...leaseKeys]);
  const now = service.now();
  const group = groupOf(await fetch(groupKey(ref)));
  const stored = storedWorkerOf(await fetch(workerKey(ref)), now);
  const { alarms: _alarms, ...settings } = group.settings;
  if (arrival.observes) settings.mode = "observe";
  const last = { ...(stored.worker ?? newWorker()), settings, settingsAt: now };
  const lastShards = lastShardsOf(last, sent) ?? (await readSnapshot(table, ref, last.snapshot, now))?.shards ?? [];

  const step = beginStep(service, arrival, last, lastShards, now);
  if (stored.data && !step.counted && (last.leftAt || !leasesAreDue(step))) {
    return { ...finishStep(service, step).limits, counted: false, cursor: cursorOf(stored.data) };
  }
  if (!group.firstReportAt) await noteFirstReport(table, ref, now);
  return commit(service, arrival, finishStep(service, await keepUp(service, step, fetch)), stored);
}

/** Undefined if the worker's item was not as `stored` has it. */
async function commit(service: Service, arrival: Arrival, { step, worker, limits }: Decision, stored: StoredWorker) {
  const { ref, now, report, counted, lesson } = step;
  const { outcome, data } = await writeWorker(service.table, ref, worker, stored, now);
  // If the write may have landed, the report must be known for a repeat on the next try, so it keeps its time.
  if (outcome === "unsure") arrival.sent = { ...arrival.sent, completedAt: report.completedAt };
  if (outcome !== "written") return undefined;
  if (lesson) {
    service.log({
      level: lesson.failed ? "error" : "info",
      message: "decision",
      stream: ref.stream,
      group: ref.group,
      worker: ref.worker,
      oldRate: step.worker.granted?.rate,
      newRate: limits.rate,
      limitedBy: limits.limitedBy,
      reason: lesson.reason,
    });
  }
  return Object.assign(limits, { counted, cursor: cursorOf(data) });
}
