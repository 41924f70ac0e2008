// Everything that operators read, at a usual size and at ten times that.
import { startLocalServer } from "../../cli/local/server.ts";
import { createApp } from "../../functions/api/app.ts";
import { watch } from "../../shared/service/watcher/run.ts";
import { caller, fakeClock } from "../support/caller.ts";
import { dashboardMs, timelineMs } from "./dashboard.ts";
import { noisyWorker, sideBySide, timeMs } from "./rig.ts";
import { row } from "./row.ts";
import { tuneSeconds } from "./tune.ts";
import { watcherRun } from "./watcher.ts";

const tenfold = (what, [usual, large], options = {}) =>
  row(what, large, { unit: "ms", reference: usual, against: "a tenth the size", ...options });

/** Times `path` over HTTP, on groups whose workers have each sent `reports` reports, 20 s apart. */
async function pathMs(path, { groups = 1, workers = 1, shards = 16, reports = 3, isWatched = false }) {
  const clock = fakeClock();
  const server = await startLocalServer({ now: clock.now, log() {} });
  const { group } = caller(createApp(server.service));
  const all = Array.from({ length: groups * workers }, (_, index) => ({
    group: group(`group-${index % groups}`),
    ...noisyWorker(`worker-${index}`, { shards, seed: index }),
  }));
  await group("group-0").setPolicy({ retainedBatches: 10_000 });
  for (let sent = 0; sent < reports; sent++) {
    clock.advance(20_000);
    for (const worker of all) worker.hear(await worker.group.report(worker.report(clock.now())));
  }
  if (isWatched) await watch(server.service);
  const read = async () => {
    const response = await fetch(server.url + path);
    if (!response.ok) throw new Error(await response.text());
    await response.arrayBuffer();
  };
  const [ms] = await sideBySide(5, [() => timeMs(read)]);
  await server.close();
  return ms;
}

const atBothSizes = async (measure, usual) => [await measure(usual), await measure(10 * usual)];

export async function reads() {
  const group = "/v1/streams/orders/groups/group-0";
  return [
    tenfold(
      "status, 100 workers",
      await atBothSizes((workers) => pathMs(`${group}/status`, { workers, reports: 90 }), 10),
    ),
    tenfold(
      "status, 10,000 shards",
      await atBothSizes((shards) => pathMs(`${group}/status`, { shards, reports: 20 }), 1000),
    ),
    tenfold(
      "history, 10,000 batches",
      await atBothSizes((reports) => pathMs(`${group}/history?limit=${reports}`, { reports }), 1000),
    ),
    tenfold(
      "group list, 1,000 groups",
      await atBothSizes((groups) => pathMs(`/v1/groups?limit=${groups}`, { groups, isWatched: true }), 100),
    ),
    tenfold(
      "/metrics, 1,000 groups",
      await atBothSizes((groups) => pathMs("/metrics", { groups, isWatched: true }), 100),
    ),
  ];
}

export async function watcher() {
  const [usual, first, large] = [
    await watcherRun(5000),
    await watcherRun(5000, { isFirstRun: true }),
    await watcherRun(20_000),
  ];
  return [
    row("watcher, 5,000 groups", usual.seconds, { unit: "s" }),
    row("  if all store their timelines", first.seconds, { unit: "s" }),
    row("watcher, 20,000 groups", large.seconds, { unit: "s", atMost: 60 }),
    row("  its CPU time", large.cpuSeconds, { unit: "s" }),
    row("  its peak memory", large.peakRssMb, { unit: "MB", atMost: 256 }),
  ];
}

export async function dashboard() {
  const [usual, large] = await atBothSizes((groups) => dashboardMs({ groups, shards: 10 * groups }), 100);
  return [
    tenfold("dashboard, 1,000 groups", [usual.listMs, large.listMs]),
    tenfold("dashboard, 10,000 shards", [usual.groupMs, large.groupMs]),
    row("dashboard, two weeks of 100 workers", await timelineMs(), { unit: "ms", atMost: 1000 }),
  ];
}

export const tune = async () => [
  tenfold("tune, a million rows of CSV", await atBothSizes(tuneSeconds, 100_000), { unit: "s" }),
  tenfold("  of JSON Lines", await atBothSizes((rows) => tuneSeconds(rows, "jsonl"), 100_000), { unit: "s" }),
];
