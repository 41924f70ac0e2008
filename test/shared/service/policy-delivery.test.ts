// How a change of policy gets to workers, which mostly work from their cursors and do not read it.
import { expect, test } from "vitest";
import { testCluster } from "../../support/service.ts";

const batch = { records: 10, processingMs: 10 };

async function start(batchIntervalMs) {
  const cluster = await testCluster();
  let limits = {};
  async function report() {
    cluster.clock.advance(batchIntervalMs);
    limits = await cluster.group().report({ ...batch, batchIntervalMs, cursor: limits.cursor });
    return limits;
  }
  return { ...cluster, report };
}

test("a change reaches a worker at its very next report", async () => {
  const { group, report, ok } = await start(1000);
  await report();
  await group().setPolicy({ maxRatePerWorker: 7 });
  expect((await report()).rate).toBe(7);
  await ok("DELETE", `${group().path}/policy`);
  expect((await report()).rate).toBeGreaterThan(7);
});

test("a change that could not invalidate the workers' cursors is answered with a 503, and still reaches them", async () => {
  const { group, report, call, proxy } = await start(30_000);
  await report();
  await report();
  proxy.fault = ({ input }) => (input.Key?.sk.S.startsWith("worker#") ? "drop" : undefined);
  expect((await call("PUT", `${group().path}/policy`, { maxRatePerWorker: 0.1 })).status).toBe(503);
  proxy.fault = () => undefined;
  const rates = [];
  for (let count = 0; count < 10; count++) rates.push((await report()).rate);
  expect(rates.at(-1)).toBe(0.1);
});

test.each([10_000, 30_000])("a report every %i ms takes under two calls", async (intervalMs) => {
  const { report, proxy } = await start(intervalMs);
  await report();
  proxy.calls.length = 0;
  for (let count = 0; count < 60; count++) await report();
  expect(proxy.calls.length / 60).toBeLessThan(2);
});

test("a paused group reads nothing, whatever its floors, and goes on where it was when it is resumed", async () => {
  const { group, report, ok } = await start(1000);
  await group().setPolicy({ estimator: "fixed", maxRatePerWorker: 500, minRatePerShard: 100 });
  await ok("PATCH", `${group().path}/policy`, { paused: true });
  expect(await report()).toMatchObject({ rate: 0, maxRecords: 0, fallbackRate: 0, limitedBy: "paused" });
  await ok("PATCH", `${group().path}/policy`, { paused: null });
  expect(await report()).toMatchObject({ rate: 500, limitedBy: "maxRatePerWorker" });
});
