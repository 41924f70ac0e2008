import { expect, onTestFinished, test, vi } from "vitest";
import { fitInReport } from "../../../cli/flink/fit.ts";
import { createFollower } from "../../../cli/flink/follow.ts";
import { groupForJob, uniqueStageNames } from "../../../cli/flink/names.ts";
import { connectToFlink } from "../../../cli/flink/rest.ts";
import { createClient } from "../../../client/api.ts";
import { stagesSchema } from "../../../shared/contract/stages.ts";
import { name } from "../../../shared/contract/values.ts";
import { startService } from "../../support/service.ts";
import { flinkJob, startFlink } from "./rest-stand-in.ts";

const INTERVAL_MS = 15_000;

/** `run` reports for that many rounds of the service's clock, and calls `before` ahead of each. */
async function follow(jobs, options = {}) {
  const [cluster, service] = await Promise.all([startFlink(jobs), startService()]);
  const logs = [];
  const follower = createFollower(connectToFlink(cluster.url), createClient({ url: service.url, timeoutMs: 30_000 }), {
    stream: "flink",
    intervalMs: INTERVAL_MS,
    collectingMs: 0,
    threadDumps: true,
    log: (entry) => logs.push(entry),
    ...options,
  });
  async function run(rounds, before = () => {}) {
    for (let round = 0; round < rounds; round++) {
      before();
      service.clock.advance(INTERVAL_MS);
      await follower.round();
    }
  }
  const groups = async () => (await service.ok("GET", "/v1/groups")).groups.map(({ group }) => group);
  return { cluster, logs, run, groups, get: (route, group = "ledger") => service.group(group, "flink").get(route) };
}

const readMore = (job, records) => {
  job.vertices[0].metrics["Source__orders.numRecordsOut"] += records;
};

test("a job that is deployed again beside its old self stays one healthy group", async () => {
  const [blue, green] = [flinkJob("b", "ledger"), flinkJob("g", "ledger", { "start-time": 2 })];
  const { cluster, run, get, groups } = await follow([blue]);
  const read = () => [blue, green].map((job) => readMore(job, 1500));
  await run(5, read);
  cluster.jobs = [green, blue];
  await run(4, read);
  blue.state = "FINISHED";
  await run(24, read);

  expect(await groups()).toEqual(["ledger"]);
  expect((await get("status")).workers.filter(({ continuous }) => !continuous)).toEqual([]);
  expect(await get("status")).toMatchObject({ health: "ok", findings: [], figures: { readRate: 100, capacity: null } });
});

test("a job that stays down is critical, and so is one that has gone", async () => {
  const [down, gone] = [flinkJob("d", "ledger"), flinkJob("g", "audit")];
  const { run, get } = await follow([down, gone]);
  await run(2, () => readMore(down, 100));
  [down.state, gone.state] = ["RESTARTING", "CANCELED"];
  await run(24);
  expect(await get("status")).toMatchObject({ health: "critical", cause: "batches-failing" });
  expect(await get("status", "audit")).toMatchObject({ health: "critical", cause: "silent" });
});

test("counters that start again after a restart give no negative or huge count", async () => {
  const job = flinkJob("j", "ledger");
  job.vertices[0].metrics["Source__orders.numRecordsOutPerSecond"] = 10;
  const { run, get } = await follow([job]);
  for (const rise of [9_000_000, 200, -9_000_100, 300]) await run(1, () => readMore(job, rise));
  expect((await get("history")).batches.map(({ records }) => records).reverse()).toEqual([150, 200, 150, 300]);
});

test("an outage of Flink is logged once, and ends no job", async () => {
  const { cluster, run, logs } = await follow([flinkJob("j", "ledger")]);
  await run(1);
  cluster.isDown = true;
  await run(3);
  cluster.isDown = false;
  await run(1);
  expect(logs.map(({ message }) => message)).toEqual([
    "Following job j.",
    expect.stringContaining("503"),
    "Working again.",
  ]);
});

test("batch jobs, and jobs that were not asked for, are not followed", async () => {
  const jobs = [flinkJob("1", "ledger"), flinkJob("2", "nightly", { type: "BATCH" }), flinkJob("3", "collect")];
  const { run, groups } = await follow(jobs, { jobs: ["ledger", "nightly"] });
  await run(1);
  expect(await groups()).toEqual(["ledger"]);
});

test("a wide job with a legacy Kinesis source is read whole", async () => {
  const source = {
    busyTimeMsPerSecond: Number.NaN,
    backPressuredTimeMsPerSecond: 900,
    "Source__in.KinesisConsumer.stream.orders.shardId.shardId-000000000001.millisBehindLatest": 90_000,
  };
  const vertices = [
    { name: "Source: in", parallelism: 2, metrics: source },
    { name: "rank -> out", parallelism: 300, metrics: { busyTimeMsPerSecond: 990, numRecordsInPerSecond: 10 } },
  ];
  const { run, get } = await follow([flinkJob("j", "ledger", { vertices })]);
  await run(1);
  expect(await get("status")).toMatchObject({
    figures: { lagMs: 90_000 },
    stages: [{ busy: null }, { bottleneck: true, parallelism: 300, recordsInRate: 3000 }],
  });
});

test.each([
  ["has finished is no lag", 0, 0],
  ["a source that is held back has not polled still counts", 900, 7_200_000],
])("the lag of a Kinesis shard that %s", async (_, backPressuredTimeMsPerSecond, lagMs) => {
  const metrics = {
    backPressuredTimeMsPerSecond,
    "Source__in.shardId-000000000000.millisBehindLatest": 7_200_000,
    "Source__in.shardId-000000000001.millisBehindLatest": 0,
  };
  const { run, get } = await follow([
    flinkJob("j", "ledger", { vertices: [{ name: "Source: in", parallelism: 1, metrics }] }),
  ]);
  await run(3);
  expect((await get("status")).figures.lagMs).toBe(lagMs);
});

test.each([
  [0, 10],
  [3000, 1],
])("a TaskManager whose thread dump takes %i ms is asked for %i in two minutes", async (dumpMs, count) => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const vertices = [{ name: "Source: in", parallelism: 1, metrics: { busyTimeMsPerSecond: 990 } }];
  const { cluster, run } = await follow([flinkJob("j", "ledger", { vertices })]);
  cluster.onDump = vi.fn(() => vi.advanceTimersByTime(dumpMs));
  await run(2, () => vi.advanceTimersByTime(61_000));
  expect(cluster.onDump).toHaveBeenCalledTimes(count);
});

test("a password in the address is sent as a header, and never printed", async () => {
  const cluster = await startFlink([]);
  const flink = connectToFlink(cluster.url.replace("//", "//ops:p%40ss@"));
  await flink.jobs();
  expect(cluster.authorization).toBe(`Basic ${btoa("ops:p@ss")}`);
  expect(flink.url).not.toContain("ops");
});

test("an address that is not Flink's is said to be so", async () => {
  const { url } = await startService();
  await expect(connectToFlink(url).jobs()).rejects.toThrow("no answer of Flink's REST API");
  expect(() => connectToFlink("localhost:8081")).toThrow("--rest must be an HTTP address");
});

test("any job's name makes a valid group, and names in other scripts stay apart", () => {
  const groups = ["Orders to ledger (v2)", "订单", "退款", "..", "", "x".repeat(900)].map(groupForJob);
  expect(groups[0]).toBe("Orders-to-ledger-v2");
  expect(new Set(groups.map((group) => name.parse(group))).size).toBe(6);
});

test("a job too large for one report keeps its bottleneck whole", () => {
  const names = uniqueStageNames(Array(700).fill(`Calc(select=[${"😀, ".repeat(200)}])\n`));
  const stages = names.map((name, index) => ({
    name,
    inputs: names.slice(Math.max(0, index - 1), index),
    subtasks: Array(50).fill({ busyTimeMsPerSecond: index === 650 ? 990 : 10 }),
  }));
  const fitted = stagesSchema.parse(fitInReport(stages));
  expect(fitted).toHaveLength(500);
  expect(fitted.find(({ name }) => name === names[650]).subtasks).toHaveLength(50);
  expect(fitted.flatMap(({ subtasks = [] }) => subtasks).length).toBeLessThanOrEqual(4096);
});
