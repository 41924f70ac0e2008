// The writes that only some reports make. They act on stored state alone, never on a cursor, and come before the
// worker's item is written: if that write then fails, the next report makes them again, to the same effect.
import { joinMinutes } from "../health/minutes.ts";
import { joinReleases } from "../health/releases.ts";
import { clamp } from "../numbers.ts";
import { isDue } from "../sharing/lease.ts";
import { shardsDigest, snapshotItems } from "../store/detail.ts";
import { CHUNK_BATCHES, chunkItem } from "../store/history.ts";
import type { Item } from "../store/item.ts";
import { releasesKey, trendKey } from "../store/layout.ts";
import { releasesItem, releasesOf } from "../store/releases.ts";
import type { Fetch } from "../store/table.ts";
import { minutesOf, trendItem } from "../store/trends.ts";
import { KEPT_AFTER_LAST_REPORT_MS, pendingBatches, type Worker } from "../store/workers.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../time.ts";
import { renewLeases } from "./leases.ts";
import type { Service } from "./service.ts";
import type { Step } from "./step.ts";

/** So that a change of policy reaches a reporting worker within 30 s. */
const SETTINGS_FRESH_MS = 25 * SECOND_MS;
const MAX_HISTORY_MS = 400 * DAY_MS;

export const leasesAreDue = ({ asks, worker, now }: Step, early = false): boolean =>
  asks.some((ask) =>
    isDue(
      worker.leases.find(({ pool }) => pool === ask.pool),
      ask,
      now,
      worker.intervalMs,
      early,
    ),
  );

const chunkIsDue = (worker: Worker): boolean => pendingBatches(worker) >= CHUNK_BATCHES;

const snapshotIsDue = ({ worker, report, counted }: Step): boolean =>
  counted && !worker.detail && report.completedAt - (worker.snapshot?.at ?? 0) >= MINUTE_MS;

export function needsUpkeep(step: Step): boolean {
  const { worker, now } = step;
  return (
    chunkIsDue(worker) ||
    worker.minutes.length > 2 ||
    now + worker.intervalMs > worker.settingsAt + SETTINGS_FRESH_MS ||
    step.released.length > 0 ||
    leasesAreDue(step) ||
    snapshotIsDue(step)
  );
}

/** Moves out of the worker's item what has grown too large for it. */
async function archive({ table }: Service, step: Step, fetch: Fetch) {
  const { ref, now, report, policy } = step;
  const expiresAt = now + KEPT_AFTER_LAST_REPORT_MS;
  const items: Item[] = [];
  let { worker } = step;
  if (chunkIsDue(worker)) {
    const keptMs = clamp(2 * policy.retainedBatches * worker.intervalMs, KEPT_AFTER_LAST_REPORT_MS, MAX_HISTORY_MS);
    items.push(chunkItem(ref, worker, now + keptMs));
    worker = { ...worker, batches: {}, archived: worker.archived + pendingBatches(worker) };
  }
  if (worker.minutes.length > 1) {
    const closed = joinMinutes(minutesOf(await fetch(trendKey(ref)), now), worker.minutes.slice(0, -1));
    items.push(trendItem(ref, closed, expiresAt));
    worker = { ...worker, minutes: worker.minutes.slice(-1) };
  }
  if (snapshotIsDue(step)) {
    const parts = snapshotItems(ref, report, report.completedAt, expiresAt);
    items.push(...parts);
    worker = {
      ...worker,
      snapshot: { at: report.completedAt, parts: parts.length, shardsDigest: shardsDigest(report.shards) },
    };
  }
  if (step.released.length > 0) {
    const releases = joinReleases(releasesOf(await fetch(releasesKey(ref)), now), step.released);
    items.push(releasesItem(ref, releases, expiresAt));
  }
  await table.putAll(items);
  return worker;
}

export async function keepUp(service: Service, step: Step, fetch: Fetch): Promise<Step> {
  // Renewing along with a chunk keeps the two in step, so that they share one read.
  const renews = leasesAreDue(step, chunkIsDue(step.worker));
  const [worker, leases] = await Promise.all([
    archive(service, step, fetch),
    renews ? renewLeases(service, step.ref, step.worker, step.asks, fetch) : step.worker.leases,
  ]);
  return { ...step, worker: { ...worker, leases } };
}
