import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stagesSchema } from "../../../../shared/contract/stages.ts";
import { backpressureShare } from "../../../../shared/health/stages/graph.ts";
import { barrierWaitRemedy } from "../../../../shared/health/stages/remedies.ts";
import { detectBottleneck, detectHotSubtask, detectSaturatedSink } from "../../../../shared/health/stages/rules.ts";
import { stageStatuses } from "../../../../shared/health/stages/status.ts";

const task = (busy, held = 0, rate = undefined) => ({
  busyTimeMsPerSecond: busy,
  backPressuredTimeMsPerSecond: held,
  numRecordsInPerSecond: rate,
});
const stage = (name, inputs, busy, held = 0, more = {}) => ({ name, inputs, ...task(busy, held), ...more });
const HELD_SOURCE = stage("read", [], 50, 900);
const profiled = (activity, part = undefined) => ({ profile: [{ frame: "Job.map", activity, share: 1, part }] });

/** The stage that each rule names. */
const blamed = (stages) => ({
  bottleneck: detectBottleneck(stages)?.evidence.stage,
  sink: detectSaturatedSink(stages)?.evidence.stage,
  skew: detectHotSubtask(stages)?.evidence.stage,
});

describe("the bottleneck", () => {
  test("is the slow branch, in whatever order the stages come", () => {
    const stages = [
      HELD_SOURCE,
      stage("score", ["read"], 990),
      stage("price", ["read"], 760),
      stage("join", ["read", "score", "price"], 800),
      stage("write", ["join"], 100),
    ];
    fc.assert(
      fc.property(fc.shuffledSubarray(stages, { minLength: 5 }), (shuffled) => {
        expect(blamed(shuffled)).toEqual({ bottleneck: "score" });
      }),
      { seed: 1 },
    );
  });

  test("is a join that holds back only one of its inputs", () => {
    const stages = [
      stage("rules", [], 10),
      HELD_SOURCE,
      stage("join", ["rules", "read"], 950),
      stage("out", ["join"], 5),
    ];
    expect(detectBottleneck(stages).summary).toContain('holds back "read" 90%');
  });

  test("is not a busy stage that is itself held back by a busy one", () => {
    const stages = [
      HELD_SOURCE,
      stage("parse", ["read"], 780, 220),
      stage("rank", ["parse"], 740),
      stage("out", ["rank"], 5),
    ];
    expect(blamed(stages)).toEqual({ bottleneck: "rank" });
  });

  test("is each of two branches at their limit", () => {
    const stages = [HELD_SOURCE, stage("a -> out", ["read"], 1000), stage("b -> out", ["read"], 970)];
    expect(detectBottleneck(stages).summary).toMatch(/^Stage "a -> out".*Also at the limit: "b -> out"/);
  });

  test("is a busy source only if it is behind, or busy with the operators chained to it", () => {
    const alone = (more) => blamed([stage("read -> rank -> out", [], 990, 0, { numRecordsInPerSecond: 100, ...more })]);
    expect(alone({ lagRecords: 50_000 }).bottleneck).toBeDefined();
    expect(alone(profiled("computing")).bottleneck).toBeDefined();
    expect(alone({ lagRecords: 20, ...profiled("computing") })).toEqual({});
    expect(alone(profiled("waiting", "source"))).toEqual({});
  });

  test("is the exchange, if full buffers hold back a stage whose consumers have time to spare", () => {
    const stages = [stage("read", [], 100, 850, { outPoolUsage: 1.4 }), stage("out", ["read"], 200)];
    expect(detectBottleneck(stages).remedy).toContain("network buffers");
  });
});

test.each([
  ["waiting", {}, /async I\/O/],
  ["async", {}, /capacity of its async I\/O/],
  ["locked", {}, /more parallelism will not help/],
  ["state", {}, /state backend/],
  ["serializing", {}, /Kryo/],
  ["computing", {}, /^Raise its parallelism from 4 to about 10, or make that code faster\.$/],
  ["computing", { cpuLoad: 0.95 }, /Add cores/],
  ["computing", { checkpoint: { barrierWaitMs: 40_000 } }, /Enable unaligned checkpoints/],
])("a stage that is %s, with %j, gets its own remedy", (activity, more, remedy) => {
  const slow = stage("rank -> out", ["read"], 990, 0, { parallelism: 4, ...profiled(activity), ...more });
  expect(detectBottleneck([HELD_SOURCE, slow], { shortfall: 2.4 }).remedy).toMatch(remedy);
});

test("slow checkpoints are put down to backpressure only if their barriers waited", () => {
  const waited = (barrierWaitMs, unaligned = false) => [{ name: "out", checkpoint: { barrierWaitMs, unaligned } }];
  expect(barrierWaitRemedy(waited(80_000), 90_000)).toContain("Enable unaligned");
  expect(barrierWaitRemedy(waited(80_000, true), 90_000)).toContain("unaligned already");
  expect(barrierWaitRemedy(waited(900), 90_000)).toBeUndefined();
  expect(barrierWaitRemedy([], 90_000)).toBeUndefined();
});

describe("a sink", () => {
  test("is slow if it is the bottleneck, although its input pool reads 0", () => {
    expect(blamed([HELD_SOURCE, stage("out", ["read"], 990, 0, { inPoolUsage: 0 })]).sink).toBe("out");
  });

  test("is not blamed for the operator that it is chained to", () => {
    const chained = (part) => [HELD_SOURCE, stage("enrich -> out", ["read"], 990, 0, profiled("waiting", part))];
    expect(blamed(chained(undefined)).sink).toBeUndefined();
    expect(blamed(chained("sink")).sink).toBe("enrich -> out");
  });

  test("is not slow because a burst fills its pool", () => {
    expect(blamed([stage("read", [], 50), stage("out", ["read"], 80, 0, { inPoolUsage: 1 })])).toEqual({});
  });
});

describe("skew", () => {
  const keyed = (...subtasks) => ({ name: "total -> out", inputs: ["read"], subtasks });

  test("is one subtask of the bottleneck with most of the records, and then the stage is not called slow", () => {
    const stages = [HELD_SOURCE, keyed(task(450, 0, 20), task(1000, 0, 45))];
    expect(blamed(stages)).toEqual({ skew: "total -> out" });
    expect(detectHotSubtask(stages)).toMatchObject({
      evidence: { subtask: 1 },
      remedy: expect.stringMatching(/^Salt/),
    });
  });

  test("is not a stage whose subtasks are all overloaded", () => {
    expect(blamed([HELD_SOURCE, keyed(task(1000, 0, 400), task(950, 0, 100))])).toEqual({ bottleneck: "total -> out" });
  });

  test("is put down to the host or a costly key if the records are even", () => {
    const stages = [HELD_SOURCE, keyed(task(200, 0, 100), task(1000, 0, 100), task(210, 0, 100))];
    expect(detectHotSubtask(stages).remedy).toContain("slow TaskManager");
  });

  test("does not count in a stage with time to spare, or beside a bottleneck elsewhere", () => {
    expect(blamed([stage("read", [], 50), keyed(task(90, 0, 900), task(0, 0, 0))])).toEqual({});
    const stages = [HELD_SOURCE, keyed(task(600, 0, 900), task(50, 0, 70)), stage("rank -> out", ["read"], 990)];
    expect(blamed(stages)).toEqual({ bottleneck: "rank -> out" });
  });
});

describe("a report's stages", () => {
  test("take Flink's values as they come", () => {
    const subtasks = [
      { busyTimeMsPerSecond: "NaN", idleTimeMsPerSecond: 0, backPressuredTimeMsPerSecond: 1004, outPoolUsage: 1.6 },
    ];
    const stages = stagesSchema.parse([{ name: "read", idleTimeMsPerSecond: null, outputQueueLength: 12, subtasks }]);
    expect(backpressureShare(stages)).toBe(1);
    expect(stageStatuses(stages)).toMatchObject([{ busy: null, backpressure: 1 }]);
  });

  test.each([
    [[stage("a", ["b"], 0)], [0, "inputs", 0]],
    [[stage("a", ["a"], 0)], [0, "inputs", 0]],
    [
      [stage("a", [], 0), stage("a", [], 0)],
      [0, "name"],
    ],
    [[stage("a", [], -1)], [0, "busyTimeMsPerSecond"]],
  ])("are refused where they cannot be right: %j", (stages, path) => {
    expect(stagesSchema.safeParse(stages).error.issues[0].path).toEqual(path);
  });

  test("never put NaN or undefined in a finding, whatever figures are missing and however they are linked", () => {
    const ms = fc.constantFrom(0, 50, 500, 950, 1000);
    const metrics = {
      busyTimeMsPerSecond: ms,
      backPressuredTimeMsPerSecond: ms,
      idleTimeMsPerSecond: ms,
      numRecordsInPerSecond: ms,
      inPoolUsage: ms,
      outPoolUsage: ms,
    };
    const some = (fields) => fc.record(fields, { requiredKeys: [] });
    const anyStage = some({
      ...metrics,
      lagMs: ms,
      inputs: fc.subarray(["0", "1", "2"]),
      subtasks: fc.array(some(metrics), { maxLength: 3 }),
    });
    fc.assert(
      fc.property(fc.array(anyStage, { maxLength: 3 }), (unnamed) => {
        const stages = unnamed.map((each, index) => ({ ...each, name: String(index) }));
        for (const found of [detectBottleneck, detectHotSubtask, detectSaturatedSink].map((rule) => rule(stages))) {
          expect(`${found?.summary ?? ""} ${found?.remedy ?? ""}`).not.toMatch(/NaN|undefined|Infinity/);
        }
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});
