// A report's way through the service. Most take one call: a write on condition that the stored state is the cursor.
// The rest read first: those without a cursor or with a stale one, and those that have upkeep to do.
import type { Limits } from "../contract/limits.ts";
import { invalid } from "../contract/problem.ts";
import type { ParsedReport } from "../contract/report.ts";
import type { GroupRef } from "../contract/values.ts";
import { readSnapshot } from "../store/detail.ts";
import { groupOf, noteFirstReport } from "../store/groups.ts";
import { groupKey, type Key, trendKey, workerKey } from "../store/layout.ts";
import { retryConflicts } from "../store/table.ts";
import {
  cursorOf,
  newWorker,
  type StoredWorker,
  storedWorkerIn,
  storedWorkerOf,
  writeWorker,
} from "../store/workers.ts";
import { MINUTE_MS } from "../time.ts";
import { keysOf } from "./leases.ts";
import { isKinesis, type Service } from "./service.ts";
import { type Arrival, beginStep, finishStep, type Step } from "./step.ts";
import { keepUp, leasesAreDue, needsUpkeep } from "./upkeep.ts";

/** As much as AWS allows a signed request's clock to be off. */
const MAX_AHEAD_MS = 5 * MINUTE_MS;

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
  if (isKinesis(service, group))
    arrival.kinesisShards = await (await service.catalog()).shards(group.stream, sent.shards);

  const guess = guessFromCursor(service, arrival);
  const quick = guess?.decision && (await commit(service, arrival, guess.decision, guess.stored));
  return quick || retryConflicts(() => readAndCommit(service, arrival, guess?.upkeepKeys ?? []));
}

type Decision = ReturnType<typeof finishStep> & { step: Step };

const decide = (service: Service, step: Step): Decision => ({ step, ...finishStep(service, step) });

function guessFromCursor(service: Service, arrival: Arrival) {
  const { cursor, shards } = arrival.sent;
  try {
    const stored = cursor ? storedWorkerIn(cursor) : {};
    if (!stored.worker || (!shards && !stored.worker.detail)) return undefined;
    const step = beginStep(service, arrival, stored.worker, stored.worker.detail?.shards ?? [], service.now());
    if (step.counted && !needsUpkeep(step)) return { stored, decision: decide(service, step) };
    return { stored, upkeepKeys: step.asks.flatMap(keysOf).filter(({ pk }) => pk.length < 1000) };
  } catch {
    // Whatever is wrong with the cursor, the stored state is the truth. A fault in the report will come up again.
    return undefined;
  }
}

async function readAndCommit(service: Service, arrival: Arrival, upkeepKeys: Key[]): Promise<Limits | undefined> {
  const { table } = service;
  const { ref, sent } = arrival;
  const fetch = await table.prefetch([groupKey(ref), workerKey(ref), trendKey(ref), ...upkeepKeys]);
  const now = service.now();
  const group = groupOf(await fetch(groupKey(ref)));
  const stored = storedWorkerOf(await fetch(workerKey(ref)), now);
  const { alarms: _alarms, ...settings } = group.settings;
  if (arrival.observes) settings.mode = "observe";
  const last = { ...(stored.worker ?? newWorker()), settings, settingsAt: now };
  const lastDetail = last.detail ?? (sent.shards ? undefined : await readSnapshot(table, ref, last.snapshot, now));

  const step = beginStep(service, arrival, last, lastDetail?.shards ?? [], now);
  if (stored.data && !step.counted && (last.leftAt || !leasesAreDue(step))) {
    return { ...decide(service, step).limits, counted: false, cursor: cursorOf(stored.data) };
  }
  if (!group.firstReportAt) await noteFirstReport(table, ref, now);
  return commit(service, arrival, decide(service, await keepUp(service, step, fetch)), stored);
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
      ...ref,
      oldRate: step.worker.granted?.rate,
      newRate: limits.rate,
      limitedBy: limits.limitedBy,
      reason: lesson.reason,
    });
  }
  return { ...limits, counted, cursor: cursorOf(data) };
}
