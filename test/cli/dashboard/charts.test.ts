import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS } from "../../../shared/time.ts";
import { storePast } from "../../shared/timeline/minutes.ts";
import { START, startService } from "../../support/service.ts";
import { chart, PHONE, pressedButton, readChart, region, useBrowser, waitForTexts } from "./browser.ts";
import { podNames, reportEvery10s } from "./fleet.ts";

const open = useBrowser();
const groupUrl = ({ url }, query = "") => `${url}/#/orders/billing${query}`;

test("the lag of a worker that sends only heartbeats rises on the group's chart, and on its own", async () => {
  const service = await startService();
  await reportEvery10s(service, ["a", "b", "c"], 4, (worker, minutes) =>
    worker === 2 ? { records: 0, processingMs: 0, lagRecords: Math.round(6000 * minutes) } : {},
  );
  const { page } = await open(groupUrl(service, "?range=batches"));
  expect(await readChart(page, "Lag")).toMatch(/Records 24,000$/);
  expect(await readChart(page, "Lag", "Home")).toMatch(/Records 5,000$/);

  await page.getByRole("combobox", { name: "Worker" }).selectOption("c");
  await chart(page, "Lag").getByText("Records 24,000").waitFor();
  await chart(page, "Input rate").getByText("Not reported").waitFor();
});

test("a minute in which most batches waited shows that wait", async () => {
  const service = await startService();
  await reportEvery10s(service, ["a"], 2.8, (_, minutes) => ({ schedulingDelayMs: minutes % 1 === 0 ? 0 : 25_000 }));
  const { page } = await open(groupUrl(service, "?range=minutes"));
  expect(await readChart(page, "Scheduling delay")).toMatch(/Waited 25s$/);
});

test("among twenty workers, the slow one's charts come first", async () => {
  const service = await startService();
  const workers = podNames(20);
  const slow = (minutes) => ({ processingMs: 9500, lagRecords: Math.round(9000 * minutes) });
  await reportEvery10s(service, workers, 2, (worker, minutes) => (worker === 13 ? slow(minutes) : {}));
  const { page } = await open(groupUrl(service));
  expect(await readChart(page, "Processing time")).toContain("Batch 9.5s");
  expect(await page.getByRole("combobox", { name: "Worker" }).inputValue()).toBe(workers[13]);
});

test("the keyboard alone reaches a chart and moves along it, and the other charts follow", async () => {
  const service = await startService();
  await reportEvery10s(service, ["a"], 1, (_, minutes) => ({ processingMs: 6000 * minutes }));
  const { page } = await open(groupUrl(service));
  await chart(page, "Input rate").waitFor();
  await page.getByRole("button", { name: "14d" }).focus();
  for (const key of ["Tab", "ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
  expect(await readChart(page, "Processing time")).toMatch(/12:00:40 UTC \| Batch 4s/);
  expect(await page.locator(":focus").getAttribute("aria-valuetext")).toMatch(/12:00:40 UTC: Input 50\/s/);
});

test("on a phone, long names are shown whole, and a tapped value has its time beside it", async () => {
  const service = await startService();
  await reportEvery10s(service, podNames(3), 2, () => ({}));
  const { page } = await open(groupUrl(service), PHONE);
  await chart(page, "Input rate")
    .locator("canvas")
    .tap({ position: { x: 60, y: 80 }, force: true });
  await chart(page, "Input rate").getByText("12:00:10").waitFor();

  const isCut = (id) => id.scrollWidth > id.clientWidth || id.getBoundingClientRect().right > 390;
  for (const name of ["Shards", "Workers"]) {
    const ids = await region(page, name).locator(".id:visible").all();
    expect(await Promise.all(ids.map((id) => id.evaluate(isCut)))).toEqual([false, false, false]);
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
});

test("last night's incident is listed and marked on the charts, and its link shows it closely", async () => {
  const service = await startService();
  await service.group().report({ records: 100, processingMs: 200 });
  const [began, ended, to] = [START + 40 * HOUR_MS, START + 42 * HOUR_MS, START + 2 * DAY_MS];
  const isDuring = (at) => at >= began && at < ended;
  const finding = { code: "lag-high", severity: "critical", summary: "The group is 9m behind.", since: began };
  await storePast(
    service.service.table,
    { stream: "orders", group: "billing" },
    {
      from: START,
      to,
      everyMs: HOUR_MS,
      figuresAt: (at) => ({ lagRecords: isDuring(at) ? 70_000 : 0 }),
      findingsAt: (at) => (isDuring(at) ? [finding] : []),
    },
  );
  service.clock.advance(to - START);

  const { page, errors } = await open(groupUrl(service, "?range=7d"));
  const incident = region(page, "Incidents").locator("details").filter({ hasText: "Lag high" });
  expect(await waitForTexts(incident)).toEqual(["Lag high critical Jun 3, 04:00, for 2h"]);
  const hasRed = (canvas) =>
    canvas
      .getContext("2d")
      .getImageData(0, 0, canvas.width, canvas.height)
      .data.some((byte, index, all) => index % 4 === 0 && byte > all[index + 2] + 100);
  await expect.poll(() => chart(page, "Input rate").locator("canvas").evaluate(hasRed), { timeout: 30_000 }).toBe(true);

  await incident.locator("summary").click();
  await incident.getByText(finding.summary).waitFor();
  await incident.getByRole("link").click();
  await pressedButton(page).waitFor({ state: "detached" });
  await page.reload();
  expect(await page.getByLabel("From").inputValue()).toMatch(/^2026-06-03T0[23]/);
  expect(await readChart(page, "Lag", "Home", ...Array(6).fill("PageUp"))).toMatch(/Records 70,000$/);
  await page.goBack();
  expect(await waitForTexts(pressedButton(page))).toEqual(["7d"]);

  const canvas = chart(page, "Lag").locator(".u-over");
  await canvas.dragTo(canvas, { sourcePosition: { x: 400, y: 50 }, targetPosition: { x: 500, y: 50 } });
  await page.waitForURL(/\?from=2026-06-0.*&to=2026-06-0/);
  expect(errors).toEqual([]);
});

test("a job's stages are drawn as a graph, with where its bottleneck spends its time", async () => {
  const service = await startService();
  const profile = [{ frame: "com.shop.Score.map", activity: "waiting", share: 1 }];
  const stages = [
    { name: "read", inputs: [], backPressuredTimeMsPerSecond: 900 },
    { name: "score", inputs: ["read"], busyTimeMsPerSecond: 990, profile },
    { name: "price", inputs: ["read"], busyTimeMsPerSecond: 100 },
    { name: "join", inputs: ["score", "price"], busyTimeMsPerSecond: 100 },
  ];
  await service.group().report({ records: 100, stages });
  const { page } = await open(groupUrl(service));
  expect(await waitForTexts(page.locator(".bottleneck h3"))).toEqual(["score"]);
  await region(page, "Stages").getByText("com.shop.Score.map").waitFor();
  expect(await page.locator(".stage-graph path").count()).toBe(4);
  const lefts = async () =>
    Promise.all((await page.locator(".stage-graph li").all()).map(async (card) => (await card.boundingBox()).x));
  await expect.poll(async () => new Set(await lefts()).size).toBe(3);
  expect(await chart(page, "Processing time").count()).toBe(0);
});
