// The commands that act on a group, run as a user runs them.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../../shared/time.ts";
import { batch, lagging, pass } from "../../shared/watch/fleet.ts";
import { START, startService } from "../../support/service.ts";
import { headgate } from "../command.ts";

const HEARTBEAT = batch({ records: 0, processingMs: 0 });

/** A service with the group orders/billing, whose worker has reported once. */
async function served(options = {}) {
  const service = await startService(options);
  await service.group().report(batch({ worker: "w1" }));
  const overrides = async () => (await service.group().get("policy")).overrides;
  return { ...service, overrides, run: (line) => headgate(line.split(" "), { url: service.url }) };
}

test("pause returns once the workers have stopped, and resume brings back the caps", async () => {
  const { group, clock, run, overrides } = await served();
  await group().setPolicy({ maxRatePerWorker: 40 });
  const pausing = run("pause orders/billing");
  while (!(await overrides()).paused) await sleep(20);
  for (const report of [batch(), HEARTBEAT]) {
    clock.advance(5000);
    expect(await group().report({ ...report, worker: "w1" })).toMatchObject({ maxRecords: 0, limitedBy: "paused" });
  }
  expect(await pausing).toMatchObject({ code: 0, stdout: expect.stringContaining("Its worker has stopped") });

  expect(await run("resume orders/billing")).toMatchObject({ code: 0, stdout: expect.stringContaining("is resumed") });
  expect(await overrides()).toEqual({ maxRatePerWorker: 40 });
});

test("pause names a worker that is cut off, and exits with 1", async () => {
  const { clock, run, overrides } = await served();
  clock.advance(MINUTE_MS);
  const { code, stdout } = await run("pause orders/billing");
  expect(stdout).toMatch(/w1 +is not reporting.*fallback rate/);
  expect([code, await overrides()]).toEqual([1, { paused: true }]);
});

test("resume overrules a deployment's pause, and tells of a cap that still stops the group", async () => {
  const policy = { paused: true, maxRatePerGroup: 0 };
  const { run, overrides } = await served({ deployment: { groups: [{ stream: "orders", group: "billing", policy }] } });
  const { code, stdout } = await run("resume orders/billing");
  expect([code, stdout, await overrides()]).toEqual([
    1,
    expect.stringContaining("maxRatePerGroup is 0"),
    { paused: false },
  ]);
});

test("mute ends by the service's clock, keeps the thresholds, and prints as a time", async () => {
  const { group, run, overrides } = await served();
  await group().setPolicy({ alarms: { lagMs: 5000 } });
  expect((await run("mute orders/billing 2h")).stdout).toContain("until 2026-06-01 14:00:00 UTC");
  expect(await overrides()).toEqual({ alarms: { lagMs: 5000, mutedUntil: START + 2 * HOUR_MS } });
  expect((await run("policy get orders/billing")).stdout).toMatch(/alarms.mutedUntil +2026-06-01 14:00:00 UTC +api/);
  await run("mute orders/billing off");
  expect(await overrides()).toEqual({ alarms: { lagMs: 5000 } });
});

test("retire deletes the group, and prints the policy that went with it", async () => {
  const { group, run } = await served();
  await group().setPolicy({ maxRatePerWorker: 40 });
  const { stdout, stderr } = await run("retire orders/billing");
  expect([stdout, stderr]).toEqual([
    expect.stringContaining('{"maxRatePerWorker":40}'),
    expect.stringContaining("still reporting"),
  ]);
  expect((await group().get("status")).exists).toBe(false);
});

test("budget sets a rate, shows who holds it, and is not deleted while in use", async () => {
  const { group, clock, run } = await served();
  await run("budget set database 1,500");
  await group().setPolicy({ budget: "database" });
  await pass(clock, 1, () => group().report({ ...lagging(), worker: "w1" }));
  expect((await run("budget database")).stdout).toMatch(/^database: 1,500 records a second.*orders\/billing +0 +1 /s);
  expect(await run("budget delete database")).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("orders/billing"),
  });
});

test("history tells an incident with the change that came before it", async () => {
  const { group, clock, run } = await served();
  await group().setPolicy({ maxRatePerWorker: 5 });
  await pass(clock, 8, () => group().report({ ...lagging(), worker: "w1" }));
  const { stdout, code } = await run("history orders/billing --from 2026-06-01");
  expect(stdout).toMatch(/^ {2}2026-06-01 12:05 +1 +5 +5 .* 5m .*cap-binding$/m);
  expect(stdout).toMatch(/still going on: critical.*12:00:00 UTC +policy +maxRatePerWorker: not set -> 5\n.*lag-high/s);
  expect(code).toBe(0);
});

test.each(["pause orders/biling", "status orders/biling", "policy get orders/biling"])(
  "%s is an error that suggests the near name, and creates nothing",
  async (line) => {
    const { run, ok } = await served();
    const stderr = "There is no group orders/biling. Did you mean orders/billing?\n";
    expect(await run(line)).toEqual({ code: 4, stdout: "", stderr });
    expect((await ok("GET", "/v1/groups")).groups).toHaveLength(1);
  },
);

test("policy set says that a group has never reported, and sets its policy", async () => {
  const { run } = await served();
  const { code, stdout, stderr } = await run("policy set orders/biling maxRatePerWorker=5 --json");
  expect(stderr).toContain("orders/biling has never reported. Did you mean orders/billing?");
  expect([code, JSON.parse(stdout).overrides]).toEqual([0, { maxRatePerWorker: 5 }]);
});
