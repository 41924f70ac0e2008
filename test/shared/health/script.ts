// Reports written out as functions of time, and judged with no store and no estimator in between.
import { statusSchema } from "../../../shared/contract/status.ts";
import { createReplay } from "../../../shared/health/replay.ts";
import { buildStatus } from "../../../shared/health/status.ts";
import { MINUTE_MS } from "../../../shared/time.ts";
import { START } from "../../support/caller.ts";

/** A batch with room to spare: 200 records a second at the usual interval, under a limit of twice that. */
const EASY = { records: 1000, processingMs: 2000, schedulingDelayMs: 0, maxRecords: 2000, limitedBy: "estimate" };

/** All that the limit and the interval allow. */
export const FULL = { records: 2000, processingMs: 4600 };
export const HEARTBEAT = { records: 0, processingMs: 0 };

/** Gains 100 records a second. */
export const fallingBehind = (minute) => ({ ...FULL, lagRecords: Math.round(6000 * minute) });

/**
 * The status at the end of each minute. `script` maps the minute to what differs from an easy batch, or to null for no
 * report. An object of such functions gives several workers. Lag goes on the worker's one shard unless `shards` is given.
 */
export function everyMinute(script, { minutes = 10, intervalMs = 5000, settings = {} } = {}) {
  const replay = createReplay(settings);
  const workers = Object.entries(typeof script === "function" ? { w1: script } : script);
  const statuses = [];
  for (let atMs = intervalMs; atMs <= minutes * MINUTE_MS; atMs += intervalMs) {
    for (const [worker, batchAt] of workers) {
      const batch = batchAt(atMs / MINUTE_MS);
      if (!batch) continue;
      const {
        maxRecords,
        limitedBy,
        lagMs,
        lagRecords = lagMs === undefined ? 0 : undefined,
        ...totals
      } = { ...EASY, ...batch };
      const shards = [{ id: `${worker}-0`, records: totals.records, lagRecords, lagMs }];
      replay.add({
        worker,
        report: { completedAt: START + atMs, batchIntervalMs: intervalMs, shards, ...totals },
        limits: { rate: (maxRecords * 1000) / intervalMs, maxRecords, limitedBy },
      });
    }
    if (atMs % MINUTE_MS === 0) statuses.push(statusSchema.parse(buildStatus(replay.observe(START + atMs))));
  }
  return statuses;
}

export const judged = (script, options = {}) => everyMinute(script, options).at(-1);

export const findingCodes = ({ findings }) => findings.map(({ code }) => code);
export const findingOf = ({ findings }, code) => findings.find((finding) => finding.code === code);

/** Every code that was found in any minute. */
export const everFound = (script, options = {}) => [...new Set(everyMinute(script, options).flatMap(findingCodes))];

/** The first minute in which `code` was found, or 0. */
export const firstFound = (code, script, options = {}) =>
  everyMinute(script, options).findIndex((status) => findingOf(status, code)) + 1;

export const shardsOf = (count, shardAt) =>
  Array.from({ length: count }, (_, index) => ({ id: String(index), ...shardAt(index) }));

export const stage = (name, busy, held = 0, more = {}) => ({
  name,
  busyTimeMsPerSecond: busy,
  backPressuredTimeMsPerSecond: held,
  idleTimeMsPerSecond: 1000 - busy - held,
  ...more,
});
