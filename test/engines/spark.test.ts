import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { sum } from "../../shared/numbers.ts";
import { fixedRate, startWorld } from "../client/world.ts";
import { buildJars, startDriver, startFlood } from "./spark/driver.ts";

let jars;
let driver;
beforeAll(async () => {
  jars = await buildJars();
  driver = startDriver(jars);
});
afterAll(async () => {
  await driver?.close();
  jars?.remove();
});

const until = (condition) => vi.waitUntil(condition, { timeout: 90_000, interval: 400 });

/** The service in real time, with a group of the test's own. */
async function startGroup(name, policy) {
  const { url, door, group } = await startWorld({}, { now: Date.now });
  await group(name).setPolicy(policy);
  return { name, url, door, ...group(name) };
}

describe("Structured Streaming", () => {
  const EACH_SECOND = { processingTime: "1 second" };

  async function startQuery({ name, url }, { options = {}, trigger = EACH_SECOND, ...rest } = {}) {
    const own = { "headgate.format": "LogSource", "headgate.group": `orders/${name}`, "headgate.url": url };
    const checkpoint = join(jars.folder, name);
    const query = { name, format: "headgate", options: { ...own, backlogs: "1000000", ...options }, trigger };
    await driver.call("start_query", { ...query, checkpoint, ...rest });
    const inspect = () => driver.call("inspect_query", { name });
    const batches = async () => (await inspect()).progress.filter(({ numInputRows }) => numInputRows > 0);
    const sizes = async () => (await batches()).map(({ numInputRows }) => numInputRows);
    const stop = () => driver.call("stop_query", { name });
    onTestFinished(stop);
    return {
      batches,
      sizes,
      stop,
      untilBatchOf: (size) => until(async () => (await sizes()).at(-1) === size),
      /** Resolves with the query's error, or null. */
      ended: async () => (await until(() => inspect().then((state) => !state.isActive && state))).error,
    };
  }

  test("a running query follows its limits, falls back in an outage, and leaves when it stops", async () => {
    const group = await startGroup("follows", fixedRate(100));
    const query = await startQuery(group);
    await query.untilBatchOf(100);
    await group.setPolicy(fixedRate(5000));
    await query.untilBatchOf(5000);
    group.door.status = 503;
    await query.untilBatchOf(2500);
    group.door.status = undefined;
    await group.setPolicy(fixedRate(300));
    await query.untilBatchOf(300);
    await query.stop();

    expect(await query.ended()).toBeNull();
    const [last] = (await query.batches()).at(-1).sources;
    expect(last.metrics).toMatchObject({ headgateMaxRows: "300", lastLimit: "MaxRows: 300" });
    const { batches } = await group.get("history");
    expect(batches[0]).toMatchObject({
      records: 300,
      batchIntervalMs: 1000,
      lagRecords: 1e6 - last.endOffset.orders[0],
    });
    expect(group.door.left).toEqual([last.metrics.headgateWorker]);
  });

  test("the user's own minimum and maximum still hold, and the trigger gives the interval", async () => {
    const group = await startGroup("bounds", fixedRate(100));
    const options = { minOffsetsPerTrigger: 60, maxOffsetsPerTrigger: 70 };
    const query = await startQuery(group, { options, trigger: { processingTime: "500 milliseconds" } });
    await query.untilBatchOf(50);
    await group.setPolicy(fixedRate(5000));
    await query.untilBatchOf(70);
    await query.stop();

    const fewWaiting = await startQuery(await startGroup("few", fixedRate(100)), {
      options: { ...options, backlogs: "0", rowsPerSecond: 15 },
    });
    expect(await until(async () => (await fewWaiting.sizes())[0])).toBeGreaterThanOrEqual(60);
  });

  test("a checkpoint written without the wrapper resumes with it, and AvailableNow waits through a pause", async () => {
    const group = await startGroup("resumes", fixedRate(400, { paused: true }));
    const trigger = { availableNow: true };
    expect(
      await (await startQuery(group, { format: "LogSource", options: { backlogs: "700" }, trigger })).ended(),
    ).toBeNull();

    const options = { backlogs: "1200", "headgate.batchIntervalMs": 500 };
    const query = await startQuery(group, { options, trigger });
    await until(() => group.door.reports.length > 3);
    expect(await query.sizes()).toEqual([]);
    await group.setPolicy(fixedRate(400));
    expect(await query.ended()).toBeNull();
    expect(await query.sizes()).toEqual([200, 200, 100]);
    expect(sum((await group.get("history")).batches.map(({ records }) => records))).toBe(500);
  });

  test.each([1000, 5000])("AvailableNow reads every row, although minOffsetsPerTrigger is %i", async (minimum) => {
    const group = await startGroup(`minimum-${minimum}`, fixedRate(4000));
    const options = { backlogs: "3000", minOffsetsPerTrigger: minimum, "headgate.batchIntervalMs": 200 };
    const query = await startQuery(group, { options, trigger: { availableNow: true } });
    expect([await query.ended(), sum(await query.sizes())]).toEqual([null, 3000]);
  });

  test("a paused query reads nothing and still shows its lag, and in observe mode it reads freely", async () => {
    const group = await startGroup("paused", fixedRate(100, { paused: true }));
    const query = await startQuery(group, { options: { backlogs: "900,100" } });
    await until(async () => (await group.get("status")).figures.lagRecords === 1000);
    expect(await query.sizes()).toEqual([]);
    await group.setPolicy(fixedRate(100, { mode: "observe" }));
    await query.untilBatchOf(1000);
  });

  test("with no trigger, a query reads once an interval, and stops cleanly while it waits", async () => {
    const group = await startGroup("untimed", fixedRate(1));
    const query = await startQuery(group, { options: { "headgate.batchIntervalMs": 86_400_000 }, trigger: null });
    await query.untilBatchOf(86_400);
    await until(() => group.door.reports.some(({ numInputRows }) => numInputRows > 0));
    await query.stop();
    expect([await query.ended(), await query.sizes()]).toEqual([null, [86_400]]);
  });

  test("if Headgate is down from the start, a query reads at its start rate", async () => {
    const group = await startGroup("down", {});
    group.door.status = 0;
    const query = await startQuery(group);
    await until(async () => (await query.sizes()).length > 1);
    expect(new Set(await query.sizes())).toEqual(new Set([10]));
  });

  test.each([
    [{ options: { "headgate.format": "text" } }, "cannot throttle the format text"],
    [{ options: { "headgate.format": "rate" } }, "cannot throttle the format rate"],
    [{ options: { "headgate.format": "aws-kinesis" } }, "cannot throttle the format aws-kinesis"],
    [{ options: { ownMaximum: 50_000 } }, "read 50000 rows under a limit of 10"],
    [{ options: { "headgate.grop": "a/b" } }, "There is no option headgate.grop"],
    [{ options: { "headgate.group": "billing" } }, "must be STREAM/GROUP"],
    [{ options: { "headgate.batchIntervalMs": "5s" } }, "headgate.batchIntervalMs must be a number"],
    [{ options: { "headgate.url": "https://127.0.0.1" } }, "headgate proxy"],
    [{ trigger: { once: true } }, "runs as one batch"],
    [{ status: 403 }, "Headgate answered 403"],
  ])("the mistake in %j is named", async ({ status, ...mistake }, message) => {
    const group = await startGroup("mistaken", fixedRate(10));
    group.door.status = status;
    const error = await startQuery(group, mistake).then(({ ended }) => ended(), String);
    expect(error).toContain(message);
  });

  test("the Python listener reports every batch of a query that is only watched", async () => {
    const group = await startGroup("watched", {});
    const path = join(jars.folder, "files");
    mkdirSync(path);
    for (const count of [10, 20, 30]) writeFileSync(join(path, `${count}.txt`), "order\n".repeat(count));
    await startQuery(group, { format: "text", options: { path, maxFilesPerTrigger: 1 }, listen_url: group.url });
    const isIdleEvent = (event) => event.runId && !event.sources;
    await until(() => group.door.reports.some(isIdleEvent));
    expect((await group.get("history")).batches.map(({ records }) => records).sort()).toEqual([10, 20, 30]);
    expect(await group.get("limits")).toMatchObject({ mode: "observe" });
  });
});

describe("DStreams", () => {
  async function startJob({ name }, options) {
    await driver.call("start_dstream", { name, batch_ms: 1000, ...options });
    onTestFinished(() => driver.call("stop_dstream"));
    const sizes = async () => (await driver.call("inspect_dstream")).map(({ records }) => records);
    /** A receiver's blocks do not line up with its batches, so this takes the mean of three. */
    const untilRateNear = (rate) => until(async () => Math.abs(sum((await sizes()).slice(-3)) / 3 - rate) <= rate / 10);
    return { sizes, untilRateNear };
  }

  async function floodPort() {
    const flood = await startFlood();
    onTestFinished(flood.close);
    return flood.port;
  }

  test("a receiver follows its limits, falls back in an outage, and all but stops in a pause", async () => {
    const group = await startGroup("receiver", fixedRate(600));
    const job = await startJob(group, { port: await floodPort(), throttle_url: group.url });
    await job.untilRateNear(600);
    group.door.status = 503;
    await job.untilRateNear(300);
    group.door.status = undefined;
    await group.setPolicy(fixedRate(600, { paused: true }));
    await until(async () => (await job.sizes()).at(-1) <= 2);
  });

  test("a direct stream is never without a limit, and a busy partition gets what a drained one leaves", async () => {
    const group = await startGroup("direct", fixedRate(1000));
    const job = await startJob(group, { throttle_url: group.url });
    await until(async () => (await job.sizes()).slice(-2).filter((size) => size > 800).length === 2);
    await group.setPolicy(fixedRate(1000, { paused: true }));
    await until(async () => (await job.sizes()).at(-1) === 1);
    expect(Math.max(...(await job.sizes()))).toBeLessThanOrEqual(1000);
    expect(Object.keys(group.door.reports.at(-1).shards).sort()).toEqual(["orders-0", "orders-1"]);
  });

  test.each([
    ["spark.streaming.backpressure.enabled", "true", "Turn off"],
    ["spark.streaming.backpressure.initialRate", "0", "Set"],
  ])("the throttle refuses a job with %s at %s", async (setting, value, remedy) => {
    const { url } = await startGroup("mistaken", {});
    await expect(driver.call("attach_with_setting", { setting, value, url })).rejects.toThrow(`${remedy} ${setting}`);
  });

  test("the Python listener reports a job that is only watched", async () => {
    const group = await startGroup("watched", {});
    const job = await startJob(group, { port: await floodPort(), listen_url: group.url });
    const first = await until(async () => (await job.sizes()).find((size) => size > 0));
    await until(async () => (await group.get("history")).batches.at(-1)?.records === first);
    expect(await group.get("limits")).toMatchObject({ mode: "observe" });
  });
});
