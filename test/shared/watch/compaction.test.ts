// The watcher compacts departed workers away, and no write that lands late can undo a newer one.
import { describe, expect, test } from "vitest";
import { readGroup } from "../../../shared/store/groups.ts";
import { groupPartition } from "../../../shared/store/layout.ts";
import { readGroupSpeed } from "../../../shared/store/memories.ts";
import { partitionQuery } from "../../../shared/store/table.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../shared/time.ts";
import { FAULTS, HEALTHY } from "../../bench/findings/faults.ts";
import { runWith } from "../../bench/findings/world.ts";
import { isWrite, once } from "../../support/dynamodb-proxy.ts";
import { testCluster } from "../../support/service.ts";
import { range, shards, startScene } from "../health/scene.ts";
import { findingCodes } from "../health/script.ts";
import { batch, createWatcher, pass } from "./fleet.ts";

const REF = { stream: "orders", group: "billing" };
const LAMBDA_BYTES = 6 * 2 ** 20;
const CURRENT = { records: 10, lagRecords: 0 };

const storedKeys = async ({ table }) =>
  (await table.queryAll(partitionQuery(groupPartition(REF)))).map(({ sk }) => sk.S);
/** As Lambda sends it: JSON within JSON. */
const answerBytes = (body) => Buffer.byteLength(JSON.stringify(JSON.stringify(body)));

test("a status reads only the live workers, however many names there have been", async () => {
  const { play, service } = await startScene({ isWatched: true, intervalMs: MINUTE_MS });
  const statuses = await play(45, (seconds) => ({
    worker: `pod-${seconds}`,
    shards: shards(range(100), () => CURRENT),
  }));
  expect(statuses.at(-1)).toMatchObject({ health: "ok", workerCount: 1, shardCount: 100 });
  expect(statuses.at(-1).series.map(({ readRate }) => readRate)).toEqual(Array(30).fill(16.7));
  const ofWorkers = (await storedKeys(service)).filter((key) => key.includes("#"));
  expect(new Set(ofWorkers.map((key) => key.split("#").at(-1)))).toEqual(new Set(["pod-2700"]));
});

test.each([
  ["slow-sink", FAULTS["slow-sink"]],
  ["shard-unread", FAULTS["shard-unread"]],
  ["shard-stuck", FAULTS["shard-stuck"]],
  ["crash-loop", FAULTS["crash-loop"]],
  ["nothing", HEALTHY.bursty],
])("compacting changes neither the health nor the figures of an untidy group with %s wrong", async (_, draw) => {
  const slowDraw = (group, random) =>
    draw(Object.assign(group, { intervalMs: Math.max(group.intervalMs, 10_000) }), random);
  const runs = [await runWith(slowDraw, 11), await runWith(slowDraw, 11, { isWatched: false })];
  const [compacted, uncompacted] = runs.map(({ verdicts }) => verdicts);
  const gist = ({ health, figures }) => [health, figures.lagRecords, figures.readRate];
  expect(compacted.map(gist)).toEqual(uncompacted.map(gist));
  // A worker whose wrong clock was never found out may be put in another lineage, which can change the cause for a minute.
  expect(compacted.filter(({ cause }, index) => cause !== uncompacted[index].cause).length).toBeLessThan(4);
  const countWorkers = async ({ service }) => (await storedKeys(service)).filter((key) => /^worker#/.test(key)).length;
  expect(await countWorkers(runs[0])).toBeLessThan(await countWorkers(runs[1]));
});

describe("a compacted worker", () => {
  async function foldWorkerB() {
    const scene = await startScene({ isWatched: true });
    await scene.play(7, () => ({ worker: "b", shards: { 0: CURRENT } }));
    await scene.play(3, () => [
      { worker: "a", shards: { 0: CURRENT } },
      { worker: "c", shards: { 1: CURRENT } },
    ]);
    expect(await storedKeys(scene.service)).not.toContain("worker#b");
    const history = async (query = "") =>
      (await scene.group.get(`history?${query}`)).batches.map(({ worker }) => worker);
    return { ...scene, history };
  }

  test("keeps its history for four days, in its place among the others", async () => {
    const { history, clock, group } = await foldWorkerB();
    expect((await history()).join("")).toBe("a".repeat(9) + "b".repeat(21) + "c".repeat(9));
    const { next } = await group.get("history?limit=12");
    expect(await history(`after=${next}`)).toHaveLength(27);
    clock.advance(3.9 * DAY_MS);
    expect(await history("worker=b")).toHaveLength(21);
    clock.advance(0.2 * DAY_MS);
    expect(await history("worker=b")).toEqual([]);
  });

  test("can come back, with its interval, shards and history", async () => {
    const { ok, group, history } = await foldWorkerB();
    const limits = await ok("POST", `${group.path}/reports`, { worker: "b", records: 10, processingMs: 5 });
    expect(limits).toMatchObject({ counted: true, batchIntervalMs: 20_000, shards: { 0: {} } });
    expect(await history("worker=b")).toHaveLength(22);
  });

  test("does not come back with a group that is deleted and made anew", async () => {
    const { ok, group, history, report, status } = await foldWorkerB();
    await ok("DELETE", group.path);
    await report({ worker: "a", shards: { 5: CURRENT } });
    expect([await history(), (await status()).shardCount]).toEqual([["a"], 1]);
  });

  test("leaves its speed for the next worker, even when none is left", async () => {
    const { clock, watcher, service } = await foldWorkerB();
    const speed = async () => readGroupSpeed(service.table, REF, await readGroup(service.table, REF), clock.now());
    const before = await speed();
    clock.advance(2 * HOUR_MS);
    await watcher.run();
    expect((await storedKeys(service)).filter((key) => key.includes("#"))).toEqual([]);
    expect(before.rate).toBeGreaterThan(0);
    expect(await speed()).toEqual(before);
  });
});

describe("writes that land late", () => {
  const reading = (worker, ids) => batch({ worker, shards: shards(ids, () => ({ lagMs: 0 })) });
  const touches = (prefix) => (call) => isWrite(call) && JSON.stringify(call.input).includes(`"${prefix}`);

  test.each([
    ["releases#", 3],
    ["trend#", 3],
    ["snapshot#", 40],
  ])("to a worker's %s item leave its newer state", async (prefix, count) => {
    const { group, clock, proxy } = await testCluster({ size: 1 });
    const readFrom = (first) => () => group().report(reading("a", range(count - first, first)));
    await pass(clock, 1, readFrom(0));
    proxy.fault = once("late", touches(prefix));
    await pass(clock, 3, readFrom(1));
    await pass(clock, 5, readFrom(2));
    const before = await group().get("status");
    expect((await proxy.deliverLate()).length).toBe(1);
    expect(await group().get("status")).toEqual(before);
    expect(before.findings[0].evidence.unreadShards).toBe(2);
  });

  test.each(["~memory", "worker#b", "departed#"])(
    "from the watcher, to %s, leave a worker that came back",
    async (key) => {
      const { group, clock, proxy, instances } = await testCluster({ size: 1 });
      const { run } = createWatcher(instances[0].service);
      await pass(clock, 2, () => group().report(reading("b", [0])));
      await pass(clock, 2, () => group().report(reading("a", [0])));
      proxy.fault = once("late", touches(key));
      await run();
      await pass(clock, 3, () => group().report(reading("b", [0, 1])), run);
      await pass(clock, 4, () => group().report(reading("c", [0])), run);
      const read = async () => [await group().get("status"), await group().get("history")];
      const before = await read();
      expect((await proxy.deliverLate()).length).toBe(1);
      expect(await read()).toEqual(before);
      expect(findingCodes(before[0])).toEqual(["shard-unread"]);
    },
  );

  test("a run that stores the memory but cannot delete counts nothing twice, and the next finishes", async () => {
    const { group, clock, proxy, instances } = await testCluster({ size: 1 });
    const [{ service }] = instances;
    const { run } = createWatcher(service);
    await pass(clock, 3, () => group().report(reading("b", [0])));
    await pass(clock, 2, () => group().report(reading("a", [0])));
    const before = await group().get("status");
    proxy.fault = ({ operation }) => (operation === "DeleteItem" ? "throttle" : undefined);
    expect((await run()).WatcherErrors).toBe(1);
    expect(await group().get("status")).toEqual(before);
    proxy.fault = () => undefined;
    await Promise.all([run(), run()]);
    expect(await storedKeys(service)).not.toContain("worker#b");
    expect(await group().get("status")).toEqual(before);
  });
});

describe("an answer fits in Lambda's 6 MB", () => {
  const longName = (id) => String(id).padEnd(250, '"');

  test("for 300 workers with 100 stages and long names", async () => {
    const { report, status } = await startScene();
    const stages = range(100).map((id) => ({ name: longName(id), busyTimeMsPerSecond: 100 }));
    const reports = range(300).map((id) => ({
      worker: longName(id),
      stages,
      shards: shards(range(4, 4 * id).map(longName), () => CURRENT),
    }));
    for (const each of reports) await report(each);
    const found = await status();
    expect(answerBytes(found)).toBeLessThan(LAMBDA_BYTES);
    expect(found).toMatchObject({ workerCount: 300, shardCount: 1200 });
    expect(found.stages.length).toBeGreaterThan(100);
  });

  test("for a page of history", async () => {
    const { report, group, clock } = await startScene({ policy: { retainedBatches: 10_000 } });
    for (const _ of range(10)) {
      const earlier = range(999).map(() => ({ records: 5, processingMs: 5, completedAt: clock.advance(10) }));
      await report({ worker: longName("w"), records: 5, earlier, completedAt: clock.advance(10) });
    }
    const page = await group.get("history?limit=10000");
    expect(answerBytes(page)).toBeLessThan(LAMBDA_BYTES);
    expect(page.next).toBeDefined();
  });
});
