// A group that is played through the HTTP API, on a clock that the test moves.
import { describe } from "vitest";
import { statusSchema } from "../../../shared/contract/status.ts";
import { MINUTE_MS, SECOND_MS } from "../../../shared/time.ts";
import { START, startService } from "../../support/service.ts";
import { createWatcher } from "../watch/fleet.ts";

/** A status must be the same whether or not the watcher has compacted anything, so scenes are played both ways. */
export const bothWays = describe.each([
  ["with the watcher", true],
  ["from reports alone", false],
]);

/** A shard for each id, with the figures that `figures` gives for it. */
export const shards = (ids, figures) => Object.fromEntries(ids.map((id) => [id, figures(id)]));

export const range = (count, first = 0) => Array.from({ length: count }, (_, index) => first + index);

export async function startScene({ isWatched = false, intervalMs = 20 * SECOND_MS, policy = undefined } = {}) {
  const started = await startService();
  const { clock, ok } = started;
  const group = started.group();
  const watcher = createWatcher(started.service);
  const cursors = new Map();
  if (policy) await group.setPolicy(policy);

  /** Unless the report says otherwise, its records are those of its shards, and take a fifth of the interval. */
  async function report({ worker = "w", ...fields }) {
    const records =
      fields.records ?? Object.values(fields.shards).reduce((sum, shard) => sum + (shard.records ?? 0), 0);
    const usual = { batchIntervalMs: intervalMs, records, processingMs: records && intervalMs / 5 };
    const limits = await group.report({ worker, ...usual, cursor: cursors.get(worker), ...fields });
    cursors.set(worker, limits.cursor);
    return limits;
  }

  const status = async () => statusSchema.parse(await group.get("status"));
  const seconds = () => (clock.now() - START) / SECOND_MS;

  /** Each interval, posts what `script` gives for the seconds since the start. Returns each minute's status. */
  async function play(minutes, script = (_seconds) => []) {
    const statuses = [];
    for (let playedMs = intervalMs; playedMs <= minutes * MINUTE_MS; playedMs += intervalMs) {
      clock.advance(intervalMs);
      for (const each of [(await script(seconds())) ?? []].flat()) await report(each);
      if (playedMs % MINUTE_MS >= intervalMs) continue;
      if (isWatched) await watcher.run();
      statuses.push(await status());
    }
    return statuses;
  }

  const leave = (worker) => ok("DELETE", `${group.path}/workers?worker=${worker}`);
  return { ...started, group, watcher, report, status, seconds, play, leave };
}

export const allCodes = (statuses) => [
  ...new Set(statuses.flatMap(({ findings }) => findings.map(({ code }) => code))),
];
export const allHealths = (statuses) => [...new Set(statuses.map(({ health }) => health))];
