// What the page says must be true: of how fresh it is, of the view that a link stands for, and of the policy.
import type { Route } from "playwright-core";
import { expect, test } from "vitest";
import { watch } from "../../../shared/service/watcher/run.ts";
import { DAY_MS, HOUR_MS } from "../../../shared/time.ts";
import { START, startService } from "../../support/service.ts";
import { pressedButton, region, useBrowser, waitForTexts } from "./browser.ts";
import { reportEvery10s } from "./fleet.ts";

const open = useBrowser();
const BATCH = { records: 100, processingMs: 200 };

test("a list that comes from the watcher's last run says as of when, and is not called live", async () => {
  const service = await startService();
  for (let index = 0; index < 30; index++) await service.group(`group-${index}`).report(BATCH);
  await watch(service.service);
  service.clock.advance(40_000);
  const { page } = await open(service.url);
  expect(await waitForTexts(page.locator(".pulse"))).toEqual([expect.stringMatching(/^As of .*12:00:00 UTC$/)]);
  expect((await waitForTexts(page.locator("tbody tr")))[0]).toMatch(/12:00:00 UTC$/);
});

test("a filter, an order, a range and a worker outlast a reload and going back", async () => {
  const service = await startService();
  await reportEvery10s(service, ["a", "b & c?"], 0.5, () => ({}));
  await service.group("archive").report(BATCH);
  const { page } = await open(service.url);
  await page.getByRole("searchbox").pressSequentially("orders bill");
  await page.getByRole("button", { name: "Workers" }).click();
  await page.getByRole("link", { name: "billing" }).click();

  const worker = page.getByRole("combobox", { name: "Worker" });
  await worker.selectOption("b & c?");
  await page.reload();
  expect(await worker.inputValue()).toBe("b & c?");
  await page.getByRole("button", { name: "24h" }).click();
  await page.reload();
  expect(await waitForTexts(pressedButton(page))).toEqual(["24h"]);

  await page.goBack();
  expect(await page.getByRole("searchbox").inputValue()).toBe("orders bill");
  expect(await waitForTexts(page.locator("[aria-sort]"))).toEqual(["Workers"]);
  expect(await page.locator("tbody tr").count()).toBe(1);
});

test("the value in force is that of the last active window, and small values and dates are shown in full", async () => {
  const service = await startService();
  const windows = [
    { name: "migration", until: START + HOUR_MS, maxRatePerGroup: 800 },
    { name: "backup", until: START + HOUR_MS, maxRatePerGroup: 300 },
    { name: "tomorrow", from: START + DAY_MS, until: START + 2 * DAY_MS, maxRatePerGroup: 50 },
  ];
  await service.group().setPolicy({ maxRatePerGroup: 5000, minRate: 0.0004, windows });
  const { page } = await open(`${service.url}/#/orders/billing`);
  expect((await waitForTexts(page.locator(".policy .set"))).sort()).toEqual([
    "maxRatePerGroup window backup, API 300/s 5,000/s outside windows",
    "minRate API 0.0004/s",
  ]);
  expect((await waitForTexts(page.locator(".window"))).at(-1)).toContain("from Jun 2, 2026, 12:00 UTC");
});

test("a shared budget shows its size, and who holds what", async () => {
  const service = await startService();
  await service.ok("PUT", "/v1/budgets/ledger-db", { rate: 9000 });
  for (const name of ["billing", "archive"]) {
    await service.group(name).setPolicy({ budget: "ledger-db" });
    await service.group(name).report(BATCH);
  }
  const { page } = await open(`${service.url}/#/orders/billing`);
  const budget = region(page, "Budget ledger-db");
  expect((await waitForTexts(budget.locator("tbody tr"))).sort()).toEqual([
    expect.stringMatching(/^orders\/archive 0 1( \S+\/s){3}$/),
    expect.stringMatching(/^orders\/billing this group 0 1( \S+\/s){3}$/),
  ]);
  await budget.getByText("9,000/s in all").waitFor();
});

test("a pause and a mute are shown, with how to resume", async () => {
  const service = await startService();
  await service.group().setPolicy({ paused: true, alarms: { mutedUntil: START + HOUR_MS } });
  await service.group().report(BATCH);
  const { page } = await open(`${service.url}/#/orders/billing`);
  await page.getByText("headgate resume orders/billing").first().waitFor();
  expect(await waitForTexts(page.locator(".title .tag"))).toEqual([
    "paused",
    expect.stringMatching(/^muted until .*13:00/),
  ]);
});

test("a stuck shard comes first, and no more workers are asked for on its account", async () => {
  const service = await startService();
  await reportEvery10s(service, ["a"], 7, (_, minutes) => ({
    shards: {
      moving: { records: 500, lagRecords: 0 },
      poisoned: { records: 0, lagRecords: Math.round(6000 * minutes) },
    },
  }));
  const { page } = await open(`${service.url}/#/orders/billing`);
  expect((await waitForTexts(region(page, "Shards").locator("tbody tr")))[0]).toMatch(/^poisoned stuck/);
  expect(await waitForTexts(page.locator(".tile"))).toContain("Workers 1 As many as it needs");
});

test("a call that hangs is reported while it is still waited for", async () => {
  const service = await startService();
  await service.group().report(BATCH);
  const { page } = await open(service.url);
  await page.getByText("Live").waitFor();
  const hanging = new Promise<Route>((resolve) => page.route("**/v1/**", resolve, { times: 1 }));
  expect(await waitForTexts(page.getByRole("alert"))).toEqual([
    expect.stringContaining("The service is not answering"),
  ]);
  expect(await waitForTexts(page.locator(".pulse"))).toEqual(["Stale"]);
  await (await hanging).continue();
  await page.getByRole("alert").waitFor({ state: "detached" });
});

test("a link that is malformed, or names what is not there, says so", async () => {
  const service = await startService();
  await service.group().report(BATCH);
  const { page } = await open(service.url);
  for (const [address, said] of [
    ["orders", "This link is not valid"],
    ["orders/biling", "There is no group orders/biling"],
    ["orders/%E0%A4%A", "This link is not valid"],
    ["orders/billing?from=yesterday", "The link's range is not valid"],
    ["../..", "This link is not valid"],
    ["orders/billing?worker=w9", 'There is no worker "w9"'],
  ]) {
    await page.goto(`${service.url}/#/${address}`);
    expect(await waitForTexts(page.getByText(said))).toHaveLength(1);
  }
});

test("a group that is deleted while its page is open is said to be, with no advice to create it", async () => {
  const service = await startService();
  await service.group().report(BATCH);
  const { page } = await open(`${service.url}/#/orders/billing`);
  await region(page, "Workers").waitFor();
  await service.ok("DELETE", service.group().path);
  await page.getByText("orders/billing has been deleted").waitFor();
  expect(await page.locator("main").innerText()).not.toContain("curl");
});
