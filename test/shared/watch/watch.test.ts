import { describe, expect, onTestFinished, test } from "vitest";
import { watch } from "../../../shared/service/watcher/run.ts";
import { newItem } from "../../../shared/store/item.ts";
import { workerKey } from "../../../shared/store/layout.ts";
import { readSummaries, SUMMARIES_PER_PAGE } from "../../../shared/store/summaries.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../shared/time.ts";
import { isWrite } from "../../support/dynamodb-proxy.ts";
import { shardId, startStrictKinesis } from "../../support/kinesis.ts";
import { START, startService, testCluster } from "../../support/service.ts";
import { findingCodes } from "../health/script.ts";
import { batch, byName, createWatcher, lagging, pass } from "./fleet.ts";

async function startWatched(options = {}) {
  const started = await startService(options);
  return { ...started, ...createWatcher(started.service) };
}

test("a run over no groups still gives every alarm its zero", async () => {
  const metrics = await (await startWatched()).run();
  expect(metrics).toMatchObject({ WatcherRuns: 1, WatcherErrors: 0, Groups: 0, LaggingGroups: 0, SilentGroups: 0 });
});

test("only the groups that the deployment names have metrics of their own", async () => {
  const groups = [{ stream: "orders", group: "billing", policy: {} }];
  const { service, group, clock } = await startService({ deployment: { groups } });
  await pass(clock, 4, () => Promise.all([group().report(lagging()), group("other").report(lagging(HOUR_MS))]));
  const run = await watch(service);
  expect(byName(run.fleet)).toMatchObject({ Groups: 2, LaggingGroups: 2, Lag: HOUR_MS, ReadRate: 10 });
  expect(run.groups.map(({ group, totals }) => [group, byName(totals)])).toEqual([
    ["billing", expect.objectContaining({ LaggingGroups: 1, SilentGroups: 0, Lag: 5 * MINUTE_MS, ReadRate: 5 })],
  ]);
});

test("it pages through every group, and stores a summary for each", async () => {
  const { instances, proxy, group, clock } = await testCluster({ size: 1 });
  const [{ service }] = instances;
  const count = SUMMARIES_PER_PAGE + 10;
  for (let index = 0; index < count; index++) await group(`g${index}`).setPolicy({});
  // A real page holds a megabyte.
  proxy.fault = ({ input }) => void (input.IndexName && Object.assign(input, { Limit: 50 }));
  expect(await createWatcher(service).run()).toMatchObject({ Groups: count, WatcherErrors: 0 });
  expect(proxy.calls.filter(({ input }) => input.IndexName)).toHaveLength(5);
  expect((await readSummaries(service.table, clock.now())).size).toBe(count);
});

test("a run writes nothing of a group that has not changed", async () => {
  const { instances, proxy, group, clock } = await testCluster({ size: 1 });
  const { run } = createWatcher(instances[0].service);
  await group().report(batch());
  clock.advance(5 * DAY_MS);
  await run();
  await run();
  proxy.calls.length = 0;
  await run();
  expect(JSON.stringify(proxy.calls.filter(isWrite))).not.toContain("group#");
});

test("one unreadable group is counted and logged, keeps its alarm, and hides no other", async () => {
  const { service, group, clock, run, logs, ok } = await startWatched();
  await group("broken").report(batch());
  await pass(clock, 3, () => group("later").report(batch()));
  await run();
  await service.table.putAll([
    newItem(workerKey({ stream: "orders", group: "broken", worker: "x" }), Buffer.from("junk")),
  ]);
  clock.advance(10 * MINUTE_MS);
  expect(await run()).toMatchObject({ Groups: 2, SilentGroups: 2, WatcherErrors: 1, WatcherRuns: 1 });
  expect(logs).toContainEqual(expect.objectContaining({ level: "error", group: "broken" }));
  expect((await ok("GET", "/v1/groups")).groups.map(({ health }) => health)).toEqual(["unknown", "critical"]);
});

test("a run that cannot list the groups fails, so that its absence is seen", async () => {
  const { instances, proxy } = await testCluster({ size: 1 });
  proxy.fault = () => "throttle";
  await expect(watch(instances[0].service)).rejects.toThrow("DynamoDB");
});

test("a dead group alarms after its workers' items have expired, until it is deleted", async () => {
  const { group, clock, run, subjects, ok } = await startWatched();
  await group().setPolicy({ alarms: { retentionMs: 14 * DAY_MS } });
  await group().report(batch());
  clock.advance(3 * MINUTE_MS);
  await run();
  clock.advance(8 * DAY_MS);
  expect(await run()).toMatchObject({ SilentGroups: 1, RetentionRiskGroups: 1 });
  expect(await group().get("status")).toMatchObject({
    workers: [{ state: "silent" }],
    lastReportAt: START,
    cause: "silent",
  });

  await ok("DELETE", group().path);
  expect(await run()).toMatchObject({ Groups: 0, SilentGroups: 0 });
  expect(subjects()).toEqual(["[critical] orders/billing: silent", "[critical] orders/billing: retention-risk"]);
});

test("mutedUntil holds back alarms and notices, but not the status, and then ends by itself", async () => {
  const { group, clock, run, subjects } = await startWatched();
  const mutedUntil = START + HOUR_MS;
  await group().setPolicy({ alarms: { mutedUntil } });
  await group().report(batch());
  clock.advance(30 * MINUTE_MS);
  expect([(await run()).SilentGroups, subjects()]).toEqual([0, []]);
  expect(await group().get("status")).toMatchObject({ health: "critical", mutedUntil });
  clock.advance(31 * MINUTE_MS);
  expect([(await run()).SilentGroups, subjects()]).toEqual([1, ["[critical] orders/billing: silent"]]);
});

describe("on Kinesis", () => {
  async function startOnKinesis(shardCount, controls = {}) {
    const kinesis = await startStrictKinesis(controls);
    onTestFinished(kinesis.close);
    const stream = await kinesis.createStream("orders", shardCount);
    const clientConfig = {
      ...kinesis.clientConfig,
      // One for each client, since a client that is done closes its handler's sockets.
      get requestHandler() {
        return kinesis.clientConfig.requestHandler;
      },
    };
    const watched = await startWatched({
      deployment: { streams: [{ name: "orders" }] },
      kinesis: { clientConfig, timeoutMs: 60_000 },
    });
    const read = (minutes, shards) => {
      const byId = Object.entries(shards).map(([index, shard]) => [shardId(index), shard]);
      return pass(watched.clock, minutes, () => watched.group().report(batch({ shards: Object.fromEntries(byId) })));
    };
    return { ...watched, kinesis, stream, read };
  }
  const current = { lagMs: 0 };

  test("an open shard that no worker has named is unread, on any page of the list", async () => {
    const { read, run, notices } = await startOnKinesis(3, { shardsPerPage: 2 });
    await read(3, { 0: current, 1: current });
    expect(await run()).toMatchObject({ SilentGroups: 1, WatcherErrors: 0 });
    expect(notices[0].text).toContain(`Shard "${shardId(2)}" has had no reader`);
  });

  test("a split's children need a reader only once their parent is drained", async () => {
    const { read, stream, group } = await startOnKinesis(1);
    const codes = async () => findingCodes(await group().get("status"));
    await stream.split(0);
    await read(4, { 0: current });
    expect(await codes()).toEqual([]);
    await read(3, { 0: { state: "finished" }, 1: current });
    expect(await codes()).toEqual(["shard-unread"]);
    await read(3, { 1: current, 2: current });
    expect(await codes()).toEqual([]);
  });

  test.each([
    [24, 1],
    [168, 0],
  ])("13 hours of lag, with a retention of %i hours, puts %i groups at risk", async (retentionHours, atRisk) => {
    const { read, run, group } = await startOnKinesis(1, { retentionHours });
    await read(1, { 0: { lagMs: 13 * HOUR_MS } });
    expect((await run()).RetentionRiskGroups).toBe(atRisk);
    expect((await group().get("status")).figures.expiresInMs).toBe((retentionHours - 13) * HOUR_MS);
  });

  test("a stream is asked about once for all its groups, and one that is not listed never", async () => {
    const { group, clock, run, kinesis } = await startOnKinesis(1);
    for (const name of ["a", "b", "c"])
      await Promise.all([group(name).report(batch()), group(name, "kafka").report(batch())]);
    clock.advance(HOUR_MS);
    kinesis.controls.calls.length = 0;
    await run();
    expect(kinesis.controls.calls.map(({ operation }) => operation).sort()).toEqual([
      "DescribeStreamSummary",
      "ListShards",
    ]);
  });

  test("a group is still judged while Kinesis refuses, and counts as an error", async () => {
    const { read, run, kinesis } = await startOnKinesis(1);
    kinesis.controls.fault = () => "AccessDeniedException";
    await read(4, { 0: { lagMs: HOUR_MS } });
    expect(await run()).toMatchObject({ LaggingGroups: 1, WatcherErrors: 1 });
  });
});

test("an incident raises one alarm's metric once, whether or not its group is named, and a warning raises none", async () => {
  const groups = [{ stream: "orders", group: "billing", policy: {} }];
  for (const [name, report, expected] of [
    ["billing", lagging(), [0, 1]],
    ["other", lagging(), [1, 0]],
    ["billing", batch({ checkpointMs: 40_000 }), [0, 0]],
  ]) {
    const { service, group, clock } = await startService({ deployment: { groups } });
    const alarms = [];
    async function look() {
      const run = await watch(service, async () => {});
      alarms.push([byName(run.fleet).UnnamedCriticalGroups, byName(run.groups[0].totals).CriticalGroups]);
    }
    await pass(clock, 6, () => group(name).report(report), look);
    expect((await group(name).get("status")).health).not.toBe("ok");
    // A group that is behind and then falls silent is still in the same incident.
    if (expected.includes(1)) await pass(clock, 10, undefined, look);
    expect(new Set(alarms.slice(3).map(String))).toEqual(new Set([String(expected)]));
  }
});
