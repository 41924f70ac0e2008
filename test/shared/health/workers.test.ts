// Workers that restart, rest, run long or are set up wrongly, and what their group remembers of them.
import { describe, expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../shared/time.ts";
import { START } from "../../support/caller.ts";
import { allCodes, allHealths, bothWays, range, shards, startScene } from "./scene.ts";
import { findingCodes, findingOf } from "./script.ts";

const CURRENT = { shards: { 0: { records: 1000, lagRecords: 0 } } };
const renamedEvery = (seconds, now) => `pod-${Math.floor(now / seconds)}`;

bothWays("%s", (_, isWatched) => {
  test("batches that all fail stay critical while their worker takes a new name every 40 s", async () => {
    const { play, watcher } = await startScene({ isWatched });
    await play(2, () => CURRENT);
    const statuses = await play(25, (seconds) => ({
      worker: renamedEvery(40, seconds),
      failed: true,
      shards: { 0: { records: 1000, lagRecords: 100 * seconds } },
    }));
    expect(allHealths(statuses.slice(3))).toEqual(["critical"]);
    const last = statuses.at(-1);
    expect(last).toMatchObject({ cause: "batches-failing", figures: { lagRecords: 162_000 }, workerCount: 1 });
    expect(findingOf(last, "stalled").since).toBe(START + 3 * MINUTE_MS);
    expect(watcher.subjects().join()).not.toContain("cleared");
  });

  test("a stall is not ended by the bare heartbeat that each new worker starts with", async () => {
    const { play } = await startScene({ isWatched });
    const statuses = await play(10, (seconds) => {
      const worker = renamedEvery(40, seconds);
      return seconds % 40 === 0
        ? { worker, shards: { 0: {} } }
        : { worker, failed: true, shards: { 0: { records: 9 } } };
    });
    for (const status of statuses.slice(3)) expect(findingCodes(status)).toContain("stalled");
  });

  test.each([
    ["name its shards", { shards: { 0: {}, 1: {} } }],
    ["give its lag", { shards: { 0: { lagRecords: 500 } } }],
    ["name no shards", {}],
  ])("a worker that dies before each first batch is a crash loop, if its heartbeats %s", async (_, fields) => {
    const { play } = await startScene({ isWatched, intervalMs: 23_000 });
    const statuses = await play(11.2, (seconds) => ({ worker: `pod-${seconds}`, records: 0, ...fields }));
    expect(allHealths(statuses.slice(3))).toEqual(["critical"]);
    expect(statuses.at(-1).cause).toBe("crash-loop");
    expect(findingOf(statuses.at(-1), "crash-loop").summary).toMatch(/restarted 2\d times/);
  });

  test("so is one that keeps its name, if it says when it has started and has not left in between", async () => {
    const restart = () => ({ records: 0, started: true, cursor: undefined });
    const crashing = await startScene({ isWatched });
    await crashing.play(2, () => CURRENT);
    expect((await crashing.play(3, restart)).at(-1)).toMatchObject({ health: "critical", cause: "crash-loop" });

    const { play, leave } = await startScene({ isWatched });
    await play(2, () => CURRENT);
    expect(allCodes(await play(3, () => leave("w").then(restart)))).toEqual([]);
  });

  test("a crash loop asks for no number of workers, since its names outnumber those that run", async () => {
    const { play } = await startScene({ isWatched, intervalMs: 23_000 });
    await play(3, () => ({ worker: "steady", records: 2000, processingMs: 10_000 }));
    const last = (await play(8, (seconds) => ({ worker: `pod-${seconds}`, records: 0 }))).at(-1);
    expect([last.cause, last.figures.workersNeeded]).toEqual(["crash-loop", null]);
  });

  test("restarts are only information while the work gets done, and planned ones are nothing", async () => {
    const crashing = await startScene({ isWatched });
    const last = (await crashing.play(8, (seconds) => ({ worker: renamedEvery(120, seconds), ...CURRENT }))).at(-1);
    expect(last).toMatchObject({ health: "ok", findings: [{ code: "restarting", severity: "info" }] });

    const { play, leave } = await startScene({ isWatched });
    const deployed = async (seconds) => {
      if (seconds % 120 === 0) await leave(renamedEvery(120, seconds - 1));
      return { worker: renamedEvery(120, seconds), ...CURRENT };
    };
    expect(allCodes(await play(8, deployed))).toEqual([]);
  });

  test("a sink that slows for every worker is the cause for an hour, from its true start, through restarts", async () => {
    const { play } = await startScene({ isWatched, intervalMs: MINUTE_MS, policy: { initialRate: 1e4 } });
    const slowedAt = 10 * 60;
    const both = (batch) => (seconds) =>
      range(2).map((id) => {
        const { records, lagRecords, sinkMs } = batch(seconds);
        const worker = `${id}-${renamedEvery(1500 + 420 * id, seconds)}`;
        return { worker, sinkMs, processingMs: sinkMs + 2000, shards: { [id]: { records, lagRecords } } };
      });
    await play(
      10,
      both(() => ({ records: 60_000, lagRecords: 0, sinkMs: 18_000 })),
    );
    const slowed = (seconds) => ({
      records: 19_000,
      lagRecords: Math.round(683 * (seconds - slowedAt)),
      sinkMs: 54_150,
    });
    const statuses = (await play(60, both(slowed))).slice(4);
    expect([...new Set(statuses.map(({ cause }) => cause))]).toEqual(["slow-sink"]);
    expect(allCodes(statuses)).not.toContain("under-provisioned");
    const last = statuses.at(-1);
    expect(findingOf(last, "slow-sink")).toMatchObject({
      summary: expect.stringMatching(/^The group .* 9.5 times as long/),
      since: START + 11 * MINUTE_MS,
    });
    expect(findingOf(last, "lag-growing").since).toBeLessThanOrEqual(START + 14 * MINUTE_MS);
    expect(findingOf(last, "lag-high").since).toBeLessThanOrEqual(START + 13 * MINUTE_MS);
  });

  describe.each([
    ["one name", () => "job"],
    ["new names", (run) => `job-${run}`],
  ])("a consumer that runs for 2 minutes in every 15, under %s,", (_, name) => {
    async function schedule(leftOver) {
      const scene = await startScene({ isWatched, policy: { alarms: { silentMs: 20 * MINUTE_MS } } });
      const statuses = [];
      for (const run of range(5)) {
        const waiting = range(6).map((batch) => leftOver * (run + 1) + 2000 * (5 - batch));
        const batch = () => ({
          worker: name(run),
          processingMs: 19_000,
          shards: { 0: { records: 2000, lagRecords: waiting.shift() } },
        });
        statuses.push(...(await scene.play(2, batch)));
        await scene.leave(name(run));
        scene.clock.advance(12 * MINUTE_MS);
        statuses.push(...(await scene.play(1)));
      }
      return { ...scene, statuses };
    }

    test("is paged only when it misses a run", async () => {
      const { statuses, play } = await schedule(0);
      expect(allHealths(statuses.slice(2))).toEqual(["ok"]);
      expect(findingCodes((await play(8)).at(-1))).toEqual(["silent"]);
    });

    test("or falls behind", async () => {
      const { statuses } = await schedule(20_000);
      for (const status of statuses.slice(-6)) expect(findingCodes(status)).toContain("lag-high");
    });
  });
});

test.each([0, 6 * MINUTE_MS])(
  "7 minute batches on a 1 minute trigger are late, not silent (delay %i)",
  async (delayMs) => {
    const { report, status, clock } = await startScene({ intervalMs: MINUTE_MS });
    for (const _ of range(3)) {
      clock.advance(7 * MINUTE_MS);
      await report({ records: 5000, processingMs: 7 * MINUTE_MS, schedulingDelayMs: delayMs });
    }
    clock.advance(3 * MINUTE_MS);
    expect((await status()).findings[0].code).toBe("scheduling-delay");
    expect(findingCodes(await status())).not.toContain("fixed-cost");
    expect(findingCodes(await status())).not.toContain("silent");
    clock.advance(12 * MINUTE_MS);
    expect(findingCodes(await status())).toEqual(["silent"]);
  },
);

test.each(["lagRecords", "lagMs"])("a new consumer with a 5 minute interval is never paged, by %s", async (field) => {
  const { report, play } = await startScene({ intervalMs: 5 * MINUTE_MS });
  // 1,000 arrive each second, ten times the first limit, and each takes 0.1 ms.
  let { maxRecords } = await report({ records: 0, shards: { 0: {} } });
  let waiting = 0;
  const statuses = await play(60, async () => {
    waiting += 300_000;
    const records = Math.min(waiting, maxRecords);
    waiting -= records;
    const processingMs = 1000 + records / 10;
    const lag = Math.round(field === "lagMs" ? waiting + records + processingMs : waiting + processingMs);
    ({ maxRecords } = await report({ processingMs, shards: { 0: { records, [field]: lag } } }));
  });
  expect(allHealths(statuses)).not.toContain("critical");
  expect(statuses.at(-1).health).toBe("ok");
});

test.each([undefined, 7800])(
  "a worker that idles under its limit while lag grows fetches slowly (fetchMs %s)",
  async (fetchMs) => {
    const { play } = await startScene({ intervalMs: 10_000, policy: { initialRate: 5000 } });
    const batch = (seconds) => ({ fetchMs, shards: { 0: { records: 10_000, lagRecords: 500 * seconds } } });
    const last = (await play(6, batch)).at(-1);
    expect(last).toMatchObject({ cause: "slow-fetch", figures: { readRate: 1000, arrivalRate: 1500, capacity: 1000 } });
  },
);

test("workers that keep to the group's cap between them are not ignoring their shares of it", async () => {
  const { report, status } = await startScene({ policy: { maxRatePerGroup: 100 } });
  for (const step of range(20)) {
    const batch = { records: 1000, lagRecords: 1000 * step };
    const completedAt = START - (19 - step) * 20_000;
    for (const worker of ["a", "b"]) await report({ worker, completedAt, shards: { [worker]: batch } });
  }
  expect((await status()).cause).toBe("cap-binding");
});

test("a cap that comes from a window is named with its window", async () => {
  const windows = [{ name: "office-hours", maxRatePerWorker: 50, until: START + DAY_MS }];
  const { play } = await startScene({ policy: { maxRatePerWorker: 5000, windows } });
  const last = (await play(6, (seconds) => ({ shards: { 0: { records: 1000, lagRecords: 50 * seconds } } }))).at(-1);
  expect(findingOf(last, "cap-binding")).toMatchObject({
    summary: expect.stringContaining('maxRatePerWorker (50) in window "office-hours"'),
    remedy: expect.stringContaining('in window "office-hours"'),
    evidence: { window: "office-hours", value: 50 },
  });
});

test.each([
  ["a count", (seconds) => ({ lagRecords: 50 * seconds })],
  ["an age", (seconds) => ({ lagMs: 1000 * seconds })],
  ["nothing", () => ({})],
])("a paused group that reports %s pages only when its records near expiry", async (_, lag) => {
  const alarms = { retentionMs: 30 * MINUTE_MS };
  const { play, group } = await startScene({ intervalMs: 30_000, policy: { alarms } });
  await play(2, () => CURRENT);
  await group.setPolicy({ alarms, paused: true });
  const statuses = await play(20, (seconds) => ({
    shards: shards(range(1), () => ({ records: 0, ...lag(seconds - 120) })),
  }));
  expect(allCodes(statuses.slice(0, 14))).toEqual(["paused"]);
  expect(allHealths(statuses.slice(0, 14))).not.toContain("critical");
  expect(statuses.at(-1)).toMatchObject({
    health: "critical",
    cause: "paused",
    findings: [{ code: "retention-risk" }, {}],
  });
});

bothWays("workers that run only when records arrive, %s,", (_, isWatched) => {
  const invoked = (worker, shard, fields) => ({
    worker,
    eventDriven: true,
    shards: { [shard]: { records: 5, lagMs: 200 } },
    ...fields,
  });

  test("are neither silent nor unread on a quiet stream", async () => {
    const { play, clock } = await startScene({ isWatched, policy: { alarms: { retentionMs: DAY_MS } } });
    await play(1, () => [invoked("a", 0), invoked("b", 1)]);
    const statuses = await play(4, () => invoked("a", 0));
    clock.advance(20 * HOUR_MS);
    statuses.push(...(await play(2)));
    expect([allCodes(statuses), allHealths(statuses)]).toEqual([[], ["ok"]]);
  });

  test("are silent if a failed batch is never tried again", async () => {
    const { play } = await startScene({ isWatched });
    await play(2, () => invoked("a", 0, { failed: true }));
    expect((await play(3)).at(-1).cause).toBe("silent");
  });
});

test("processes that share a name are told so", async () => {
  const { play } = await startScene({ intervalMs: 5000 });
  const clashing = () => range(3).map((id) => ({ cursor: undefined, shards: { [id]: CURRENT.shards[0] } }));
  const [status] = await play(1, clashing);
  expect(status).toMatchObject({ health: "warning", findings: [{ code: "shared-name", evidence: { processes: 3 } }] });
});

test.each([-3, 3])("a clock that is off by %i minutes is named, and is no alarm", async (minutes) => {
  const { play, clock } = await startScene();
  const statuses = await play(5, () => [
    { worker: "right", ...CURRENT },
    { worker: "wrong", completedAt: clock.now() + minutes * MINUTE_MS, shards: { 1: CURRENT.shards[0] } },
  ]);
  expect(allCodes(statuses)).toEqual(["wrong-clock"]);
  expect(statuses.at(-1)).toMatchObject({
    health: "ok",
    cause: null,
    findings: [{ evidence: { worker: "wrong", offsetMs: minutes * MINUTE_MS } }],
  });
});
