import { deflateRawSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { unpackState } from "../../../../shared/control/adaptive/stored-state.ts";
import { learnedCost } from "../../../../shared/control/control.ts";
import { capacityAt } from "../../../../shared/control/cost.ts";
import { maxBy, minBy, sum } from "../../../../shared/numbers.ts";
import { seededRandom } from "../../../../shared/simulation/random.ts";
import { linearCost, steps } from "../../../../shared/simulation/scenario.ts";
import { score } from "../../../../shared/simulation/score.ts";
import { simulate } from "../../../../shared/simulation/simulate.ts";
import { mean } from "../comparison.ts";
import { behind, capacityDrop, stories } from "../scenarios.ts";
import { byId, worker } from "../worker.ts";

const run = (scenario, settings = {}) =>
  simulate(scenario, { settings: { initialRate: scenario.initialRate, ...settings } });
const between = (batches, fromMs, untilMs = Infinity) =>
  batches.filter(({ doneMs }) => doneMs > fromMs && doneMs <= untilMs);
const grantedRate = ({ limits }) => limits.rate;
const busyShare = ({ report }) => report.processingMs / report.batchIntervalMs;
const expectNear = (value, target, share) =>
  expect(Math.abs(value / target - 1), `${value} against ${target}`).toBeLessThan(share);

function settled(settings = {}) {
  const steady = worker(settings);
  return [steady, steady.run(40, (records) => 50 + records / 8).rate];
}

describe("cost", () => {
  test.each([0, 400, 1400])("a fixed time of %i ms is told from the time per record", (fixedMs) => {
    const cost = learnedCost(run({ ...behind, initialRate: 100, costMs: linearCost(fixedMs, 5000) }).at(-1).control);
    expect(Math.abs(cost.fixedMs - fixedMs)).toBeLessThan(100 + fixedMs / 10);
    expectNear(capacityAt(cost, 2000), 5000 * (1 - fixedMs / 2000), 0.1);
  });

  test("nothing is learned before a batch succeeds, or under another estimator", () => {
    const [failing, spark] = [worker(), worker({ estimator: "pid" })];
    failing.report({ records: 5, processingMs: 5, failed: true });
    spark.run(3, () => 500);
    expect([learnedCost(failing.control), learnedCost(spark.control)]).toEqual([undefined, undefined]);
  });

  test("shards capped above what the consumer can do settle at its capacity", () => {
    const scenario = { ...behind, costMs: linearCost(0, 30_000), arrivals: 60_000, shardWeights: Array(12).fill(1) };
    const late = between(run(scenario, { maxRatePerShard: 4000 }), 100_000);
    expectNear(
      mean(late, ({ limits }) => limits.shardRecords[5] / 2),
      2500,
      0.06,
    );
  });

  test("a poll loop whose fixed time overruns the interval keeps reading useful batches", () => {
    const scenario = { ...behind, consumer: "looping", intervalMs: 1000, costMs: linearCost(1100, 5000) };
    for (const seed of [1, 2, 3, 4, 5]) {
      const batches = simulate(scenario, { seed });
      expect(score(scenario, batches).throughput).toBeGreaterThan(1500);
      expectNear(
        mean(batches.slice(-100), ({ control }) => learnedCost(control).fixedMs),
        1100,
        0.1,
      );
    }
  });

  test("when capacity falls, it is learned within three reports, and the rate dips once and then holds", () => {
    const scenario = {
      ...behind,
      intervalMs: 5000,
      arrivals: 10_000,
      noise: 0.02,
      costMs: linearCost(0, steps(8000, [200_000, 3000])),
    };
    const after = between(run(scenario), 200_000);
    expectNear(capacityAt(learnedCost(after[2].control), 5000), 3000, 0.1);
    const shape = after
      .map((batch) => (grantedRate(batch) < 2400 ? "v" : grantedRate(batch) < 3200 ? "-" : "^"))
      .join("");
    expect(shape).toMatch(/^-?v{1,6}-{40,}$/);
    expect(maxBy(after.slice(15), ({ report }) => report.schedulingDelayMs)).toBeLessThan(500);
  });

  test.each(["queueing", "looping"])("one pause does not lower the rate of a %s consumer for long", (consumer) => {
    const batches = run({ ...behind, consumer, noise: 0.02, pauseMs: steps(0, [200_000, 5000], [202_000, 0]) });
    expect(minBy(between(batches, 212_000), grantedRate)).toBeGreaterThan(4200);
  });

  test.each([100, 1000])("a pause every ten batches is foreseen, with a fixed time of %i ms", (fixedMs) => {
    const regular = worker({ initialRate: 1000 }, { intervalMs: 2000 });
    let batches = 0;
    const rates = Array.from({ length: 100 }, () => {
      const records = regular.granted?.maxRecords ?? 2000;
      const pauseMs = records > 0 && ++batches % 10 === 0 ? 3000 : 0;
      regular.report({ records, processingMs: records && fixedMs + records / 5 + pauseMs });
      return { records, pauseMs };
    }).slice(50);
    const full = (2000 - fixedMs) * 5;
    expect(maxBy(rates, ({ records, pauseMs }) => (pauseMs ? records : 0))).toBeLessThan(0.15 * full);
    expect(mean(rates, ({ records }) => records)).toBeGreaterThan(0.7 * full);
  });

  test("where large batches spill steeply, it stays near the knee", () => {
    const costMs = (records) => 250 + (records + 5 * Math.max(0, records - 25_000)) / 8;
    const scenario = { ...behind, intervalMs: 5000, durationMs: 1e6, arrivals: 10_000, costMs };
    const lateness = (seed) => score(scenario, simulate(scenario, { settings: { initialRate: 5000 }, seed })).lateness;
    expect(mean([1, 2, 3, 4, 5, 6], lateness)).toBeLessThan(0.1);
  });

  test("after an hour stuck on one record, it reads again at once", () => {
    const [stuck, rate] = settled();
    stuck.report({ records: 1, processingMs: 3_600_000 });
    expect(stuck.heartbeat().maxRecords).toBeGreaterThan(0);
    expectNear(stuck.run(20, (records) => 50 + records / 8).rate, rate, 0.1);
  });

  test.each([
    [2, 5000],
    [0.2, 1000],
    [2_000_000, 200],
  ])("it serves a consumer of %d a second on %i ms batches", (capacity, intervalMs) => {
    const scenario = {
      consumer: "queueing",
      intervalMs,
      durationMs: 1000 * intervalMs,
      costMs: linearCost(0, capacity),
      arrivals: 2 * capacity,
    };
    const batches = simulate(scenario);
    expect(score(scenario, batches).throughput).toBeGreaterThan(0.8 * capacity);
    // While one slow record is processed, a queueing consumer reads another at each tick.
    const recordMs = 1000 / capacity;
    expect(maxBy(batches.slice(-200), ({ report }) => report.schedulingDelayMs)).toBeLessThan(
      intervalMs + 1.5 * recordMs * Math.max(1, recordMs / intervalMs),
    );
  });

  test("it needs no lag in reports", () => {
    const scenario = { ...capacityDrop, lagAs: "unknown" };
    expectNear(mean(between(run(scenario), 160_000, 300_000), grantedRate), 1880, 0.07);
  });

  test.each([4, 32])("without lag, one busy shard among %i still gets most of the capacity", (shards) => {
    const shardWeights = [1, ...Array(shards - 1).fill(0)];
    const scenario = { ...behind, initialRate: 100, shardWeights, lagAs: "unknown" };
    expect(mean(between(run(scenario), 100_000), busyShare)).toBeGreaterThan(0.75);
  });

  test("where shards tell nothing at all, a busy one does not hold the rate at its start", () => {
    const blind = worker();
    let limits = blind.heartbeat([{}, {}, {}, {}]);
    for (let batch = 0; batch < 10; batch++) {
      const [records] = limits.shardRecords;
      limits = blind.report({ records, processingMs: records / 8, shards: byId([{}, {}, {}, {}]) });
    }
    expectNear(limits.rate, 8000, 0.2);
  });
});

describe("growth", () => {
  test("a first batch that fails during a pause does not stop the worker once the pause is over", () => {
    const paused = worker({ maxRatePerWorker: 0 });
    paused.report({ records: 100, processingMs: 500, failed: true });
    paused.settings = {};
    paused.heartbeat();
    expectNear(paused.run(30, (records) => records / 8).rate, 8000, 0.1);
  });

  test("an hour of empty batches leaves the rate where it was", () => {
    const [idle, rate] = settled();
    const rates = Array.from({ length: 3600 }, () => idle.heartbeat([{ lagRecords: 0 }]).rate);
    expect(new Set(rates)).toEqual(new Set([rate]));
  });

  test("an hour of tiny batches with erratic times neither raises the rate nor lets it sink", () => {
    const [idle, rate] = settled();
    const random = seededRandom(1);
    const rates = Array.from(
      { length: 3600 },
      () => idle.report({ records: 2, processingMs: random.logBetween(1, 300) }).rate,
    );
    expect(Math.max(...rates)).toBeLessThan(rate * 1.001);
    expect(Math.min(...rates)).toBeGreaterThan(rate * 0.9);
  });

  test("a limit that is not used does not grow, however fast the batches", () => {
    const light = worker({ initialRate: 1000 });
    for (let batch = 0; batch < 50; batch++) expect(light.report({ records: 200, processingMs: 2 }).rate).toBe(1000);
  });

  test("failures lower the rate, down to one record a batch, and success brings it back", () => {
    const [failing, rate] = settled();
    const rates = Array.from(
      { length: 30 },
      () => failing.report({ records: failing.granted.maxRecords, processingMs: 5000, failed: true }).rate,
    );
    expect(Math.max(...rates.slice(1))).toBeLessThanOrEqual(rate / 2);
    expect(rates.at(-1)).toBeLessThanOrEqual(1);
    expect(failing.heartbeat().rate).toBeLessThanOrEqual(1);
    expectNear(failing.run(15, (records) => 50 + records / 8).rate, rate, 0.1);
  });

  test("a fast failure is not taken for speed, even as the first report", () => {
    expect(worker({ initialRate: 1000 }).report({ records: 1000, processingMs: 1, failed: true }).rate).toBe(1000);
  });

  test("batches that time out because of their size get smaller, and most then succeed", () => {
    const timid = worker({ initialRate: 8000 }, { intervalMs: 10_000 });
    const failures = Array.from({ length: 200 }, () => {
      const records = timid.granted?.maxRecords ?? 80_000;
      timid.report({ records, processingMs: Math.min(5000, records / 8), failed: records > 40_000 });
      return Number(records > 40_000);
    });
    expect(sum(failures) / 200).toBeLessThan(1 / 3);
  });

  test.each([20, 2000])(
    "when a cap of %i lifts after a long time, the rate rises to capacity and not past it",
    (cap) => {
      const settings = steps({ maxRatePerWorker: cap }, [1_000_000, {}]);
      const after = between(simulate({ ...behind, durationMs: 1_100_000 }, { settings }), 1_000_000);
      expect(maxBy(after, busyShare)).toBeLessThan(1.25);
      expectNear(mean(after.slice(6), grantedRate), 4700, 0.1);
    },
  );

  test.each([3, 1000, 1e6])("one report that counts %i times too many records moves nothing", (factor) => {
    const [misled, rate] = settled();
    expectNear(misled.report({ records: factor * misled.granted.maxRecords, processingMs: 980 }).rate, rate, 0.05);
    expectNear(misled.run(1, (records) => 50 + records / 8).rate, rate, 0.05);
  });

  test("one report that gives its time in seconds at most doubles the rate, and not for long", () => {
    const [misled, rate] = settled();
    expect(misled.report({ records: misled.granted.maxRecords, processingMs: 1 }).rate).toBeLessThan(2.2 * rate);
    expectNear(misled.run(2, (records) => 50 + records / 8).rate, rate, 0.05);
  });

  test("a first report that counts far too many records makes the rate grow only threefold", () => {
    expect(worker().report({ records: 100_000, processingMs: 10 }).rate).toBe(300);
  });

  test("reports that were all read under one limit earn one step of growth between them", () => {
    const holding = worker();
    const granted = holding.heartbeat();
    for (let batch = 0; batch < 25; batch++) {
      holding.granted = granted;
      expect(holding.report({ records: 100, processingMs: 2 }).rate).toBe(300);
    }
  });

  test("a consumer that ignores its limit is still told its capacity", () => {
    const { control } = run({ ...behind, consumer: "looping", overreads: Infinity, arrivals: 4000 }).at(-1);
    expectNear(capacityAt(learnedCost(control), 2000), 4700, 0.1);
  });
});

describe("shards", () => {
  test("a slow task gets a tenth of the others' share, though its lag is the largest", () => {
    const scenario = {
      ...behind,
      costMs: linearCost(0, 50_000),
      arrivals: 60_000,
      shardWeights: Array(10).fill(1),
      taskPerShard: true,
      shardSlowdown: (shard, atMs) => (shard === 0 && atMs > 100_000 ? 10 : 1),
    };
    const late = between(run(scenario), 400_000);
    expectNear(
      mean(late, ({ limits }) => limits.shardRecords[0] / limits.shardRecords[1]),
      0.1,
      0.1,
    );
    expectNear(mean(late, busyShare), 0.96, 0.05);
  });

  test("one report with task times is enough", () => {
    const shards = Array.from({ length: 10 }, (_, index) => ({
      records: 400,
      processingMs: index ? 80 : 800,
      lagRecords: index ? 1e4 : 1e6,
    }));
    const [slow, fast] = worker({ initialRate: 4000 }).report({
      records: 4000,
      processingMs: 800,
      shards: byId(shards),
    }).shardRecords;
    expectNear(slow / fast, 0.1, 0.1);
  });

  test("without task times, it finds out whether a hot shard should get more than the others", () => {
    const hot = stories["hot shard, task per shard"];
    const advantage = (scenario) => {
      const [first, second] = run(scenario).at(-1).limits.shardRecords;
      return first / second;
    };
    expect(advantage(hot)).toBe(1);
    expect(advantage({ ...hot, taskPerShard: false })).toBeGreaterThan(4);
    expect(score(hot, run(hot)).longestWaitMs).toBeLessThan(2000);
  });

  test("a worker that stops running a task per shard gets its hot shard's share back", () => {
    const changing = worker({ initialRate: 4000 });
    const runBatch = (costMs) => {
      const taken = changing.granted?.shardRecords ?? [1000, 1000, 1000, 1000];
      const shards = byId(taken.map((records, index) => ({ records, lagRecords: index ? 1e5 : 1e6 })));
      const [hot, other] = changing.report({ records: sum(taken), processingMs: costMs(taken), shards }).shardRecords;
      return hot / other;
    };
    const advantages = (costMs) => Array.from({ length: 60 }, () => runBatch(costMs)).slice(-15);
    expect(advantages((taken) => Math.max(...taken) / 2).filter((each) => each > 1.1).length).toBeLessThan(3);
    expect(advantages((taken) => sum(taken) / 8).filter((each) => each < 5).length).toBeLessThan(2);
  });

  test("a worker that reads its shards evenly, whatever their shares, is not held back for it", () => {
    const stubborn = worker({ initialRate: 8000 });
    const shards = byId([1e7, 0, 0, 0].map((lagRecords) => ({ records: 2000, lagRecords })));
    const rates = Array.from({ length: 10 }, () => stubborn.report({ records: 8000, processingMs: 900, shards }).rate);
    expectNear(rates.at(-1), 8800, 0.05);
  });
});

describe("headroom", () => {
  test.each(["queueing", "looping"])("at a target of 0.65, a %s consumer settles at 60 to 70% busy", (consumer) => {
    const late = between(run({ ...behind, consumer }, { targetUtilization: 0.65 }), 60_000);
    expect(Math.abs(mean(late, busyShare) - 0.65)).toBeLessThan(0.02);
  });

  test("a target below the fixed time does not starve the worker", () => {
    const late = between(run({ ...behind, costMs: linearCost(1000, 5000) }, { targetUtilization: 0.3 }), 200_000);
    expect(mean(late, grantedRate)).toBeGreaterThan(400);
  });

  test("more noise gets more headroom", () => {
    const busyAt = (noise) => mean(between(run({ ...behind, noise }), 60_000), busyShare);
    expect(busyAt(0.01)).toBeGreaterThan(0.98);
    expect(busyAt(0.1)).toBeLessThan(0.96);
  });

  test.each(["records", "age"])(
    "headroom does not make a consumer fall behind that could keep up (lag as %s)",
    (lagAs) => {
      const scenario = { ...behind, lagAs, durationMs: 2_000_000, backlog: 0, noise: 0.08, arrivals: 0.96 * 4700 };
      expect(maxBy(run(scenario), ({ unfinished }) => unfinished) / scenario.arrivals).toBeLessThan(15);
    },
  );
});

describe("state", () => {
  test("it stays small, with any number of shards", () => {
    const batches = run({ ...capacityDrop, shardWeights: Array(200).fill(1) });
    expect(maxBy(batches, ({ control }) => deflateRawSync(JSON.stringify(control.state)).length)).toBeLessThan(200);
  });

  test("shards that add up to far more than their batch cause no flood", () => {
    const misled = worker();
    misled.report({ records: 1, processingMs: 1081, shards: byId([{ records: 10_039_124 }, {}]) });
    const shards = byId([{ records: 2, processingMs: 6137 }, { records: 2281, processingMs: 7 }, { records: 0 }]);
    misled.report({ records: 1, processingMs: 5585, schedulingDelayMs: 41, batchIntervalMs: 1, shards });
    expect(misled.heartbeat().rate).toBeLessThan(8000);
    expectNear(misled.run(200, (records) => records / 8).rate, 8000, 0.1);
  });

  test("no run of reports makes it fail, and ordinary batches then bring the rate back", () => {
    const count = fc.oneof(fc.nat(3), fc.nat(1e6), fc.maxSafeNat());
    const ms = fc.oneof(fc.constantFrom(0, 1e-9, 3e11), fc.nat(20_000));
    const shard = fc.record(
      { records: count, processingMs: ms, lagRecords: count, lagMs: ms, state: fc.constant("finished") },
      { requiredKeys: [] },
    );
    const report = fc.record(
      {
        records: count,
        processingMs: ms,
        schedulingDelayMs: ms,
        failed: fc.boolean(),
        batchIntervalMs: fc.constantFrom(1, 1000, 86_400_000),
        shards: fc.array(shard, { maxLength: 4 }).map(byId),
      },
      { requiredKeys: ["records", "processingMs"] },
    );
    fc.assert(
      fc.property(fc.array(report, { maxLength: 30, size: "max" }), (reports) => {
        const abused = worker();
        for (const each of reports) {
          expect(abused.report(each).failed).toBeUndefined();
          expect(JSON.stringify(abused.control.state ? unpackState(abused.control.state) : {})).not.toContain("null");
        }
        abused.report({ records: 0, processingMs: 0 });
        expectNear(abused.run(200, (records) => records / 8).rate, 8000, 0.25);
      }),
      { numRuns: Number(process.env.RUNS ?? 200), endOnFailure: true },
    );
  });
});
