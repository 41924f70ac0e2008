// Findings through the whole product: the right cause is named, and following its remedy helps.
import { describe, expect, test } from "vitest";
import { maxBy, sum } from "../../shared/numbers.ts";
import { FAULTS, intervalsIn, isAlarmed, playFault } from "./diagnoses.ts";
import { STREAM, startFleet } from "./fleet.ts";
import { fleetOf, ranFleet, unshared } from "./fleets.ts";

const SEEDS = [1, 2];
const lagOf = (fleet) => sum(fleet.samples.at(-1).lag.slice(0, fleet.world.groups[0].workers));
const remedyOf = ({ findings, cause }) => findings.find(({ code }) => code === cause);

/** Lag as it was, and after these many more minutes. */
async function lagAfter(fleet, minutes) {
  const before = lagOf(fleet);
  await fleet.runUntil(fleet.samples.length + intervalsIn(fleet.world, minutes));
  return [before, lagOf(fleet)];
}

/** What to check of each fault's last status, and how its remedy is followed. */
const FOLLOW = {
  async "a cap that is too low"(fleet, status) {
    const { setting, suggested } = remedyOf(status).evidence;
    await fleet.clock.finish(fleet.api.group(STREAM, "billing").patchPolicy({ [setting]: suggested }));
    const [before, after] = await lagAfter(fleet, 30);
    expect(after).toBeLessThan(before / 10);
  },
  async "a backfill that takes half the budget"(fleet, status) {
    const { summary, remedy } = remedyOf(status);
    expect(summary).toContain('"orders/backfill"');
    const priority = Number(/set its priority to (\d+)/.exec(remedy)[1]);
    const from = fleet.samples.length;
    await fleet.clock.finish(fleet.api.group(STREAM, "billing").patchPolicy({ priority }));
    await lagAfter(fleet, 3);
    const { workers, arrivals } = fleet.world.groups[0];
    const { byWorker, stored } = fleet.between(from + 10, fleet.samples.length - 1);
    expect(sum(byWorker.slice(0, workers)) / arrivals).toBeGreaterThan(0.9);
    expect(stored / arrivals).toBeLessThan(1.03);
  },
  "an outage"(_, status) {
    expect(remedyOf(status).summary).toContain("The sink seems to be down");
    expect(status.shards.filter(({ state }) => state === "stuck")).toEqual([]);
    expect(JSON.stringify(status.findings)).not.toMatch(/deadLetter|record that/);
  },
  "a quota at the sink": (_, status) => expect(remedyOf(status).remedy).toMatch(/(Check|Give) the sink/),
  "a sink that slows": (_, status) => expect(remedyOf(status).remedy).toContain("Look at the sink first"),
  async "too few workers"(fleet, status) {
    const { world } = fleet;
    const [billing] = world.groups;
    const workers = status.figures.workersNeeded;
    expect(remedyOf(status).remedy).toContain(`to ${workers} to catch up in 30 minutes`);
    // The shards are dealt out whole, so some workers get one more than others.
    const shards = billing.workers * billing.shards;
    const weights = Array.from({ length: workers }, (_, worker) => Math.floor((shards + worker) / workers));
    const grown = await startFleet({ ...world, groups: [{ ...billing, workers, weights, backlog: lagOf(fleet) }] }, 1);
    await grown.runUntil(intervalsIn(world, 30));
    expect(maxBy(grown.samples.at(-1).lag, Number) / (billing.arrivals / workers)).toBeLessThan(60);
  },
};

describe.each(Object.entries(FAULTS))("%s", (name, { causes }) => {
  test.each(SEEDS)("is told truly, with a remedy that is safe to follow (seed %i)", async (seed) => {
    const { fleet, statuses } = await playFault(name, seed);
    const [[cause], last] = [causes, statuses.at(-1)];
    expect(isAlarmed(last)).toBe(cause !== undefined);
    for (const status of statuses.filter(isAlarmed)) expect(causes).toContain(status.cause);
    const { workers } = fleet.world.groups[0];
    for (const { figures } of cause ? statuses : []) {
      if (cause === "under-provisioned") expect(figures.workersNeeded).toBeGreaterThanOrEqual(workers);
      else expect(figures.workersNeeded).toBe(workers);
    }
    await FOLLOW[name]?.(fleet, last);
  });
});

test("a floor that is too high is lowered by enough that batches fit again", async () => {
  const world = fleetOf({ kind: "http", workers: 1, arrivals: 400, policy: { minRate: 900 } }, unshared(300));
  const fleet = await ranFleet(world, 240);
  const { suggested } = (await fleet.status()).findings.find(({ code }) => code === "at-floor").evidence;
  await fleet.clock.finish(fleet.api.group(STREAM, "billing").patchPolicy({ minRate: suggested }));
  await fleet.runUntil(500);
  expect((await fleet.status()).findings.map(({ code }) => code)).not.toContain("at-floor");
  expect(fleet.between(400, 500).stored / fleet.between(140, 240).stored).toBeGreaterThan(0.85);
});
