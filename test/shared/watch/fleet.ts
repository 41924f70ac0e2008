// Groups that report through the API, on a clock that the test moves, and a watcher to run over them.

import { watch } from "../../../shared/service/watcher/run.ts";
import { MINUTE_MS } from "../../../shared/time.ts";

const INTERVAL_MS = 20_000;

/** A batch that keeps up, unless its shards say otherwise. */
export const batch = (more = {}) => ({
  batchIntervalMs: INTERVAL_MS,
  records: 100,
  processingMs: 1000,
  shards: { 0: { lagMs: 0 } },
  ...more,
});

export const lagging = (lagMs = 5 * MINUTE_MS) => batch({ shards: { 0: { lagMs } } });

/** Calls `report` once an interval, and `eachMinute` after each minute. */
export async function pass(clock, minutes, report = async () => {}, eachMinute = async () => {}) {
  for (let atMs = INTERVAL_MS; atMs <= minutes * MINUTE_MS; atMs += INTERVAL_MS) {
    clock.advance(INTERVAL_MS);
    await report();
    if (atMs % MINUTE_MS === 0) await eachMinute();
  }
}

export const byName = (totals) => Object.fromEntries([...totals].map(([{ name }, value]) => [name, value]));

/** `run` gives the fleet's metrics by name. Notices go to `publish`, or else are kept in `notices`. */
export function createWatcher(service, publish = undefined) {
  const notices = [];
  const run = async () => byName((await watch(service, publish ?? (async (notice) => notices.push(notice)))).fleet);
  return { run, notices, subjects: () => notices.map(({ subject }) => subject) };
}
