// No mistake of the estimator may feed on itself, and keep a worker from reading what it could.
import { describe, expect, test } from "vitest";
import { maxBy, sumBy } from "../../../../shared/numbers.ts";
import { linearCost, steps } from "../../../../shared/simulation/scenario.ts";
import { simulate } from "../../../../shared/simulation/simulate.ts";
import { consumeScenario } from "../../../simulation/scenarios.ts";
import { throughputAfterPast } from "../pasts.ts";
import { worker } from "../worker.ts";

const SEEDS = [1, 2, 3, 4, 5];
const behind = { consumer: "looping", intervalMs: 1000, durationMs: 400_000, arrivals: 20_000, noise: 0.08 };

/** Records a second in the second half of the run. */
function lateRate(scenario, options, batches = simulate(scenario, options)) {
  const { durationMs } = scenario;
  const late = batches.filter(({ doneMs }) => doneMs > durationMs / 2 && doneMs <= durationMs);
  return sumBy(late, ({ report }) => report.records) / (durationMs / 2000);
}

test("whatever a worker has been through, it comes to read about as much as a new one would", () => {
  // A few queueing consumers are still working off what they read before a hundredfold slowdown was reported.
  const held = Array.from({ length: 200 }, (_, seed) => seed).filter((seed) => throughputAfterPast(seed) < 0.5);
  expect(held.length, `seeds ${held}`).toBeLessThanOrEqual(8);
});

describe.each(["queueing", "looping"])("a %s consumer", (consumer) => {
  test.each([1400, 2000])("keeps reading useful batches after its fixed time rises to %i ms", (fixedMs) => {
    const scenario = { ...behind, consumer, costMs: linearCost(steps(100, [60_000, fixedMs]), 10_000) };
    for (const seed of SEEDS) expect(lateRate(scenario, { seed })).toBeGreaterThan(3000);
  });

  test("that an outage has cut to one record grows again, though that record takes most of the interval", () => {
    const failsAfterMs = (atMs) => (atMs < 30_000 ? 500 : undefined);
    const scenario = { ...behind, consumer, costMs: linearCost(700, 10_000), failsAfterMs };
    for (const seed of SEEDS) expect(lateRate(scenario, { seed })).toBeGreaterThan(2000);
  });
});

test("a worker that really can do only one record a batch is seldom given more", () => {
  const slow = worker({ initialRate: 1 });
  const limits = Array.from({ length: 400 }, () => slow.run(1, (records) => 700 * records).maxRecords);
  expect(limits.filter((limit) => limit > 1).length).toBeLessThan(10);
});

test("a noisy worker that pools its shards does not starve the busiest", () => {
  const scenario = {
    ...behind,
    durationMs: 900_000,
    arrivals: 6000,
    costMs: linearCost(100, 10_000),
    noise: 0.35,
    pauseMs: (atMs) => (atMs % 100_000 < 1000 ? 3000 : 0),
    lagAs: "age",
    shardWeights: [1.4, 0.7, 1, 0.8, 1.2, 0.9, 1, 1.1, 0],
  };
  for (let seed = 1; seed <= 16; seed++) {
    const worstLagMs = maxBy(simulate(scenario, { seed }), ({ report }) => report.shards[0].lagMs);
    expect(worstLagMs, `seed ${seed}`).toBeLessThan(30_000);
  }
});

test.each(["records", "age"])(
  "a hot shard with a task of its own does not starve the others, with lag as %s",
  async (lagAs) => {
    // The hot shard's task does 1,125 a second, and the other seven get 1,000 each.
    const shardWeights = [8, 1, 1, 1, 1, 1, 1, 1];
    const scenario = {
      ...behind,
      arrivals: 15_000,
      costMs: linearCost(100, 10_000),
      taskPerShard: true,
      shardWeights,
      lagAs,
    };
    for (const seed of SEEDS) {
      const batches = seed > 3 ? (await consumeScenario(scenario, { seed })).batches : undefined;
      expect(lateRate(scenario, { seed }, batches)).toBeGreaterThan(7000);
    }
  },
);
