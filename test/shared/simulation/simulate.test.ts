import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { maxBy, sumBy } from "../../../shared/numbers.ts";
import { seededRandom } from "../../../shared/simulation/random.ts";
import { linearCost, steps } from "../../../shared/simulation/scenario.ts";
import { score } from "../../../shared/simulation/score.ts";
import { simulate } from "../../../shared/simulation/simulate.ts";

const exact = {
  consumer: "queueing",
  intervalMs: 1000,
  durationMs: 10_000,
  costMs: linearCost(0, 100),
  arrivals: 200,
  backlog: 1000,
  noise: 0,
};
const at = (initialRate) => ({ settings: { estimator: "fixed", initialRate } });
const column = (batches, field) => batches.map(({ report }) => report[field]);

test("a queueing consumer that reads half as much again as it can do waits longer with every batch", () => {
  const batches = simulate(exact, at(150));
  expect(column(batches, "schedulingDelayMs")).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map((batch) => 500 * batch));
  expect(score(exact, batches)).toMatchObject({ lateness: 2.75, throughput: 100, utilization: 1, longestWaitMs: 4500 });
});

test("a looping consumer reads less often instead", () => {
  const batches = simulate({ ...exact, consumer: "looping" }, at(150));
  expect(batches.map(({ readMs }) => readMs)).toEqual([0, 1500, 3000, 4500, 6000, 7500, 9000]);
  expect(score(exact, batches)).toMatchObject({ lateness: 0.5, longestWaitMs: 0 });
});

test("lag is what has arrived and is unread, as a count or as an age", () => {
  expect(simulate(exact, at(50))[0].report.shards).toEqual([{ id: "0", records: 50, lagRecords: 1050 }]);
  expect(simulate({ ...exact, lagAs: "age" }, at(50))[0].report.shards).toEqual([
    { id: "0", records: 50, lagMs: 5250 },
  ]);
});

test("a change of speed applies to the work still left, and a pause adds to it", () => {
  const slowing = { ...exact, costMs: linearCost(0, steps(100, [500, 50])) };
  expect(simulate(slowing, at(100))[0].report.processingMs).toBe(1500);
  expect(simulate({ ...exact, pauseMs: 300 }, at(50))[0].report.processingMs).toBe(800);
});

test("the records of a failed batch go back to the source", () => {
  const scenario = { ...exact, arrivals: 0, backlog: 200, failsAfterMs: (atMs) => (atMs < 3000 ? 700 : undefined) };
  const batches = simulate(scenario, at(50));
  expect(column(batches, "failed").filter(Boolean)).toHaveLength(3);
  expect(score(scenario, batches).shardRecords).toEqual([200]);
  expect(batches.at(-1).unfinished).toBe(0);
});

test("with a task per shard, the slowest task sets the time", () => {
  const scenario = { ...exact, shardWeights: [1, 1], taskPerShard: true, shardSlowdown: (shard) => 1 + 2 * shard };
  expect(simulate(scenario, at(20))[0].report).toMatchObject({
    processingMs: 600,
    shards: [{ processingMs: 200 }, { processingMs: 600 }],
  });
});

test("a consumer may read past its limit", () => {
  expect(simulate({ ...exact, overreads: 3 }, at(20))[0].report.records).toBe(60);
  expect(simulate({ ...exact, overreads: Infinity }, at(20))[0].report.records).toBe(1000);
});

test("the seed alone decides a run", () => {
  const times = (seed) => column(simulate({ ...exact, noise: 0.2 }, { seed }), "processingMs");
  expect(times(7)).toEqual(times(7));
  expect(times(7)).not.toEqual(times(8));
});

test("the first draws of neighbouring streams are normal and unrelated", () => {
  const draws = Array.from({ length: 20_000 }, (_, stream) => seededRandom(1, stream).normal());
  const meanOf = (pick) => sumBy([...draws.keys()], pick) / draws.length;
  expect(Math.abs(meanOf((index) => draws[index]))).toBeLessThan(0.02);
  expect(Math.abs(meanOf((index) => draws[index] ** 2) - 1)).toBeLessThan(0.03);
  expect(Math.abs(meanOf((index) => draws[index] * draws.at(index - 1)))).toBeLessThan(0.02);
});

test("under `pid` it behaves as a real Spark job did when its capacity fell from 8,000 to 3,000 a second", () => {
  const lines = readFileSync(new URL("../../fixtures/spark/dstream-batches.jsonl", import.meta.url), "utf8");
  const real = lines
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const scenario = {
    ...exact,
    durationMs: real.length * 1000,
    costMs: linearCost(50, steps(8000, [30_000, 3000])),
    arrivals: 20_000,
    backlog: 1e6,
    noise: 0.03,
  };
  const batches = simulate(scenario, { settings: { estimator: "pid", initialRate: 5000 } });
  const ratio = score(scenario, batches).longestWaitMs / maxBy(real, (batch) => batch.schedulingDelayMs);
  expect(Math.abs(ratio - 1)).toBeLessThan(0.2);
});
