// Reports whose sender is not what it seems: its clock is wrong, or its name is shared.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { sum } from "../../../shared/numbers.ts";
import { MINUTE_MS } from "../../../shared/time.ts";
import { countStamp, isNewStamp, NEW_CLOCK, observeStamp } from "../../../shared/worker/clock.ts";
import { START, startService } from "../../support/service.ts";

describe.each(["adaptive", "pid"])("a wrong clock, under %s", (estimator) => {
  async function start() {
    const service = await startService();
    await service.group().setPolicy({ estimator, initialRate: 5000 });
    let limits = { maxRecords: 5000 };
    async function run(count, { offsetMs = 0, msPerRecord = 0.1 } = {}) {
      const answers = [];
      for (let batch = 0; batch < count; batch++) {
        const processingMs = limits.maxRecords * msPerRecord;
        service.clock.advance(Math.max(1000, Math.ceil(processingMs)));
        const completedAt = service.clock.now() + offsetMs;
        const shards = { a: { records: limits.maxRecords, lagRecords: 0 } };
        limits = await service
          .group()
          .report({ records: limits.maxRecords, processingMs, completedAt, shards, cursor: limits.cursor });
        answers.push(limits);
      }
      return answers;
    }
    return { ...service, run };
  }

  test.each([
    ["one report is dated 4 minutes ahead", [[1, 4 * MINUTE_MS]], 0],
    ["one report is dated 20 s ahead", [[1, 20_000]], 0],
    ["it runs 4 minutes ahead, and is then set right", [[20, 4 * MINUTE_MS]], 0],
    ["it is 3 minutes behind, and is then set right", [[20, -3 * MINUTE_MS]], 0],
    ["it steps back by 3 minutes", [], -3 * MINUTE_MS],
    [
      "it is behind, and one report is dated ahead",
      [
        [5, -MINUTE_MS],
        [1, MINUTE_MS],
      ],
      -MINUTE_MS,
    ],
  ])("does not freeze control when %s", async (_, phases, offsetMs) => {
    const { run, group, clock } = await start();
    await run(10);
    for (const [count, offset] of phases) await run(count, { offsetMs: offset });
    const answers = await run(6, { offsetMs, msPerRecord: 1 });
    expect(answers.slice(1).every(({ counted }) => counted)).toBe(true);
    expect(answers.at(-1).rate).toBeLessThan(1200);
    expect((await group().get("status")).lastReportAt).toBe(clock.now());
  });

  test("that is 3 minutes behind from the start does not make the group silent", async () => {
    const { run, group } = await start();
    await run(3, { offsetMs: -3 * MINUTE_MS });
    const { findings } = await group().get("status");
    expect(findings.filter(({ severity }) => severity === "critical")).toEqual([]);
  });
});

test("a repeat of a report that is dated ahead is still a repeat", async () => {
  const { group, clock } = await startService();
  const report = { records: 10, processingMs: 10, completedAt: START + 4 * MINUTE_MS };
  await group().report(report);
  clock.advance(1000);
  expect((await group().report(report)).counted).toBe(false);
});

test("reports that are posted long after the fact keep their dates", async () => {
  const { group, clock } = await startService();
  for (let second = 0; second < 60; second++) {
    clock.advance(7);
    await group().report({ records: 10, processingMs: 10, completedAt: START - 60 * MINUTE_MS + second * 1000 });
  }
  expect(await group().get("status")).toMatchObject({ lastReportAt: START - 60 * MINUTE_MS + 59_000, cause: "silent" });
});

test("whatever a clock's steady offset, each report counts once among repeats that come up to 8 s late", () => {
  const repeats = fc.array(fc.array(fc.integer({ min: 0, max: 8 }), { maxLength: 2 }), {
    minLength: 40,
    maxLength: 40,
  });
  const check = (offsetMs, agesBySecond) => {
    let [clock, seenAt] = [NEW_CLOCK, 0];
    const counted = [];
    for (const [second, ages] of agesBySecond.entries()) {
      const now = START + second * 1000;
      for (const age of [0, ...ages.filter((each) => each <= second)]) {
        const stamp = now + offsetMs - age * 1000;
        clock = observeStamp(clock, stamp, now, seenAt);
        if (!isNewStamp(clock, stamp, false)) continue;
        [clock, seenAt] = [countStamp(clock, stamp, false), now];
        counted.push(second - age);
      }
    }
    expect(counted).toEqual([...agesBySecond.keys()]);
  };
  fc.assert(
    fc.property(
      fc.oneof(fc.integer({ min: -300_000, max: 300_000 }), fc.integer({ min: -25_000, max: 25_000 })),
      repeats,
      check,
    ),
    { numRuns: 1000 },
  );
});

describe("processes that share a worker's name", () => {
  const shardsFor = (ids, records) => Object.fromEntries(ids.map((id) => [id, { records, lagRecords: 1e6 }]));

  test.each([
    [4, "send cursors", true, 10],
    [2, "send no cursors", false, 10],
    [3, "date their reports alike", true, 0],
  ])("keep to the group's cap between them: %i that %s", async (count, _, sendsCursor, gapMs) => {
    const { group, clock } = await startService();
    await group().setPolicy({ maxRatePerGroup: 1000, initialRate: 5000 });
    const limits = Array(count).fill({ maxRecords: 0 });
    for (let second = 0; second < 5; second++) {
      clock.advance(1000);
      for (const [index, { maxRecords, cursor }] of limits.entries()) {
        limits[index] = await group().report({
          completedAt: clock.advance(gapMs),
          records: maxRecords,
          processingMs: maxRecords / 10,
          shards: shardsFor([`p${index}`], maxRecords),
          cursor: sendsCursor ? cursor : undefined,
        });
      }
    }
    expect(sum(limits.map(({ rate }) => rate))).toBeCloseTo(1000);
    expect(limits.map(({ shards }) => Object.keys(shards))).toEqual(limits.map((_, index) => [`p${index}`]));
  });

  test("are not seen in backdated reports of a worker that swaps shards every two minutes", async () => {
    const { group } = await startService();
    for (let batch = 0; batch < 16; batch++) {
      const shards = { [`p${Math.floor(batch / 4) % 2}`]: { records: 100, lagRecords: 0 } };
      const completedAt = START - (15 - batch) * 30_000;
      await group().report({ completedAt, batchIntervalMs: 30_000, records: 100, processingMs: 50, shards });
    }
    expect(await group().get("status")).toMatchObject({ health: "ok", findings: [] });
  });

  test.each([
    ["is given other shards, and then its own back", [["a"], ["b"], ["a"], ["a"], ["a"]], false],
    ["names its shards in turn, and sends the cursor", [["a"], ["b"], ["a"], ["b"], ["a"]], true],
  ])("are not seen in one process that %s", async (_, sets, sendsCursor) => {
    const { group, clock } = await startService();
    await group().setPolicy({ estimator: "fixed", maxRatePerGroup: 1000 });
    let limits = {};
    for (const ids of sets) {
      clock.advance(1000);
      const cursor = sendsCursor ? limits.cursor : undefined;
      limits = await group().report({ records: 1000, processingMs: 100, shards: shardsFor(ids, 1000), cursor });
      expect(limits.rate).toBe(1000);
    }
  });
});

test("a worker that has said for a minute that its source fails is critical, until it stops saying so", async () => {
  const { group, clock } = await startService();
  async function statusAfter(seconds, sourceFault) {
    for (let passed = 0; passed < seconds; passed += 10) {
      await group().report({ records: 0, processingMs: 0, completedAt: clock.advance(10_000), sourceFault });
    }
    return group().get("status");
  }
  expect((await statusAfter(30, "No broker answers")).findings).toEqual([]);
  expect(await statusAfter(50, "No broker answers")).toMatchObject({
    health: "critical",
    findings: [{ code: "source-failing", evidence: { reason: "No broker answers" } }],
  });
  expect((await statusAfter(10, undefined)).findings).toEqual([]);
});
