import { describe, expect, test } from "vitest";
import { everFound, FULL, fallingBehind, findingCodes, findingOf, judged, shardsOf, stage } from "./script.ts";

/** The finding that the status gives as the cause, which must be `code`. */
function expectCause(code, script, options = {}) {
  const status = judged(script, options);
  expect(status.cause).toBe(code);
  return findingOf(status, code);
}

describe("skew", () => {
  const hotBy = (factor) => () => ({
    shards: shardsOf(8, (index) => ({ records: index === 3 ? 100 * factor : 100, lagRecords: 0 })),
  });

  test("begins at three times the peers' median, and is only information while the group keeps up", () => {
    expect(everFound(hotBy(2.5))).toEqual([]);
    expect(judged(hotBy(3.5))).toMatchObject({ health: "ok", findings: [{ code: "skew", severity: "info" }] });
  });

  test("is not a few records more on a quiet stream", () => {
    expect(everFound(() => ({ records: 12, shards: shardsOf(4, (index) => ({ records: index ? 1 : 9 })) }))).toEqual(
      [],
    );
  });

  test("names a shard by its age, where every shard is read alike", () => {
    const shards = shardsOf(4, (index) => ({ records: 500, lagMs: index === 2 ? 300_000 : 0 }));
    expect(expectCause("skew", () => ({ ...FULL, shards }))).toMatchObject({
      severity: "warning",
      evidence: { shard: "2" },
    });
  });

  test("names a subtask", () => {
    const subtasks = [100, 110, 900, 90].map((numRecordsInPerSecond) => ({ numRecordsInPerSecond }));
    const { evidence } = expectCause("skew", () => ({ stages: [{ name: "aggregate", subtasks }] }));
    expect(evidence).toMatchObject({ stage: "aggregate", subtask: 2, value: 900, median: 100 });
  });
});

describe("slow-worker", () => {
  const peers = { a: () => ({}), b: () => ({}) };

  test("is like load at unlike speed, and its lagging shard is not called hot", () => {
    const slow = (minute) => ({ ...fallingBehind(minute), records: 800, maxRecords: 800 });
    expect(expectCause("slow-worker", { ...peers, c: slow }).evidence.worker).toBe("c");
    expect(everFound({ ...peers, c: slow })).not.toContain("skew");
  });

  test("is not a worker with little to do", () => {
    expect(everFound({ ...peers, c: () => ({ records: 20, processingMs: 300 }) })).toEqual([]);
  });
});

describe("slow-sink", () => {
  test("is sink time that dominates and rose, and more workers are not advised", () => {
    const slowed = (minute) => (minute < 8 ? { sinkMs: 500 } : { ...fallingBehind(minute - 8), sinkMs: 4000 });
    expect(expectCause("slow-sink", slowed, { minutes: 15 }).evidence).toMatchObject({
      msPerRecord: 2,
      usualMsPerRecord: 0.5,
    });
    expect(everFound(slowed, { minutes: 15 })).not.toContain("under-provisioned");
  });

  test("is not a sink that has always taken most of the time", () => {
    expect(everFound(() => ({ sinkMs: 1800 }))).toEqual([]);
  });

  test("is a sink whose input pool is over 80% full", () => {
    const withPool = (inPoolUsage) => () => ({
      stages: [stage("source", 200), stage("write", 600, 0, { inPoolUsage })],
    });
    expect(expectCause("slow-sink", withPool(0.95)).evidence.stage).toBe("write");
    expect(everFound(withPool(0.7))).toEqual([]);
  });
});

describe("bottleneck-stage", () => {
  test("follows the last stage that is held back, by its worst subtask", () => {
    const join = { name: "join", subtasks: [{ busyTimeMsPerSecond: 500 }, { busyTimeMsPerSecond: 980 }] };
    const stages = [stage("source", 100, 900), stage("parse", 300, 700), join, stage("sink", 100)];
    expect(expectCause("bottleneck-stage", () => ({ stages })).evidence.stage).toBe("join");
  });

  test("is not a busy stage that holds nothing back", () => {
    expect(everFound(() => ({ stages: [stage("source", 100, 20), stage("join", 950)] }))).toEqual([]);
  });
});

describe("under-provisioned", () => {
  test("tells how many workers would catch up in 30 minutes", () => {
    const behind = (minute) => ({ ...FULL, lagRecords: Math.round(24_000 * minute) });
    const { evidence, remedy } = expectCause("under-provisioned", { a: behind, b: behind });
    // 1,600 a second arrive, and 480,000 wait: 1,867 a second, at 400 each.
    expect(evidence).toMatchObject({ workers: 2, readRate: 800, arrivalRate: 1600, workersNeeded: 2 });
    expect(remedy).toContain("would take 5 workers, and as many shards in place of 2");
  });

  test("is not workers that are busy but keep up", () => {
    expect(everFound(() => ({ ...FULL, lagRecords: 500 }))).toEqual([]);
  });
});

describe("fixed-cost", () => {
  const sized = (costMs) => (minute) => {
    const records = Math.round(minute * 12) % 2 ? 200 : 1000;
    return { records, processingMs: costMs(records) };
  };

  test("is smaller batches that are no faster", () => {
    const { evidence } = expectCause(
      "fixed-cost",
      sized((records) => 4500 + records / 10),
    );
    expect(evidence).toMatchObject({ fixedMs: 4500, batchIntervalMs: 5000, suggested: 20_000 });
  });

  test("is not the wait for one hot shard", () => {
    const shards = shardsOf(4, (index) => ({ lagMs: index === 0 ? 300_000 : 0 }));
    const waiting = (minute) => ({ ...sized(() => 4500)(minute), shards });
    expect(everFound(waiting)).not.toContain("fixed-cost");
    expect(judged(waiting).cause).toBe("skew");
  });

  test("is not a cost that follows the size", () => {
    expect(everFound(sized((records) => 100 + 4.5 * records))).toEqual([]);
  });
});

describe("cap-binding", () => {
  const capped =
    (limitedBy, more = {}) =>
    (minute) => ({ ...fallingBehind(minute), processingMs: 1500, limitedBy, ...more });

  test("names the setting, and a value that would catch up", () => {
    const { evidence } = expectCause("cap-binding", capped("maxRatePerWorker"), {
      settings: { maxRatePerWorker: 400 },
    });
    expect(evidence).toMatchObject({ setting: "maxRatePerWorker", value: 400, suggested: 560 });
  });

  test.each([
    [{ budget: "db" }, 'Budget "db" holds'],
    ["kinesis", "read quota"],
  ])("puts %j in words", (limitedBy, words) => {
    expect(expectCause("cap-binding", capped(limitedBy)).summary).toContain(words);
  });

  test("is not a cap on a worker with nothing to spare, or on one that keeps up", () => {
    const options = { settings: { maxRatePerWorker: 400 } };
    expect(judged(capped("maxRatePerWorker", FULL), options).cause).toBe("under-provisioned");
    expect(everFound(() => ({ limitedBy: "maxRatePerWorker" }), options)).toEqual([]);
  });
});

test.each([
  [8000, "lower minRate"],
  [1000, "raise minRate"],
])("at-floor with batches of %i ms advises to %s", (processingMs, advice) => {
  const stuck = () => ({ records: 500, maxRecords: 500, limitedBy: "minRate", processingMs });
  expect(expectCause("at-floor", stuck, { settings: { estimator: "pid" } }).remedy).toContain(advice);
});

describe("oscillating", () => {
  const limitedTo = (limitAt) => (minute) => ({
    records: limitAt(minute),
    maxRecords: limitAt(minute),
    processingMs: limitAt(minute),
  });

  test("is a limit that saws up and down", () => {
    const saw = limitedTo((minute) => (Math.round(minute * 12) % 2 ? 1000 : 2000));
    expect(expectCause("oscillating", saw, { settings: { estimator: "pid" } }).remedy).toContain("pid.proportional");
  });

  test("is not a limit that falls once, or climbs", () => {
    expect(everFound(limitedTo((minute) => (minute < 5 ? 3000 : 300)))).toEqual([]);
    expect(everFound(limitedTo((minute) => Math.round(300 * minute) + 100))).toEqual([]);
  });
});

describe("limit-ignored", () => {
  const greedy = () => ({ records: 6000 });

  test("is reading more than was granted, unless limits are only advice", () => {
    expect(expectCause("limit-ignored", greedy).evidence).toMatchObject({ records: 6000, maxRecords: 2000 });
    expect(everFound(greedy, { settings: { mode: "observe" } })).toEqual([]);
  });

  test("is not batches that were read under the higher of two limits", () => {
    const swinging = (minute) => ({ records: 2000, maxRecords: Math.round(minute * 12) % 2 ? 100 : 2000 });
    expect(everFound(swinging)).not.toContain("limit-ignored");
  });

  test("is not queued batches that were read before a cut", () => {
    const queued = (minute) =>
      minute < 5 ? { records: 2000 } : { records: 2000, maxRecords: 200, schedulingDelayMs: (minute - 5) * 60_000 };
    expect(everFound(queued)).not.toContain("limit-ignored");
  });
});

test("batches-failing explains a stall, and one failure is no finding", () => {
  const failing = (minute) => (minute < 5 ? {} : { ...fallingBehind(minute - 5), failed: true });
  expect(expectCause("batches-failing", failing).summary).toContain("failed");
  expect(findingCodes(judged(failing))).toContain("stalled");
  expect(everFound((minute) => ({ failed: minute === 5 }))).toEqual([]);
});
