// Everyday troubles, in which Headgate must do no worse than the loop that it replaces.
import { describe, expect, test } from "vitest";
import { sum } from "../../shared/numbers.ts";
import { startFleet } from "./fleet.ts";
import { fleetOf, ranFleet, unshared } from "./fleets.ts";
import { brokenPromises, judgeWorld } from "./promises.ts";
import { randomWorld } from "./random-worlds.ts";
import { PLAIN } from "./rivals.ts";

const SEEDS = [1, 2, 3, 4];
const codes = async (fleet) => (await fleet.status()).findings.map(({ code }) => code);

test("a seed replays a run exactly, and another seed does not", async () => {
  const troubles = [
    { kind: "knee", rows: 1500, power: 2, floor: 0.3 },
    { kind: "churn", everyMs: 40_000, downMs: 2000 },
    { kind: "lost requests", share: 0.1 },
  ];
  const world = fleetOf({ workers: 4, arrivals: 2000, backlog: 1e5 }, { speed: 4000, cores: 1 }, troubles);
  const run = async (seed) => {
    const { samples, logs, dynamoDb } = await ranFleet(world, 100, seed);
    return { samples, logs, usage: dynamoDb.usage };
  };
  const first = await run(7);
  expect(await run(7)).toEqual(first);
  expect((await run(8)).samples).not.toEqual(first.samples);
});

test.each(Array.from({ length: 16 }, (_, seed) => seed))("random world %i breaks no promise", async (seed) => {
  expect(brokenPromises(await judgeWorld(randomWorld(seed), seed))).toEqual([]);
});

describe.each(SEEDS)("seed %i", (seed) => {
  test("workers that share nothing catch up at once after a slow minute", async () => {
    const slowMinute = { kind: "latency", ms: 1000, fromMs: 60_000, untilMs: 120_000 };
    const fleet = await ranFleet(fleetOf({ workers: 2, arrivals: 1000 }, unshared(5000), [slowMinute]), 200, seed);
    expect(fleet.between(60, 120).stored).toBeGreaterThan(900);
    expect(fleet.between(130, 200).waitMs).toBeLessThan(2000);
    expect(await codes(fleet)).toEqual([]);
  });

  test("workers whose every call takes longer than their interval keep up", async () => {
    const world = fleetOf({ workers: 4, arrivals: 1000 }, { ...unshared(1e6), overheadMs: 1200 });
    const fleet = await ranFleet(world, 200, seed);
    expect(fleet.between(100, 200).waitMs).toBeLessThan(4000);
    expect(await codes(fleet)).not.toContain("sink-limit");
  });

  test("two workers that become slow do not touch the other two, and keep up themselves", async () => {
    const slowPair = { kind: "latency", ms: 1500, workers: 2, fromMs: 60_000 };
    const fleet = await ranFleet(fleetOf({ workers: 4, arrivals: 1000 }, unshared(5000), [slowPair]), 200, seed);
    const healthyLags = fleet.samples.slice(60).flatMap(({ lag }) => lag.slice(2));
    expect(Math.max(...healthyLags)).toBeLessThan(2 * 250);
    expect(fleet.between(120, 200).waitMs).toBeLessThan(4000);
  });

  test.each([
    ["takes three calls a second", { kind: "call quota", rate: 3, burstMs: 1000 }],
    ["merges three inserts a second, and refuses once 300 wait", { kind: "call quota", rate: 3, burstMs: 100_000 }],
  ])("a sink that %s gets fewer, larger calls", async (_, quota) => {
    const world = fleetOf({ workers: 6, arrivals: 3000 }, unshared(1e5), [{ ...quota, fromMs: 30_000 }]);
    const fleet = await ranFleet(world, 300, seed);
    const { stored, calls } = fleet.between(180, 300);
    expect(stored).toBeGreaterThan(2850);
    expect(calls).toBeLessThan(1.2 * fleet.between(10, 30).calls);
    expect(await codes(fleet)).not.toContain("shard-stuck");
  });

  test("each of three stalls is cleared about as fast as the sink allows", async () => {
    const starts = [60, 360, 660];
    const stalls = starts.map((at) => ({ kind: "stall", factor: 15, fromMs: 1000 * at, untilMs: 1000 * (at + 40) }));
    const fleet = await ranFleet(fleetOf({ workers: 6, arrivals: 3000 }, { speed: 5000, cores: 1 }, stalls), 820, seed);
    // With every moment of the sink's time used, it would take 53 s.
    const cleared = starts.map((at) => fleet.samples.slice(at + 40).findIndex(({ lag }) => sum(lag) < 3 * 3000));
    expect(Math.min(...cleared)).toBeGreaterThan(0);
    expect(Math.max(...cleared)).toBeLessThan(90);
  });

  test.each([
    ["a cap", { maxRatePerWorker: 200 }],
    ["a cap and a budget with no rate", { maxRatePerWorker: 200, budget: "database" }],
  ])("a pacer under %s is back at its rate within 10 s of an outage", async (_, policy) => {
    const group = { kind: "pacer", workers: 1, arrivals: 1000, chunk: 20, policy };
    const outage = { kind: "outage", fromMs: 40_000, untilMs: 60_000 };
    const world = { ...fleetOf(group, unshared(2000), [outage]), budgets: [{ name: "database" }] };
    expect((await ranFleet(world, 90, seed)).between(70, 90).stored).toBeGreaterThan(190);
  });

  test("after an outage, a fleet catches up about as soon as plain loops do", async () => {
    const outage = { kind: "outage", fromMs: 40_000, untilMs: 100_000 };
    const world = fleetOf({ workers: 4, arrivals: 2000 }, { speed: 5000, cores: 1 }, [outage]);
    const waitMs = async (options) => (await ranFleet(world, 200, seed, options)).between(100, 200).waitMs;
    expect((await waitMs()) / (await waitMs({ runners: PLAIN }))).toBeLessThan(1.5);
  });
});

test("when 91 workers all become three times slower, the service's load rises at most tenfold", async () => {
  const stall = { kind: "stall", factor: 3, fromMs: 120_000 };
  const fleet = await startFleet(fleetOf({ workers: 91, arrivals: 91 * 500 }, unshared(1200), [stall]), 1);
  async function usageUntil(interval) {
    const before = { ...fleet.dynamoDb.usage };
    await fleet.runUntil(interval);
    const { calls, bytesRead } = fleet.dynamoDb.usage;
    return { calls: calls - before.calls, bytesRead: bytesRead - before.bytesRead };
  }
  await usageUntil(60);
  const [calm, slow] = [await usageUntil(120), await usageUntil(180)];
  expect(slow.calls / calm.calls).toBeLessThan(10);
  expect(slow.bytesRead / calm.bytesRead).toBeLessThan(10);
});
