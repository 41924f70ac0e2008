// Items as a release stored them, with what it read from them. Every earlier format needs a fixture. Never change one.
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { consume } from "../../../client/index.ts";
import { sum } from "../../../shared/numbers.ts";
import { budgetPool } from "../../../shared/service/leases/pools.ts";
import { unexpiredEntries } from "../../../shared/sharing/ledger.ts";
import { FORMAT_VERSION, storedType } from "../../../shared/store/formats/format.ts";
import { readGroupState } from "../../../shared/store/group-state.ts";
import { readAllPages } from "../../../shared/store/ledgers.ts";
import { listSource } from "../../client/world.ts";
import { startSimulation } from "../../simulation/simulation.ts";
import { startService } from "../../support/service.ts";
import { createWatcher } from "../watch/fleet.ts";

const withBytes = (key, value) => (key === "B" ? Buffer.from(value, "base64") : value);
const earlierFormats = Array.from({ length: FORMAT_VERSION - 1 }, (_, index) => index + 1);

describe.each(earlierFormats)("format %i", (format) => {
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
    const watcher = createWatcher(service);
    await watcher.run();
    await watcher.run();
    const { entries } = await readAllPages(service.table, budgetPool("database").id);
    const held = unexpiredEntries(entries, stored.now).map(({ reservations }) => reservations[0].holdings[0].rate);
    expect(sum(held)).toBeCloseTo(stored.budget.leased, 2);
    const groups = [{ group: "billing", workers: 1 }];
    expect(await ok("GET", "/v1/budgets/database")).toMatchObject({ rate: stored.budget.rate, groups });
    expect(watcher.subjects().toSorted()).toEqual(stored.unsentNotices);
  });

  test("an item of a later format is refused, not misread", async () => {
    const { call, group } = await restore(stored.items.map((item) => ({ ...item, v: { N: `${FORMAT_VERSION + 1}` } })));
    const { status, body } = await call("GET", `${group().path}/policy`);
    expect([status, body.detail]).toEqual([500, expect.stringContaining("Deploy a later one")]);
  });
});

test("what format 2 kept of departed workers and of outliers opens under today's names", async () => {
  const stored = JSON.parse(readFileSync("test/fixtures/format-2-departed.json", "utf8"), withBytes);
  const { clock, service, group } = await startService();
  clock.advance(stored.now - clock.now());
  await service.table.putAll(stored.items);
  expect((await group().get("status")).series).toMatchObject(stored.backpressure);
  const { workers, memory } = await readGroupState(service.table, { stream: "orders", group: "billing" }, stored.now);
  const { doubtedCount, doubtedAge, doubted } = stored.second;
  expect(workers).toMatchObject([
    { hasCountOutlier: doubtedCount, ageOutlier: doubtedAge, clock: { unconfirmed: doubted } },
  ]);
  expect(memory.compacted).toMatchObject([{ name: "first" }]);
});

test("a fleet that a search of format 2 had trapped is freed", async () => {
  const trapped = JSON.parse(readFileSync("test/fixtures/format-2-trapped.json", "utf8"), withBytes);
  const { clock, service, api, workerOptions } = await startSimulation(1);
  clock.jump(trapped.now - clock.now());
  await clock.finish(service.table.putAll(trapped.items));

  const stopping = new AbortController();
  let stored = 0;
  async function handler({ length }) {
    await clock.sleep(10 + length / 5);
    stored += length;
  }
  const workers = ["0-0", "1-0"].map((shard) => {
    const names = { stream: "orders", group: "billing", worker: `worker-${shard}` };
    const source = listSource({ [shard]: 1e6 });
    return consume({ ...workerOptions(), ...names, source, handler, batchIntervalMs: 1000, signal: stopping.signal });
  });
  await clock.run(30_000);
  stored = 0;
  await clock.run(10_000);
  // The fleet had been held to 2 a second, with 1,000 arriving.
  expect(stored / 10).toBeGreaterThan(2000);
  const { findings } = await clock.finish(api.group("orders", "billing").getStatus());
  expect(findings.map(({ code }) => code)).not.toContain("sink-limit");
  stopping.abort();
  await clock.finish(Promise.all(workers));
});

describe("a data folder of format 1", () => {
  const FOLDER = "test/fixtures/format-1-folder";
  const was = JSON.parse(readFileSync(`${FOLDER}/answers.json`, "utf8"));

  async function openFolder() {
    const dataDir = mkdtempSync(join(tmpdir(), "headgate-"));
    onTestFinished(() => rmSync(dataDir, { recursive: true }));
    cpSync(`${FOLDER}/data`, dataDir, { recursive: true });
    const started = await startService({ dataDir });
    started.clock.advance(was.now - started.clock.now());
    return started;
  }

  test("has its policy, history and limits", async () => {
    const group = (await openFolder()).group();
    const { counted: _counted, cursor: _cursor, ...limits } = was.limits;
    expect((await group.get("policy")).overrides).toEqual(was.policy);
    expect((await group.get("history")).batches).toEqual(was.history);
    expect(await group.get("limits?worker=w1")).toMatchObject(limits);
  });

  test("takes a cursor that it gave out, with one write and no read", async () => {
    const { group, clock, service } = await openFolder();
    const send = vi.spyOn(service.table.client, "send");
    const next = await group().report({ ...was.report, completedAt: clock.advance(100), cursor: was.limits.cursor });
    expect(send.mock.calls.map(([command]) => command.constructor.name)).toEqual(["PutItemCommand"]);
    expect(next).toMatchObject({ counted: true, rate: was.limits.rate, limitedBy: "budget:database" });
    expect((await group().get("history")).batches.slice(1)).toEqual(was.history);
  });
});

test("a value from any format passes through every later upgrade step, and no earlier one", () => {
  const type = storedType({ schema: z.object({ ms: z.number() }), upgrades: { 1: ({ s }) => ({ ms: 1000 * s }) } });
  expect(type.parse('{"s":2}')).toEqual({ ms: 2000 });
  expect(type.decode(type.encode({ ms: 5 }))).toEqual({ ms: 5 });
  expect(() => type.parse(`[${FORMAT_VERSION},{"ms":"5"}]`)).toThrow("expected number");
  expect(() => type.parse(`[${FORMAT_VERSION + 1},{"ms":5}]`)).toThrow("Deploy a later one");
});
