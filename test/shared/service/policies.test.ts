import { expect, test } from "vitest";
import { START, startService } from "../../support/service.ts";

const batch = { records: 1000, processingMs: 500 };
const deployment = {
  groups: [{ stream: "orders", group: "billing", policy: { maxRatePerWorker: 900, pid: { integral: 0.5 } } }],
};

test("each value shows its origin: default, then deployment, then API", async () => {
  const { group } = await startService({ deployment });
  const { effective, origins } = await group().setPolicy({ pid: { derived: 0.1 }, maxRatePerWorker: 800 });
  expect(effective).toMatchObject({ maxRatePerWorker: 800, pid: { proportional: 1, integral: 0.5, derived: 0.1 } });
  expect(origins).toMatchObject({
    maxRatePerWorker: "api",
    "pid.proportional": "default",
    "pid.integral": "deployment",
    "pid.derived": "api",
  });
});

test("PUT replaces, PATCH merges, null removes, and DELETE goes back to the deployment", async () => {
  const { group, ok } = await startService({ deployment });
  const patch = async (fields) => (await ok("PATCH", `${group().path}/policy`, fields)).overrides;
  await group().setPolicy({ initialRate: 5 });
  await group().setPolicy({ minRate: 2, pid: { derived: 1 } });
  expect(await patch({ pid: { integral: 3 } })).toEqual({ minRate: 2, pid: { derived: 1, integral: 3 } });
  expect(await patch({ minRate: null, pid: { derived: null } })).toEqual({ pid: { integral: 3 } });
  await ok("DELETE", `${group().path}/policy`);
  expect(await group().get("policy")).toMatchObject({
    overrides: {},
    effective: { maxRatePerWorker: 900, pid: { integral: 0.5 } },
  });
});

test("patches that race all take effect", async () => {
  const { group, ok } = await startService();
  const fields = { initialRate: 1, maxRatePerWorker: 2, maxRatePerShard: 3, maxWaitMs: 4, retainedBatches: 5 };
  await Promise.all(
    Object.entries(fields).map(([field, value]) => ok("PATCH", `${group().path}/policy`, { [field]: value })),
  );
  expect((await group().get("policy")).overrides).toEqual(fields);
});

test("a floor above the deployment's cap is refused", async () => {
  const { group, call } = await startService({ deployment });
  expect((await call("PATCH", `${group().path}/policy`, { minRate: 1000 })).body.detail).toBe(
    "minRate: 1000 is above maxRatePerWorker (900)",
  );
});

test.each([200, 1000, 9000, 14_000, 29_000])(
  "a change reaches a worker on %i ms batches within 30 s",
  async (batchIntervalMs) => {
    const { group, clock } = await startService();
    let limits = await group().report({ ...batch, batchIntervalMs });
    await group().setPolicy({ maxRatePerWorker: 7 });
    while (clock.now() + batchIntervalMs <= START + 30_000) {
      clock.advance(batchIntervalMs);
      limits = await group().report({ ...batch, batchIntervalMs, cursor: limits.cursor });
    }
    expect(limits).toMatchObject({ rate: 7, limitedBy: "maxRatePerWorker" });
  },
);

test("the policy's interval is used until a report gives one", async () => {
  const { group } = await startService();
  await group().setPolicy({ batchIntervalMs: 5000 });
  const intervalAfter = async (batchIntervalMs) =>
    (await group().report({ ...batch, batchIntervalMs })).batchIntervalMs;
  expect([await intervalAfter(undefined), await intervalAfter(200), await intervalAfter(undefined)]).toEqual([
    5000, 200, 200,
  ]);
});

test("a window takes effect and ends by itself, even between reads of the policy", async () => {
  const { group, clock } = await startService();
  const pause = {
    name: "maintenance",
    from: START + 2000,
    until: new Date(START + 4000).toISOString(),
    maxRatePerWorker: 0,
  };
  await group().setPolicy({ estimator: "fixed", initialRate: 50, windows: [pause] });
  const granted = [];
  for (let limits, second = 0; second < 5; second++, clock.advance(1000)) {
    limits = await group().report({ ...batch, cursor: limits?.cursor });
    granted.push([limits.maxRecords, (await group().get("policy")).activeWindows.length]);
  }
  expect(granted).toEqual([
    [50, 0],
    [50, 0],
    [0, 1],
    [0, 1],
    [50, 0],
  ]);
});

test("limits tell a consumer the policy's batching rules and mode", async () => {
  const { group } = await startService();
  const rules = { mode: "observe", minRecordsPerBatch: 20, maxWaitMs: 3000, maxQueuedBatches: 4 };
  await group().setPolicy(rules);
  expect(await group().report(batch)).toMatchObject(rules);
});
