// Progress, lag and retention are judged for each shard, and each shard counts once.
import { describe, expect, test } from "vitest";
import { deleteExpired } from "../../../shared/store/expiry.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../shared/time.ts";
import { START } from "../../support/caller.ts";
import { allCodes, allHealths, bothWays, range, shards, startScene } from "./scene.ts";
import { findingCodes, findingOf } from "./script.ts";

const CURRENT = { records: 1000, lagRecords: 0 };
const reading = (worker, ids, figures = CURRENT) => ({ worker, shards: shards(ids, () => figures) });

describe("a shard that yields nothing among busy ones", () => {
  const policy = { initialRate: 1e5, alarms: { retentionMs: HOUR_MS } };
  const byCount = (seconds) => ({ records: 0, lagRecords: 10 * seconds });
  const byAge = (seconds) => ({ records: 0, lagMs: 1000 * seconds });
  const withStuck = (count, stuck, others) => shards(range(count), (id) => (id === 3 ? stuck : others));

  test.each([
    ["a count, of 8 shards", 8, byCount, CURRENT, () => "w"],
    ["a count, of more shards than fit in the worker's item", 200, byCount, CURRENT, () => "w"],
    ["a count, with no counts by shard", 8, (seconds) => ({ lagRecords: 10 * seconds }), { lagRecords: 0 }, () => "w"],
    ["an age", 8, byAge, { records: 1000, lagMs: 0 }, () => "w"],
    ["an age, with no counts by shard", 8, (seconds) => ({ lagMs: 1000 * seconds }), { lagMs: 0 }, () => "w"],
    ["a count, under a new name every 5 minutes", 8, byCount, CURRENT, (seconds) => `w${Math.floor(seconds / 300)}`],
  ])("is stuck and not hot, and puts retention at risk, by %s", async (_, count, stuck, others, name) => {
    const { play } = await startScene({ isWatched: true, intervalMs: MINUTE_MS, policy });
    const statuses = await play(40, (seconds) => ({
      worker: name(seconds),
      records: 1000 * (count - 1),
      shards: withStuck(count, stuck(seconds), others),
    }));
    const last = statuses.at(-1);
    expect(statuses.slice(7).map(({ cause }) => cause)).toEqual(Array(33).fill("shard-stuck"));
    expect(findingOf(last, "shard-stuck")).toMatchObject({ severity: "critical", evidence: { shard: "3" } });
    expect(findingOf(last, "shard-stuck").since).toBeLessThanOrEqual(START + 3 * MINUTE_MS);
    expect(findingOf(last, "retention-risk").evidence.shard).toBe("3");
    expect(findingCodes(last)).not.toContain("skew");
    expect(last.figures.lagMs).toBeGreaterThanOrEqual(38 * MINUTE_MS);
    expect(last.shards[0]).toMatchObject({ shard: "3", state: "stuck", hot: false });
  });

  test.each([
    ["the rest are quiet", (seconds) => ({ shards: withStuck(4, byCount(seconds), { records: 0, lagRecords: 0 }) })],
    ["it is its worker's only one", (seconds) => [reading("a", [0]), reading("b", [3], byCount(seconds))]],
    [
      "heartbeats come between the batches",
      (seconds) => ({ shards: withStuck(4, byCount(seconds), { records: seconds % 40 ? 1000 : 0, lagRecords: 0 }) }),
    ],
  ])("is named also if %s", async (_, script) => {
    const { play } = await startScene({ policy });
    const last = (await play(5, script)).at(-1);
    expect(findingOf(last, "shard-stuck").evidence.shard).toBe("3");
    expect(findingCodes(last)).not.toContain("skew");
  });

  test("is found in a few reports that are dated back", async () => {
    const { report, status } = await startScene({ intervalMs: 5000, policy });
    for (const step of range(13)) {
      const completedAt = START - (12 - step) * 10 * MINUTE_MS;
      await report({ completedAt, shards: withStuck(8, byCount(600 * step), CURRENT) });
    }
    expect(findingCodes(await status())).toEqual(expect.arrayContaining(["shard-stuck", "retention-risk"]));
  });

  test.each([
    ["its lag holds steady", {}, () => 5000, 4000],
    ["its worker's batches are full", {}, (seconds) => 100 * seconds, 19_000],
    ["shards are capped", { maxRatePerShard: 2000 }, (seconds) => 100 * seconds, 4000],
    ["limits are only advice", { mode: "observe" }, (seconds) => 100 * seconds, 4000],
  ])("is not supposed from its lag alone if %s", async (_, settings, lag, processingMs) => {
    const { play } = await startScene({ policy: { ...policy, ...settings } });
    const lagOnly = (seconds) => withStuck(8, { lagRecords: lag(seconds) }, { lagRecords: 0 });
    const statuses = await play(6, (seconds) => ({ records: 7000, processingMs, shards: lagOnly(seconds) }));
    expect(allCodes(statuses)).not.toContain("shard-stuck");
  });

  test("is no longer stuck once it moves", async () => {
    const { play } = await startScene({ policy });
    await play(5, (seconds) => ({ shards: withStuck(8, byCount(seconds), CURRENT) }));
    expect((await play(1, () => reading("w", range(8))))[0]).toMatchObject({ health: "ok", findings: [] });
  });

  test("is not stuck while a cap leaves it no share", async () => {
    const { play } = await startScene({ policy: { maxRecordsPerBatch: 2 } });
    const capped = (seconds) => ({
      shards: shards(range(8), (id) => ({ ...byCount(seconds), records: Number(id < 2) })),
    });
    expect(allCodes(await play(8, capped))).not.toContain("shard-stuck");
  });

  test("is named with its position at once if its worker says that it fails, and pages a minute later", async () => {
    const { report, status, play } = await startScene({ policy });
    const failing = { position: "4962", attempts: 3 };
    const poisoned = () => ({ shards: withStuck(4, { records: 0, failing }, CURRENT) });
    await report(poisoned());
    expect(await status()).toMatchObject({
      findings: [{ severity: "info", evidence: { shard: "3", position: "4962" } }],
      shards: expect.arrayContaining([expect.objectContaining({ shard: "3", failing })]),
    });
    const [later] = await play(1, poisoned);
    expect(later).toMatchObject({ health: "critical", cause: "shard-stuck" });
    expect(later.findings[0].summary).toContain('the record at position "4962" has failed 3 times');
  });
});

test("a shard that is read at a tenth of its arrivals is behind, though its worker's total lag is seconds", async () => {
  const { play } = await startScene({ policy: { initialRate: 1e5 } });
  const slow = (seconds) => ({ records: 20, lagRecords: 9 * seconds });
  const last = (await play(10, (seconds) => ({ shards: shards(range(8), (id) => (id ? CURRENT : slow(seconds))) }))).at(
    -1,
  );
  expect(findingCodes(last)).toContain("lag-high");
  expect(findingCodes(last)).not.toContain("shard-stuck");
  expect(last.figures.lagMs / MINUTE_MS).toBeCloseTo(9, -0.3);
});

bothWays("%s", (_, isWatched) => {
  test("a shard that nobody takes over keeps its alarm for days, and its records keep ageing", async () => {
    const { play, clock, service } = await startScene({ isWatched, policy: { alarms: { retentionMs: 7 * DAY_MS } } });
    await play(2, () => [reading("a", [0]), reading("b", [1])]);
    for (let day = 1; day <= 5; day++) {
      clock.advance(DAY_MS);
      if (isWatched) await deleteExpired(service.table, clock.now());
      const [status] = await play(1, () => reading("a", [0]));
      expect(findingCodes(status)).toEqual(day < 4 ? ["shard-unread"] : ["shard-unread", "retention-risk"]);
      expect(status.figures).toMatchObject({ lagRecords: null, lagMs: null, catchUpMs: null });
      expect(status.findings[0]).toMatchObject({ since: START + 2 * MINUTE_MS, evidence: { shard: "1", worker: "b" } });
    }
    expect(findingCodes((await play(1, () => reading("a", [0, 1])))[0])).toEqual([]);
  });

  test.each([
    ["a new worker takes a dead one's place", { c: [0, 1], b: [2, 3] }],
    ["two workers become one", { b: [0, 1, 2, 3] }],
    ["three new workers share out the shards", { x: [0], y: [1, 2], z: [3] }],
  ])("lag and rates count each shard once when %s", async (_, after) => {
    const { play, clock, report, status } = await startScene({ isWatched, policy: { initialRate: 1e5 } });
    // Nothing arrives, and each shard is read at 50 a second.
    const lag = (seconds) => 100_000 - 50 * seconds;
    const draining = (workers) => (seconds) =>
      Object.entries(workers).map(([name, ids]) => reading(name, ids, { records: 1000, lagRecords: lag(seconds) }));
    await play(5, draining({ a: [0, 1], b: [2, 3] }));
    clock.advance(20_000);
    for (const each of draining(after)(320)) await report(each);
    expect((await status()).figures.lagRecords).toBe(4 * lag(320));

    const statuses = await play(5, draining(after));
    for (const { figures, judgedAt } of statuses) {
      expect(figures.lagRecords).toBe(4 * lag((judgedAt - START) / 1000));
      expect(figures.arrivalRate ?? 0).toBeLessThan(5);
      expect(figures.readRate).toBeLessThan(220);
    }
    const { series, figures } = statuses.at(-1);
    expect(figures).toMatchObject({ readRate: 200, arrivalRate: 0, lagTrend: "falling" });
    for (const { at, lagRecords } of series) expect(lagRecords / lag((at - START) / 1000)).toBeCloseTo(4, 0);
    expect(allCodes(statuses)).not.toContain("lag-growing");
  });

  test("a dead worker's lag stays in the figures", async () => {
    const { play, clock } = await startScene({ isWatched });
    const others = () => [reading("a", [0]), reading("b", [1])];
    await play(5, () => [...others(), reading("c", [2], { records: 1000, lagRecords: 250_000 })]);
    const statuses = await play(5, others);
    clock.advance(2 * HOUR_MS);
    statuses.push(...(await play(2, others)));
    for (const { figures } of statuses) {
      expect(figures).toMatchObject({ lagRecords: 250_000, catchUpMs: null });
      expect(figures.lagMs).toBeGreaterThan(HOUR_MS);
    }
    expect(statuses.at(-1).shards[0]).toMatchObject({ shard: "2", state: "unread", lagRecords: 250_000 });
  });

  test("so does a shard that a live worker has dropped", async () => {
    const { play, clock, service } = await startScene({ isWatched });
    await play(1, (seconds) => reading("a", seconds < 40 ? [0, 1] : [0]));
    for (const _ of range(3)) {
      clock.advance(2 * DAY_MS);
      await deleteExpired(service.table, clock.now());
      expect((await play(1, () => reading("a", [0])))[0].cause).toBe("shard-unread");
    }
  });

  test("a shard that once straggled, and has been read well since, starts afresh under its next reader", async () => {
    const { play } = await startScene({ isWatched, policy: { initialRate: 1e5 } });
    const unmoved = { records: 0, lagRecords: 500 };
    await play(1, () => ({ worker: "a", shards: { 0: CURRENT, 1: unmoved } }));
    await play(10, () => [reading("a", [0]), reading("b", [1, 2])]);
    const successor = () => [reading("a", [0]), { worker: "c", shards: { 1: unmoved, 2: CURRENT } }];
    expect(allHealths(await play(2, successor))).toEqual(["ok"]);
  });

  test.each(["a", "passer-by"])("shards that %s reports as finished once stay cleared", async (worker) => {
    const { play, report, leave, clock } = await startScene({ isWatched });
    await play(1, () => reading("a", ["kept", "gone"]));
    const goOn = () => reading("a", ["kept"]);
    expect((await play(3, goOn)).at(-1).cause).toBe("shard-unread");
    const kept = worker === "a" ? { kept: CURRENT } : {};
    await report({ worker, records: 0, shards: { ...kept, gone: { state: "finished" } } });
    if (worker !== "a") await leave(worker);
    const statuses = await play(5, goOn);
    clock.advance(2 * HOUR_MS);
    expect(allCodes([...statuses, ...(await play(3, goOn))])).toEqual([]);
  });
});

describe("one reading that cannot be true", () => {
  const policy = { alarms: { retentionMs: DAY_MS } };
  const aged = (lagMs, records = 100) => ({
    shards: { ...shards([0, 2], () => ({ records: 100, lagMs: 0 })), 1: { records, lagMs } },
  });

  test("an age that jumps to 23 hours raises nothing until a second reading bears it out", async () => {
    const { play, report, status, clock } = await startScene({ intervalMs: 10_000, policy });
    await play(2, () => aged(0));
    for (const atMinuteStart of [false, true]) {
      clock.advance(atMinuteStart ? 50_000 : 10_000);
      await report(aged(23 * HOUR_MS));
      expect(await status()).toMatchObject({ health: "ok", findings: [], figures: { lagMs: 0 } });
      await report(aged(0));
    }
    await report(aged(23 * HOUR_MS));
    await report(aged(23 * HOUR_MS));
    expect(findingCodes(await status())).toContain("retention-risk");
  });

  test("nor does it as the first reading of a worker's successor", async () => {
    const { play, report, status, clock } = await startScene({ policy });
    await play(2, () => aged(0));
    clock.advance(MINUTE_MS);
    await report({ ...aged(23 * HOUR_MS), worker: "next" });
    expect(findingCodes(await status())).not.toContain("retention-risk");
  });

  test("but the next successor bears it out, though no worker lives to report twice", async () => {
    const { play } = await startScene({ policy, isWatched: true });
    await play(2, () => aged(0));
    const statuses = await play(4, (seconds) => ({ ...aged(HOUR_MS + 1000 * seconds), worker: `pod-${seconds}` }));
    expect(statuses.at(-1).figures.lagMs).toBeGreaterThan(HOUR_MS);
  });

  test("an age that falls while its shard yields nothing is quiet time, and no lag", async () => {
    const { play } = await startScene({ policy });
    expect(allCodes(await play(6, (seconds) => aged(20 * HOUR_MS - 100_000 * seconds, 0)))).toEqual([]);
  });

  test.each([
    ["no lag", { records: 1000, lagRecords: 0 }],
    ["a thousand times the records", { records: 1e6, lagRecords: 30_000 }],
  ])("a report of %s does not end an alarm", async (_, glitch) => {
    const { play } = await startScene({ intervalMs: 10_000 });
    const behind = (seconds) => reading("w", [0], seconds === 310 ? glitch : { records: 1000, lagRecords: 30_000 });
    const statuses = (await play(9, behind)).slice(4);
    expect(allHealths(statuses)).toEqual(["critical"]);
    expect(allCodes(statuses)).toEqual(["lag-high"]);
    expect(statuses.map(({ figures }) => figures.readRate)).toEqual(Array(5).fill(100));
  });
});

test("a burst after a trickle is as old as the burst, and clears without an alarm", async () => {
  const { play, report, status, clock } = await startScene({ intervalMs: 10_000, policy: { initialRate: 4000 } });
  await play(5, () => reading("w", [0], { records: 200, lagRecords: 0 }));
  for (let left = 500_000; left >= 0; left -= 38_460) {
    clock.advance(10_000);
    await report({ ...reading("w", [0], { records: left === 500_000 ? 200 : 38_460, lagRecords: left }) });
    const { figures, health } = await status();
    expect(figures.lagMs).toBeLessThanOrEqual(3 * MINUTE_MS);
    expect(health).toBe("ok");
    if (left > 400_000) expect(figures.catchUpMs).not.toBe(0);
  }
});
