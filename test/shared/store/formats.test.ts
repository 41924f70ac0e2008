// Items as a release stored them, with what it read from them. Add a fixture with each format, and never change one.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { checkpointsIn } from "../../../client/kinesis/checkpoints.ts";
import { FORMAT_VERSION } from "../../../shared/store/codec.ts";
import { startService } from "../../support/service.ts";
import { watcherOf } from "../watch/fleet.ts";

const withBytes = (key, value) => (key === "B" ? Buffer.from(value, "base64") : value);
const formats = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);

describe.each(formats)("format %i", (format) => {
  const stored = JSON.parse(readFileSync(`test/fixtures/format-${format}.json`, "utf8"), withBytes);
  const groups = Object.entries(stored.groups);

  async function restore(items = stored.items) {
    const started = await startService();
    started.clock.advance(stored.now - started.clock.now());
    await started.service.table.putAll(items);
    return started;
  }

  test.each(groups)("%s keeps its policy, history, shards and trend", async (name, was) => {
    const group = (await restore()).group(name);
    const { shards, series } = await group.get("status");
    expect((await group.get("policy")).overrides).toEqual(was.overrides);
    expect((await group.get("history")).batches).toMatchObject(was.batches);
    expect(shards.map(({ shard }) => shard).sort()).toEqual(was.shards);
    expect(series.map(({ at }) => at)).toEqual(was.minutes);
  });

  test.each(groups)("%s knows its last report, and goes on from its estimate", async (name, was) => {
    const { group, clock } = await restore();
    const { lastReport, cursor, rate } = was;
    expect(await group(name).report(lastReport)).toMatchObject({ counted: false, rate });
    const next = await group(name).report({ ...lastReport, completedAt: clock.advance(20_000), cursor });
    expect(next.counted).toBe(true);
    expect(next.rate / rate).toBeCloseTo(1, 1);
  });

  test("budgets keep their leases, and unsent notices go out once", async () => {
    const { ok, service } = await restore();
    const watcher = watcherOf(service);
    await watcher.run();
    await watcher.run();
    expect(await ok("GET", "/v1/budgets/database")).toMatchObject(stored.budget);
    expect(watcher.subjects()).toEqual(stored.unsentNotices);
  });

  test("an item of a later format is refused, not misread", async () => {
    const { call, group } = await restore(stored.items.map((item) => ({ ...item, v: { N: `${FORMAT_VERSION + 1}` } })));
    const { status, body } = await call("GET", `${group().path}/policy`);
    expect([status, body.detail]).toEqual([500, expect.stringContaining("Deploy a later one")]);
  });
});

test("a consumer's checkpoint of format 1 opens", async () => {
  const { table } = (await startService()).service;
  const numbers = { startAt: 0, doneUntil: 1780315600000, expiresAt: 1780315620000, version: 7 };
  const texts = { sequenceNumber: "4959", owner: "w1/0a1b2c3d", fence: "f" };
  await table.putAll([
    {
      pk: { S: "orders/billing/2026-06-01T12:00:00.000Z" },
      sk: { S: "shard#shardId-000000000000" },
      format: { N: "1" },
      isFinished: { BOOL: true },
      ...Object.fromEntries(Object.entries(numbers).map(([name, value]) => [name, { N: `${value}` }])),
      ...Object.fromEntries(Object.entries(texts).map(([name, S]) => [name, { S }])),
    },
  ]);
  const { shards } = await checkpointsIn(table.client, table.name, "orders/billing/2026-06-01T12:00:00.000Z").roster();
  expect([...shards.values()]).toEqual([{ id: "shardId-000000000000", isFinished: true, ...numbers, ...texts }]);
});
