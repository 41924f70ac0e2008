import { expect, test } from "vitest";
import { deleteExpired } from "../../../shared/store/expiry.ts";
import { DAY_MS } from "../../../shared/time.ts";
import { IS_TABLE_SIMULATED, startService } from "../../support/service.ts";

async function reportBatches({ group, clock }, worker, count) {
  let cursor;
  for (let records = 1; records <= count; records++) {
    clock.advance(1000);
    ({ cursor } = await group().report({ worker, records, processingMs: 10, cursor }));
  }
}

async function allPages(group, query) {
  const batches = [];
  for (
    let page = await group.get(`history?${query}`);
    ;
    page = await group.get(`history?${query}&after=${page.next}`)
  ) {
    batches.push(...page.batches.map(({ worker, records }) => `${worker} ${records}`));
    if (!page.next) return batches;
  }
}

const countdown = (worker, from, to = 1) =>
  Array.from({ length: from - to + 1 }, (_, index) => `${worker} ${from - index}`);

test("pages of any size hold every batch once, worker by worker, newest first", async () => {
  const service = await startService();
  await reportBatches(service, "a 1", 47);
  await reportBatches(service, "b#2", 15);
  for (const limit of [1, 7, 15, 47, 1000]) {
    expect(await allPages(service.group(), `limit=${limit}`)).toEqual([
      ...countdown("a 1", 47),
      ...countdown("b#2", 15),
    ]);
  }
  expect(await allPages(service.group(), "limit=4&worker=b%232")).toEqual(countdown("b#2", 15));
});

test("a batch is kept with the limits that it led to, and a heartbeat is not kept", async () => {
  const { group, clock } = await startService();
  const totals = { records: 5, processingMs: 6, schedulingDelayMs: 7, bytes: 8, sinkMs: 1, failed: true };
  const { rate, maxRecords, limitedBy } = await group().report({
    ...totals,
    shards: { a: { lagRecords: 3 }, b: { lagRecords: 4 } },
  });
  await group().report({ records: 0, processingMs: 0 });
  expect((await group().get("history")).batches).toEqual([
    {
      worker: "default",
      completedAt: clock.now(),
      batchIntervalMs: 1000,
      ...totals,
      lagRecords: 7,
      rate,
      maxRecords,
      limitedBy,
    },
  ]);
});

test("only the last retainedBatches are given", async () => {
  const service = await startService();
  await service.group().setPolicy({ retainedBatches: 20 });
  await reportBatches(service, "a", 50);
  expect(await allPages(service.group(), "limit=9")).toEqual(countdown("a", 50, 31));
});

test("a deleted group's history does not come back with the group", async () => {
  const service = await startService();
  await reportBatches(service, "a", 40);
  await service.ok("DELETE", service.group().path);
  expect((await service.ok("GET", "/v1/groups")).groups).toEqual([]);
  await reportBatches(service, "a", 20);
  expect(await allPages(service.group(), "")).toEqual(countdown("a", 20));
});

// Only the local server sweeps its table.
test.each(IS_TABLE_SIMULATED ? [false] : [false, true])(
  "workers and history expire, but not the group or its policy (deleted yet: %s)",
  async (isSwept) => {
    const service = await startService();
    await service.group().setPolicy({ initialRate: 7 });
    await reportBatches(service, "a", 20);
    service.clock.advance(500 * DAY_MS);
    if (isSwept) await deleteExpired(service.service.table, service.clock.now());
    expect(await allPages(service.group(), "")).toEqual([]);
    expect((await service.ok("GET", "/v1/groups")).groups).toHaveLength(1);
    expect(await service.group().report({ worker: "a", records: 0, processingMs: 0 })).toMatchObject({
      rate: 7,
      counted: true,
    });
  },
);
