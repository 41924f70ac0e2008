import { describe, expect, test } from "vitest";
import { sumBy } from "../../../../shared/numbers.ts";
import { contest, mean, meanRatio } from "./compare.ts";
import { fleetController } from "./controller.ts";
import { runFleet, scoreFleet } from "./fleet.ts";
import { connectionPool, contention, fleetOf, quota, randomFleet, unshared } from "./sinks.ts";

async function run(scenario, options) {
  const controller = fleetController(scenario, options);
  const batches = await runFleet(scenario, controller);
  const storedBetween = (from, until) =>
    sumBy(batches, ({ endMs, records, failed }) =>
      !failed && endMs >= 1000 * from && endMs < 1000 * until ? records : 0,
    ) /
    (until - from);
  return { ...scoreFleet(scenario, batches), rounds: controller.rounds, storedBetween };
}

const halvesAndReturns = (ms) => (ms >= 150_000 && ms < 300_000 ? 0.5 : 1);

test("on random sinks, fleets store nearly what the best fixed cap does, and few batches fail", async () => {
  const results = [];
  for (let seed = 0; seed < 35; seed++) results.push(...(await contest(randomFleet(seed, 10), seed)));
  expect(meanRatio(results)).toBeGreaterThan(0.9);
  expect(mean(results, ({ failedShare }) => failedShare)).toBeLessThan(0.03);
  expect(mean(results, ({ leastServed }) => leastServed)).toBeGreaterThan(0.9);
});

test.each([
  ["contended", contention(2500, 0.04, 0.04)],
  ["limited by a quota", quota(5000, 1000, 4000)],
])("the cap follows a sink that is %s when it halves, and when it returns", async (_, sink) => {
  const { storedBetween } = await run(fleetOf(16, sink, { health: halvesAndReturns, intervals: 450 }));
  const before = storedBetween(100, 150);
  expect(storedBetween(230, 300) / before).toBeGreaterThan(0.38);
  expect(storedBetween(400, 450) / before).toBeGreaterThan(0.8);
});

test("workers that keep to their slots store more than any fixed cap lets them", async () => {
  const scenario = { ...fleetOf(16, connectionPool(6, 2000), { intervals: 240 }), scale: 12_000 };
  const [{ ratio, failedShare }] = await contest(scenario, 1, [{ givesSlots: true }]);
  expect(ratio).toBeGreaterThan(1.3);
  expect(failedShare).toBeLessThan(0.05);
});

test("workers that all start together take turns at a pool of connections", async () => {
  const { stored, failedShare, leastServed } = await run({
    ...fleetOf(12, connectionPool(5, 2000), { intervals: 240 }),
    startSpread: 0,
  });
  expect(stored).toBeGreaterThan(3000);
  expect(failedShare).toBeLessThan(0.05);
  expect(leastServed).toBeGreaterThan(0.7);
});

describe("trouble that does not follow load", () => {
  const cost = async (scenario) => {
    const [learned, alone] = [await run(scenario), await run(scenario, { learns: false })];
    return { rounds: learned.rounds, loss: 1 - learned.storedBetween(0, 360) / alone.storedBetween(0, 360) };
  };

  test("a slowdown of workers that do not slow each other is tried once, and costs under 3%", async () => {
    const { rounds, loss } = await cost(
      fleetOf(8, unshared(2000), { health: (ms) => (ms < 60_000 ? 1 : 0.3), intervals: 360 }),
    );
    expect(rounds.filter(({ phase }) => phase === "drain").length).toBeGreaterThan(0);
    expect(rounds.at(-1)).toMatchObject({ phase: "off" });
    expect(rounds.at(-1).atMs).toBeLessThan(100_000);
    expect(loss).toBeLessThan(0.03);
  });

  test("a slowdown of a worker that is alone starts no search", async () => {
    const { rounds } = await run(fleetOf(1, unshared(2000), { health: (ms) => (ms < 60_000 ? 1 : 0.1) }));
    expect(rounds).toEqual([]);
  });

  test.each([
    [1, 0.3],
    [8, 0.1],
    [8, 0.5],
  ])("%i workers whose batches fail by chance, %d of them, end up with no cap", async (count, flakiness) => {
    const { rounds, loss } = await cost({ ...fleetOf(count, unshared(2000), { intervals: 360 }), flakiness });
    expect(rounds.at(-1)).toMatchObject({ phase: "off" });
    expect(loss).toBeLessThan(0.1);
  });

  test.each([1, 2, 3])(
    "a few failures by chance do not wear down a cap that was set for slowness, seed %i",
    async (seed) => {
      const scenario = { ...fleetOf(24, contention(2500, 0.04, 0.04), { intervals: 360 }), flakiness: 0.05 };
      expect(scoreFleet(scenario, await runFleet(scenario, fleetController(scenario), seed)).stored).toBeGreaterThan(
        2500,
      );
    },
  );

  test("an outage leaves no cap behind", async () => {
    const down = () => ({ ...unshared(2000)(() => 1), admit: (_records, _load, ms) => ms < 40_000 || ms > 60_000 });
    const { rounds } = await run(fleetOf(4, down));
    expect(rounds.flatMap(({ cap }) => cap ?? [])).toEqual([]);
  });
});

test("once the fleet has caught up, the search rests and remembers its cap", async () => {
  const { rounds } = await run(
    fleetOf(6, quota(3000, 1000, 4000), { worker: { arrivals: 100, backlog: 40_000 }, intervals: 240 }),
  );
  expect(rounds.at(-1).phase).toBe("rest");
  expect(rounds.at(-1).cap / 3000).toBeCloseTo(1, 0);
});
