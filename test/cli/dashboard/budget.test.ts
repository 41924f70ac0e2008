import { expect, test } from "vitest";
import { watch } from "../../../shared/service/watcher/run.ts";
import { consumer } from "../../support/cluster.ts";
import { startService } from "../../support/service.ts";
import { chart, readChart, region, useBrowser, waitForTexts } from "./browser.ts";

const open = useBrowser();

test("a budget's page shows each gauge, what sets the rate, who gets what, and the last minutes", async () => {
  const service = await startService();
  const { ok, group, clock } = service;
  await ok("PUT", "/v1/budgets/database", { rate: 20_000, guards: { p99: { max: 80 }, "replica-lag": { max: 5 } } });
  await group("billing").setPolicy({ budget: "database", priority: 1 });
  await group("backfill").setPolicy({ budget: "database" });
  const options = { clock, capacity: 8000 };
  const workers = [
    consumer(group("billing"), "w", { ...options, arrivals: 600 }),
    consumer(group("backfill"), "w", options),
  ];
  for (let second = 1; second <= 240; second++) {
    clock.advance(1000);
    const stored = Math.min(600, workers[0].limits?.maxRecords ?? 0) + (workers[1].limits?.maxRecords ?? 0);
    await Promise.all(workers.map((worker) => worker.step()));
    await ok("POST", "/v1/budgets/database/readings", { p99: 20 + (60 * stored) / 2000 });
    if (second % 60 === 0) await watch(service.service);
    if (second === 150) await ok("PATCH", "/v1/budgets/database", { rate: 10_000 });
  }

  const { page, errors } = await open(service.url);
  await page.getByRole("link", { name: "database" }).click();
  expect(await waitForTexts(page.locator(".tiles"))).toEqual([
    expect.stringMatching(/^Rate in force 1\.\d+k\/s Set by guard p99/),
  ]);
  expect(await waitForTexts(page.locator(".lead h2"))).toEqual(["Gauge is silent"]);
  expect(await waitForTexts(region(page, "Guards").locator("tbody tr"))).toEqual([
    expect.stringMatching(/^Under p99 7\d[.\d]* 80 /),
    "Silent replica-lag – 5 – never",
  ]);
  expect(await waitForTexts(region(page, "Groups").locator("tbody tr"))).toEqual([
    expect.stringMatching(/^orders\/billing 1 1 .* 600\/s$/),
    expect.stringMatching(/^orders\/backfill 0 1 /),
  ]);
  expect(await readChart(page, "Gauge p99", "ArrowLeft")).toMatch(
    /12:03 to 12:04 UTC \| Worst 7\d[.\d]* \| Maximum 80$/,
  );
  await chart(page, "orders/backfill").waitFor();
  await page.getByText("changes").click();
  await page.getByText("20000 → 10000").waitFor();

  await page.setViewportSize({ width: 380, height: 700 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
  expect(errors).toEqual([]);
});
