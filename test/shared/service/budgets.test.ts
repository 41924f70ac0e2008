import { describe, expect, test } from "vitest";
import { startService } from "../../support/service.ts";

const BUDGET = "/v1/budgets/database";
const GUARDS = { p99: { max: 80 }, lag: { max: 5 } };

async function guardedBudget(options) {
  const service = await startService(options);
  await service.ok("PUT", BUDGET, { rate: 1000, guards: GUARDS });
  return service;
}

describe("readings", () => {
  test("show in the budget's status, and the worst sender's counts", async () => {
    const { ok } = await guardedBudget();
    expect(await ok("POST", `${BUDGET}/readings`, { p99: 120, lag: -1 })).toEqual({ guards: GUARDS });
    await ok("POST", `${BUDGET}/readings?sender=other`, { p99: 20 });
    expect((await ok("GET", BUDGET)).guards).toMatchObject({
      p99: { max: 80, value: 120, condition: "over" },
      lag: { value: -1, condition: "ok" },
    });
  });

  test.each([
    [{ p99: 1, p95: 1 }, 'p95: is not a gauge of budget "database". Its gauges are p99, lag'],
    [{ p99: 1, constructor: 1 }, "constructor: is not a gauge"],
    [{ p99: 1, lag: "3" }, "lag: must be a finite number"],
    [{ p99: 1, lag: null }, "lag: must be a finite number"],
    ['{"p99": 1, "lag": 1e999}', "lag: must be a finite number"],
  ])("%j is refused by name, and none of it is taken", async (body, detail) => {
    const { app, ok } = await guardedBudget();
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const answer = await app.request(`${BUDGET}/readings`, { method: "POST", body: text });
    expect([answer.status, (await answer.json()).detail]).toEqual([400, expect.stringContaining(detail)]);
    expect((await ok("GET", BUDGET)).guards.p99.value).toBeNull();
  });

  test("for a budget that does not exist create nothing", async () => {
    const { call } = await startService();
    expect((await call("POST", `${BUDGET}/readings`, { p99: 1 })).status).toBe(404);
    expect((await call("GET", BUDGET)).status).toBe(404);
  });

  test("that race are all taken", async () => {
    const { ok } = await guardedBudget();
    await Promise.all([1, 2, 70, 4, 5].map((p99) => ok("POST", `${BUDGET}/readings?sender=${p99}`, { p99 })));
    expect((await ok("GET", BUDGET)).guards.p99.value).toBe(70);
  });
});

describe("a budget's settings", () => {
  const settingsOf = ({ rate, guards }) => ({ rate, guards: Object.keys(guards) });

  test("are merged by PATCH, and replaced by PUT", async () => {
    const { ok } = await guardedBudget();
    expect(settingsOf(await ok("PATCH", BUDGET, { rate: null }))).toEqual({ guards: ["p99", "lag"] });
    expect(settingsOf(await ok("PATCH", BUDGET, { guards: { lag: null } }))).toEqual({ guards: ["p99"] });
    expect(settingsOf(await ok("PUT", BUDGET, { rate: 5 }))).toEqual({ rate: 5, guards: [] });
  });

  test("keep the deployment's guards unless the API gives others", async () => {
    const { ok } = await startService({ deployment: { budgets: [{ name: "database", rate: 70, guards: GUARDS }] } });
    expect(settingsOf(await ok("PUT", BUDGET, { rate: 5 }))).toEqual({ rate: 5, guards: ["p99", "lag"] });
    expect(settingsOf(await ok("PATCH", BUDGET, { guards: { p99: null, lag: null } }))).toEqual({
      rate: 5,
      guards: [],
    });
    await ok("DELETE", BUDGET);
    expect(settingsOf(await ok("GET", BUDGET))).toEqual({ rate: 70, guards: ["p99", "lag"] });
  });

  test.each([
    [{ guards: { p99: { max: 0 } } }, "guards.p99.max"],
    [{ guards: { p99: { min: 1, max: 2 } } }, "guards.p99.min"],
    [{ guards: { "p 99": { max: 1 } } }, "guards.p 99"],
    [{ gaurds: null }, "gaurds"],
  ])("refuse %j", async (patch, field) => {
    const { call } = await guardedBudget();
    expect((await call("PATCH", BUDGET, patch)).body.errors).toMatchObject([{ field }]);
  });
});
