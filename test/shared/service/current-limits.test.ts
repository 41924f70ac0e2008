import { expect, test } from "vitest";
import { isWrite } from "../../support/dynamodb-proxy.ts";
import { startService, testCluster } from "../../support/service.ts";

const batch = { records: 100, processingMs: 500 };

test("before any report, they are what a new worker would get, and asking changes nothing", async () => {
  const { group, proxy } = await testCluster();
  const { rate, maxRecords, limitedBy, shards } = await group().get("limits?shards=a,b");
  expect({ limitedBy, shards }).toEqual({
    limitedBy: "initialRate",
    shards: { a: { maxRecords: rate / 2 }, b: { maxRecords: rate / 2 } },
  });
  expect(maxRecords).toBe(rate);
  expect(proxy.calls.filter(isWrite)).toEqual([]);
});

test("a worker's are those of its last answer", async () => {
  const { group } = await startService();
  const { counted, cursor, ...limits } = await group().report({
    ...batch,
    worker: "w1",
    shards: { a: { lagRecords: 5000 }, b: { lagRecords: 1 } },
  });
  expect(await group().get("limits?worker=w1")).toEqual(limits);
});

test("a group's add up its workers, without those that have left or died", async () => {
  const { group, ok, clock } = await startService();
  await group().setPolicy({ estimator: "fixed", initialRate: 40 });
  await group().report({ ...batch, worker: "died", shards: { x: {} } });
  clock.advance(600_000);
  for (const worker of ["a", "b", "left"]) await group().report({ ...batch, worker, shards: { [worker]: {} } });
  await ok("DELETE", `${group().path}/workers?worker=left`);
  const { rate, shards } = await group().get("limits");
  expect({ rate, shards }).toEqual({ rate: 80, shards: { a: { maxRecords: 40 }, b: { maxRecords: 40 } } });
});

test("under a group cap they are never more than is leased", async () => {
  const { group, clock } = await startService();
  await group().setPolicy({ estimator: "fixed", maxRatePerGroup: 500 });
  const rateOf = async (worker) => (await group().get(`limits?worker=${worker}`)).rate;
  await group().report({ ...batch, worker: "w1" });
  expect([await rateOf("w1"), await rateOf("w2")]).toEqual([500, 0]);
  clock.advance(60_000);
  expect(await rateOf("w1")).toBe(0);
});
