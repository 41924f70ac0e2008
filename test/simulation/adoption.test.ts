// What a team does before it trusts Headgate: a dry run, and jobs that come to an end.
import { describe, expect, test } from "vitest";
import { consume, createClient, createPacer, listSource } from "../../client/index.ts";
import { HOUR_MS, MINUTE_MS } from "../../shared/time.ts";
import { STREAM, startFleet } from "./fleet.ts";
import { fleetOf, ranFleet, unshared } from "./fleets.ts";
import { guarded } from "./guarded-worlds.ts";
import { startSimulation } from "./simulation.ts";
import { HEADGATE } from "./workers.ts";
import { ENDLESS } from "./world.ts";

const GAUGE = { kind: "load", bears: 100, idle: 0, unit: 80, everyMs: 1000, lateMs: 1000, noise: 0.02 };
const observing = (policy, kind = "consume") => ({
  ...fleetOf(
    { kind, workers: 2, shards: 2, arrivals: 300, chunk: 30, policy: { mode: "observe", ...policy } },
    unshared(5000),
  ),
  budgets: [{ name: "database", rate: 100 }],
});

describe("in observe mode", () => {
  test.each([
    ["consume", "maxRatePerWorker", 200, observing({ maxRatePerWorker: 50 })],
    ["consume", "paused", 300, observing({ paused: true })],
    ["consume", "budget:database", 200, observing({ budget: "database" })],
    ["consume", "guard:gauge", 200, guarded(observing({}), GAUGE)],
    ["http", "paused", 300, observing({ paused: true }, "http")],
    ["http", "maxRatePerGroup", 200, observing({ maxRatePerGroup: 100 }, "http")],
    ["pacer", "budget:database", 200, observing({ budget: "database" }, "pacer")],
    ["lambda", "maxRatePerGroup", 200, observing({ maxRatePerGroup: 100 }, "lambda")],
  ])(
    "%s workers are not held back by %s, and the status and timeline say by how much they would be",
    async (_, setting, excess, world) => {
      const fleet = await ranFleet(world, 200);
      expect(fleet.between(0, 200).waitMs).toBeLessThan(1500);
      const { health, findings } = await fleet.status();
      expect([health, findings]).toMatchObject(["ok", [{ code: "would-limit", evidence: { setting } }]]);
      const { series } = await fleet.clock.finish(fleet.api.group(STREAM, "billing").getTimeline());
      expect(series.at(-2).excessBy).toBe(setting);
      for (const rate of [findings[0].evidence.excessRate, series.at(-2).excessRate]) {
        expect(Math.abs(rate / excess - 1)).toBeLessThan(0.15);
      }
    },
  );
});

test("a dry run within its limits says nothing, and a backlog is read as fast as the workers can", async () => {
  const calm = await ranFleet(observing({ maxRatePerGroup: 1000 }), 120);
  expect((await calm.status()).findings).toEqual([]);
  const world = observing({ estimator: "fixed", initialRate: 10, maxRecordsPerBatch: 5 });
  const behind = await ranFleet({ ...world, groups: [{ ...world.groups[0], backlog: ENDLESS }] }, 60);
  expect(behind.between(10, 60).stored / 10_000).toBeGreaterThan(0.93);
});

test("a group that observes takes nothing from one that obeys, and goes to enforcing and back", async () => {
  const world = observing({ budget: "database" });
  const search = {
    name: "search",
    kind: "consume",
    workers: 1,
    arrivals: 0,
    backlog: ENDLESS,
    policy: { budget: "database" },
  };
  const fleet = await ranFleet({ ...world, groups: [...world.groups, search] }, 90);
  const rates = (from) => {
    const [one, two, other] = fleet.between(from, from + 30).byWorker;
    return [one + two, other];
  };
  const setMode = (mode) => fleet.clock.finish(fleet.api.group(STREAM, "billing").patchPolicy({ mode }));
  expect(rates(60)[1]).toBeGreaterThan(95);
  await setMode("enforce");
  await fleet.runUntil(180);
  expect(rates(150).map((rate) => Math.round(rate / 10))).toEqual([5, 5]);
  await setMode("observe");
  await fleet.runUntil(260);
  expect(fleet.between(230, 260).byWorker[0] * 2).toBeCloseTo(300, -2);
  expect(fleet.samples.at(-1).lag[0]).toBeLessThan(300);
});

test.each(["consume", "pacer", "lambda"])(
  "a %s worker that starts in observe mode is not slowed by an outage",
  async (kind) => {
    const world = fleetOf({ kind, workers: 1, arrivals: 3000, chunk: 1000 }, unshared(50_000), [
      { kind: "lost requests", share: 1 },
    ]);
    const runners = { [kind]: (job) => HEADGATE[kind]({ ...job, options: { ...job.options, mode: "observe" } }) };
    const fleet = await startFleet(world, 1, { runners });
    await fleet.runUntil(60);
    expect(fleet.between(0, 60).stored).toBeGreaterThan(2800);
  },
);

describe("a job", () => {
  const RECORDS = Array.from({ length: 3000 }, (_, index) => index);
  async function afterJob(run) {
    const simulation = await startSimulation(1);
    const { clock, api, workerOptions } = simulation;
    const options = () => ({ ...workerOptions(), stream: STREAM, group: "backfill" });
    await clock.finish(api.group(STREAM, "backfill").replacePolicy({ alarms: { retentionMs: HOUR_MS } }));
    await clock.finish(run(options, clock));
    await clock.run(2 * HOUR_MS);
    const { health, workers } = await clock.finish(api.group(STREAM, "backfill").getStatus());
    return { ...simulation, options, health, states: workers.map(({ state }) => state) };
  }

  test("ends when its source is drained, although batches fail, and is never paged", async () => {
    const handled = [];
    let calls = 0;
    const handler = (records) => (++calls % 2 ? Promise.reject(new Error("Not now")) : void handled.push(...records));
    const { health, states, notices } = await afterJob((options) =>
      consume({ ...options(), source: listSource(RECORDS), handler }),
    );
    expect(handled).toEqual(RECORDS);
    expect([health, states, notices]).toEqual(["ok", ["done"], []]);
  });

  test("says that it is done when its pacer closes, and is watched again if it runs again", async () => {
    const { health, clock, options, notices } = await afterJob(async (options) =>
      (await createPacer(options())).close({ done: true }),
    );
    expect([health, notices]).toEqual(["ok", []]);
    await clock.finish(createPacer(options()).then((pacer) => pacer.close()));
    await clock.run(5 * MINUTE_MS);
    expect(notices.map(({ subject }) => subject).join()).toContain("silent");
  });

  test("is paged if it is stopped with a bad record in the way, although its source has been read", async () => {
    const stopping = new AbortController();
    const handler = (records) => (records.includes(50) ? Promise.reject(new Error("Bad")) : undefined);
    const { health } = await afterJob((options, clock) => {
      clock.setTimer(() => stopping.abort(), MINUTE_MS);
      return consume({ ...options(), source: listSource(RECORDS.slice(0, 60)), handler, signal: stopping.signal });
    });
    expect(health).toBe("critical");
  });

  test("is paged if one of its workers is done and another has vanished", async () => {
    const { health } = await afterJob(async (options) => {
      const group = createClient(options()).group(STREAM, "backfill");
      const batch = { records: 10, processingMs: 10, batchIntervalMs: 1000 };
      for (const worker of ["a", "b"])
        await group.report({ ...batch, worker, shards: { [worker]: { lagRecords: 90 } } });
      await group.leave("b", { done: true });
    });
    expect(health).toBe("critical");
  });
});

test("with the mode off, a handler is tested with no service and without waiting an interval", async () => {
  const { clock } = await startSimulation(1, { isWatched: false });
  const [handled, events, startedAt] = [[], [], clock.now()];
  const records = Array.from({ length: 100 }, (_, index) => index);
  const options = { mode: "off", clock, source: listSource(records), onEvent: ({ type }) => events.push(type) };
  await clock.finish(consume({ ...options, handler: (batch) => void handled.push(...batch) }));
  expect([handled, events, clock.now() - startedAt]).toEqual([records, ["batch"], 0]);
  await expect(consume({ ...options, mode: "dry", handler() {} })).rejects.toThrow('must be "observe" or "off"');
});
