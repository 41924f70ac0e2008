import { describe, expect, test } from "vitest";
import { maxBy, sum } from "../../../shared/numbers.ts";
import { linearCost } from "../../../shared/simulation/scenario.ts";
import { simulate } from "../../../shared/simulation/simulate.ts";
import { consumeScenario } from "../../simulation/scenarios.ts";
import { mean } from "./comparison.ts";
import { byId, worker } from "./worker.ts";

/** A consumer that can do 10,000 a second. Its first `held` shards are far behind, and yield only `yields` a batch. */
function heldUp({ shards = 8, held = 1, yields = 0, untilMs = Infinity, eachArrives = 500, ...rest } = {}) {
  const shardWeights = Array.from({ length: shards }, (_, shard) => (shard < held ? 100_000 : eachArrives));
  return {
    consumer: "looping",
    intervalMs: 1000,
    durationMs: 400_000,
    costMs: linearCost(0, 10_000),
    arrivals: sum(shardWeights),
    shardWeights,
    shardYield: (shard, atMs) => (shard < held && atMs < untilMs ? yields : Infinity),
    ...rest,
  };
}

const readFrom = (batches, first, last) =>
  mean(batches, ({ report }) => sum(report.shards.slice(first, last).map(({ records }) => records)));

describe.each([
  ["a consumer that posts every batch", simulate],
  ["consume, which holds its reports", async (...run) => (await consumeScenario(...run)).batches],
])("%s", (_, run) => {
  const settled = async (scenario, settings) => (await run(scenario, { settings })).slice(100);

  test.each([
    ["one that yields nothing", {}],
    ["one that yields a little", { yields: 40 }],
    ["lag as an age", { lagAs: "age" }],
    ["a queueing consumer", { consumer: "queueing" }],
    ["a third of 90", { shards: 90, held: 30, eachArrives: 100 }],
  ])("shards beside a held-up one keep up: %s", async (_, options) => {
    const { held = 1, shards = 8, eachArrives = 500 } = options;
    const batches = await settled(heldUp(options));
    expect(readFrom(batches, held) / (eachArrives * (shards - held))).toBeCloseTo(1, 1);
    const lag = ({ report: { shards } }) => shards.at(-1).lagRecords ?? (shards.at(-1).lagMs * eachArrives) / 1000;
    expect(maxBy(batches, lag) / eachArrives).toBeLessThan(5);
  });

  test.each([0, 200, 3000])(
    "where the others are behind too, they fill the batch beside a yield of %i",
    async (yields) => {
      expect(readFrom(await settled(heldUp({ yields, eachArrives: 2000 })), 0)).toBeGreaterThan(8800);
    },
  );

  test("a stuck shard starves no other under a fixed rate", async () => {
    expect(readFrom(await settled(heldUp(), { estimator: "fixed", initialRate: 5000 }), 1)).toBeGreaterThan(3400);
  });

  test("a shard that comes back gets most of the batch again", async () => {
    const batches = await settled(heldUp({ untilMs: 100_000 }));
    expect(readFrom(batches.slice(10, 20), 0, 1)).toBeGreaterThan(5000);
  });
});

test("one short batch changes nothing, since its lag may have come after the read", () => {
  const shards = byId([1e6, 0, 0, 0].map((lagRecords) => ({ records: 10, lagRecords })));
  const steady = worker({ estimator: "fixed", initialRate: 10_000 });
  expect(steady.report({ records: 40, processingMs: 4, shards }).shardRecords[0]).toBeGreaterThan(9800);
});

test("a shard that is held up by a failing record leaves its share to the others at once", () => {
  const failing = { records: 0, lagRecords: 1e7, failing: { position: "41", attempts: 3 } };
  const { shardRecords } = worker({ initialRate: 1000 }).heartbeat([failing, { lagRecords: 5000 }]);
  expect(shardRecords).toEqual([5, 995]);
});

describe("where shards give their lag but not their records", () => {
  /** What the shards yield in all from each of 30 batches of up to 10,000. The first shard is far behind. */
  function readTotals(yields) {
    const reader = worker({ estimator: "fixed", initialRate: 10_000 });
    const lags = yields.map((_, shard) => (shard === 0 ? 1e7 : 0));
    let { shardRecords } = reader.heartbeat(lags.map((lagRecords) => ({ lagRecords })));
    return Array.from({ length: 30 }, () => {
      const read = yields.map((most, shard) => Math.min(most, shardRecords[shard]));
      const shards = byId(lags.map((lagRecords) => ({ lagRecords })));
      ({ shardRecords } = reader.report({ records: sum(read), processingMs: 100, shards }));
      return sum(read);
    });
  }

  test("a stuck shard does not starve the others for long", () => {
    expect(readTotals([0, 500, 500, 500, 500, 500, 500, 500]).slice(10)).toEqual(Array(20).fill(3500));
  });

  test("nor does it as its lag builds up: the others stay a few batches behind", () => {
    const reader = worker({ estimator: "fixed", initialRate: 10_000 });
    let lags = Array(8).fill(0);
    let { shardRecords } = reader.heartbeat(lags.map((lagRecords) => ({ lagRecords })));
    for (let batch = 0; batch < 1000; batch++) {
      const read = lags.map((lag, shard) => (shard === 0 ? 0 : Math.min(lag, shardRecords[shard])));
      lags = lags.map((lag, shard) => lag - read[shard] + 800);
      const shards = byId(lags.map((lagRecords) => ({ lagRecords })));
      ({ shardRecords } = reader.report({ records: sum(read), processingMs: 100, shards }));
    }
    expect(lags[1] / 800).toBeLessThan(5);
  });

  test("a hot shard that yields half its share keeps it", () => {
    expect(readTotals([5000, 0, 0, 0, 0, 0, 0, 0])).toEqual(Array(30).fill(5000));
  });
});
