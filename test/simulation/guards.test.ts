// Guards and priorities, through the whole product.
import { describe, expect, test } from "vitest";
import { sum } from "../../shared/numbers.ts";
import { START } from "./clock.ts";
import { STREAM, startFleet } from "./fleet.ts";
import { fleetOf, ranFleet, unshared } from "./fleets.ts";
import { guarded, randomGuardedWorld } from "./guarded-worlds.ts";
import { brokenPromises, judgeWorld } from "./promises.ts";
import { HEADGATE } from "./workers.ts";
import { ENDLESS } from "./world.ts";

const GAUGE = { kind: "latency", bears: 2000, idle: 0.33, unit: 80, everyMs: 1000, lateMs: 2000, noise: 0.1 };
const billing = (arrivals) => ({ name: "billing", kind: "consume", workers: 2, arrivals, policy: { priority: 1 } });
const BACKFILL = { name: "backfill", kind: "consume", workers: 2, arrivals: 0, backlog: ENDLESS };
const worldOf = (groups, troubles = []) => ({ ...fleetOf({}, { speed: 8000, cores: 1 }, troubles), groups });
const budgetOf = (fleet) => fleet.clock.finish(fleet.api.getBudget("database"));
const codes = ({ findings }) => findings.map(({ code }) => code);

test.each(Array.from({ length: 8 }, (_, seed) => seed))("guarded world %i breaks no promise", async (seed) => {
  expect(brokenPromises(await judgeWorld(randomGuardedWorld(seed), seed))).toEqual([]);
});

test.each([
  ["an app's latency", {}],
  ["a replica's lag", { kind: "replica", idle: 0.02, lagSeconds: 10, unit: 0.01 }],
  ["a count that is heard every 5 s", { kind: "load", idle: 0, everyMs: 5000, lateMs: 5000, unit: 1e6 }],
])("%s stays under its maximum, billing keeps up, and a backfill gets the rest", async (_, gauge) => {
  const fleet = await ranFleet(guarded(worldOf([billing(600), BACKFILL]), { ...GAUGE, ...gauge }), 360);
  const { usedShare, overShare } = fleet.between(60, 360);
  expect(usedShare).toBeGreaterThan(0.75);
  expect(overShare).toBeLessThan(0.05);
  expect(Math.max(...fleet.samples.slice(60).map(({ lag }) => lag[0] + lag[1]))).toBeLessThan(5 * 600);
});

test("the budget and its groups say what holds whom back", async () => {
  const fleet = await ranFleet(guarded(worldOf([billing(600), BACKFILL]), GAUGE), 300);
  const budget = await budgetOf(fleet);
  expect(budget).toMatchObject({ limitedBy: "guard:gauge", findings: [], guards: { gauge: { max: 80 } } });
  expect(budget.groups.map(({ group, priority }) => [group, priority])).toEqual([
    ["billing", 1],
    ["backfill", 0],
  ]);
  expect(budget.groups[0].reads / 600).toBeCloseTo(1, 1);
  expect(budget.reads / fleet.between(295, 300).stored).toBeCloseTo(1, 0);
  expect(budget.groups[1].leased).toBeLessThan(budget.rateInForce);

  expect(await fleet.status("backfill")).toMatchObject({
    cause: "low-priority",
    figures: { limitedBy: "guard:gauge" },
  });
  expect((await fleet.status("billing")).health).toBe("ok");

  const { series } = await fleet.clock.finish(fleet.api.getBudgetTimeline("database", { from: START + 120_000 }));
  expect(series.length).toBeGreaterThanOrEqual(3);
  for (const { guards, reads } of series.slice(0, -1)) {
    expect(guards.gauge.value / 80).toBeCloseTo(1, 0);
    expect(reads / 2000).toBeCloseTo(1, 0);
  }
});

test("a gauge that is high for reasons of its own is named, and the fleet returns with it", async () => {
  const trouble = { kind: "lying gauge", value: 5, fromMs: 120_000, untilMs: 240_000 };
  const fleet = await ranFleet(guarded(worldOf([BACKFILL], [trouble]), GAUGE), 235);
  expect(codes(await budgetOf(fleet))).toEqual(["guard-unmet"]);
  expect((await fleet.status()).cause).toBe("guard-unmet");
  expect(fleet.notices.map(({ subject }) => subject).join()).toContain("guard-unmet");
  await fleet.runUntil(270);
  expect(fleet.between(150, 230).stored).toBeGreaterThan(0);
  expect(fleet.between(150, 230).stored).toBeLessThan(100);
  expect(fleet.between(250, 270).stored / fleet.between(80, 120).stored).toBeGreaterThan(0.8);
});

test("a gauge that stops is named, and the fleet goes on at a safe rate", async () => {
  const fleet = await ranFleet(guarded(worldOf([BACKFILL], [{ kind: "silent gauge", fromMs: 120_000 }]), GAUGE), 240);
  expect(codes(await budgetOf(fleet))).toEqual(["guard-silent"]);
  expect(codes(await fleet.status())).toContain("guard-silent");
  expect(fleet.between(160, 240).usedShare).toBeGreaterThan(0.7);
  expect(fleet.between(160, 240).overShare).toBe(0);
});

test("workers that keep up lose nothing to a guard that has room, in waiting or in requests", async () => {
  const world = fleetOf({ workers: 3, arrivals: 600 }, unshared(5000));
  async function measure(each) {
    let requests = 0;
    const onEvent = ({ type }) => (requests += Number(type === "limits"));
    const runners = { consume: (job) => HEADGATE.consume({ ...job, options: { ...job.options, onEvent } }) };
    const fleet = await ranFleet(each, 60, 1, { runners });
    requests = 0;
    await fleet.runUntil(360);
    return { requests, waitMs: fleet.between(60, 360).waitMs, limitedBy: (await fleet.status()).figures.limitedBy };
  }
  const [free, held] = [await measure(world), await measure(guarded(world, { ...GAUGE, bears: 20_000 }))];
  expect(held.limitedBy).not.toContain("guard");
  expect(held.requests / free.requests).toBeLessThan(1.1);
  expect(held.waitMs / free.waitMs).toBeLessThan(1.1);
});

describe("a group of a higher priority", () => {
  const onBudget = (group) => ({ ...group, policy: { ...group.policy, budget: "database" } });
  const billingStored = (fleet, from, until) => sum(fleet.between(from, until).byWorker.slice(0, 2));

  test.each([1, 2, 3, 4])(
    "has a set budget within 10 s of starting, and gives it back when it stops (seed %i)",
    async (seed) => {
      const groups = [{ ...billing(0), backlog: ENDLESS, policy: { priority: 1, initialRate: 1000 } }, BACKFILL].map(
        onBudget,
      );
      async function late(job) {
        if (job.group.name === "backfill") return HEADGATE.consume(job);
        await job.worldClock.sleep(40_000 + 1300 * seed);
        const stopping = new AbortController();
        job.worldClock.setTimer(() => stopping.abort(), 30_000);
        return HEADGATE.consume({ ...job, signal: stopping.signal });
      }
      const world = { ...worldOf(groups), budgets: [{ name: "database", rate: 1000 }] };
      const fleet = await ranFleet(world, 100, seed, { runners: { consume: late } });
      const startedAt = Math.ceil(41 + 1.3 * seed);
      expect(fleet.between(25, 40).stored).toBeGreaterThan(950);
      expect(billingStored(fleet, startedAt + 10, startedAt + 20)).toBeGreaterThan(920);
      expect(sum(fleet.between(startedAt + 10, startedAt + 25).byWorker.slice(2))).toBeGreaterThan(10);
      expect(fleet.between(90, 100).stored).toBeGreaterThan(950);
    },
  );

  test("comes first in what their sink has been found to take", async () => {
    const groups = [{ ...billing(0), backlog: ENDLESS }, BACKFILL].map(onBudget);
    const world = { ...fleetOf({}, unshared(5000), [{ kind: "record quota", rate: 2000, burstMs: 2000 }]), groups };
    const fleet = await ranFleet({ ...world, budgets: [{ name: "database" }] }, 200);
    expect(billingStored(fleet, 100, 200) / fleet.between(100, 200).stored).toBeGreaterThan(0.85);
    expect(fleet.between(100, 200).stored).toBeGreaterThan(1600);
    expect((await budgetOf(fleet)).leased).toBeLessThan(1.5 * 2000);
  });
});

test("a change to a budget is on its own timeline, and on that of each group that was on it then", async () => {
  const fleet = await startFleet(guarded(worldOf([billing(600), BACKFILL]), GAUGE), 1);
  const { api, clock } = fleet;
  await fleet.runUntil(5);
  await clock.finish(api.setBudget("database", 500));
  await clock.finish(api.group(STREAM, "backfill").patchPolicy({ budget: null }));
  await clock.finish(api.patchBudget("database", { guards: { gauge: { max: 90 } } }));
  const describe = (changes) =>
    changes.flatMap(({ field, from, to }) => (field.startsWith("budgets") ? [[field, from, to]] : []));
  const changesOf = async (group) =>
    describe((await clock.finish(api.group(STREAM, group).getTimeline())).policyChanges);
  const both = [
    ["budgets.database.rate", null, 500],
    ["budgets.database.guards.gauge.max", 80, 90],
  ];
  expect(describe((await clock.finish(api.getBudgetTimeline("database"))).changes)).toEqual(both);
  expect(await changesOf("billing")).toEqual(both);
  expect(await changesOf("backfill")).toEqual(both.slice(0, 1));
});
