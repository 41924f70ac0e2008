import { exec } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../shared/time.ts";
import { startService } from "../../support/service.ts";
import { chart, MARKUP, region, useBrowser, waitForTexts } from "./browser.ts";
import { play, slowSink } from "./fleet.ts";

const open = useBrowser();

/** Whether the blue line runs through the upper right quarter. */
const hasInk = (canvas) =>
  canvas
    .getContext("2d")
    .getImageData(canvas.width / 2, 0, canvas.width / 2, canvas.height / 2)
    .data.some((byte, index, all) => index % 4 === 2 && byte > all[index - 2] + 100 && all[index + 1] > 200);

test("someone paged goes by keyboard from the worst group to its cause, remedy and charts", async () => {
  const service = await startService();
  await play(service, [
    { name: "clicks/archive", minutes: 14 },
    { name: "orders/billing", minutes: 14, workers: 2, ...slowSink(7 * MINUTE_MS) },
  ]);
  const { page, requests, errors } = await open(service.url);
  expect(await waitForTexts(page.locator("tbody tr"))).toEqual([
    expect.stringMatching(/^Critical billing orders Slow sink Lag high/),
    expect.stringMatching(/^OK archive clicks/),
  ]);

  await page.getByRole("searchbox").fill("SINK");
  await page.getByRole("link", { name: "archive" }).waitFor({ state: "detached" });
  await page.getByRole("link", { name: "billing" }).press("Enter");
  await region(page, "Findings").waitFor();
  await page.reload();

  const { findings } = await service.group().get("status");
  const { remedy } = findings.find(({ code }) => code === "slow-sink");
  const [lead] = await waitForTexts(page.locator(".lead"));
  expect(lead).toMatch(/^Likely cause: Slow sink/);
  expect(lead).toContain(remedy);
  expect(await waitForTexts(page.locator(".bottleneck h3"))).toEqual(["write-ledger"]);
  expect(await waitForTexts(page.locator(".policy .set"))).toEqual(["initialRate API 5,000/s"]);
  expect(await waitForTexts(page.locator(".tiles"))).toEqual([expect.stringContaining("Set by measured capacity")]);
  for (const view of ["By batch", "By minute"]) {
    await page.getByRole("button", { name: view }).press("Space");
    for (const name of ["Input rate", "Processing time", "Lag"]) {
      await expect.poll(() => chart(page, name).locator("canvas").evaluate(hasInk), { timeout: 30_000 }).toBe(true);
    }
  }

  await page.setViewportSize({ width: 380, height: 700 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
  expect(errors).toEqual([]);
  expect(requests.filter((url) => !url.startsWith(`${service.url}/`))).toEqual([]);
});

test("the empty page's curl line makes a group, whose charts then follow each batch", async () => {
  const service = await startService();
  const { page } = await open(service.url);
  await promisify(exec)(await page.locator(".empty pre").innerText(), { env: { PATH: process.env.PATH } });
  await page.getByRole("link", { name: "billing" }).click();
  await chart(page, "Input rate").getByText("Input 100/s").waitFor();

  service.clock.advance(1000);
  await service.group().report({ records: 321, processingMs: 654 });
  await chart(page, "Input rate").getByText("Input 321/s").waitFor();
  expect(await waitForTexts(chart(page, "Processing time").locator(".key"))).toEqual(["Batch 654ms", "Interval 1s"]);

  service.clock.advance(10 * MINUTE_MS);
  expect(await waitForTexts(page.getByText("Nothing new for"))).toEqual(["Nothing new for 10m"]);
});

test("through an outage the last data stays, marked stale, until the service is back", async () => {
  const service = await startService();
  await service.group().report({ records: 100, processingMs: 200 });
  const { page } = await open(service.url);
  await page.getByRole("link", { name: "billing" }).waitFor();

  await page.context().setOffline(true);
  expect(await waitForTexts(page.getByRole("alert"))).toEqual([
    expect.stringMatching(/^Not updated since .* does not answer/),
  ]);
  expect(await page.getByRole("link", { name: "billing" }).isVisible()).toBe(true);

  await page.context().setOffline(false);
  await page.getByRole("alert").waitFor({ state: "detached" });
});

test("one hot shard among 10,000 comes first, and ids that look like markup stay text", async () => {
  const service = await startService();
  const quiet = Array.from({ length: 9999 }, (_, id) => [id, { records: 100, lagRecords: 50 }]);
  const shards = { ...Object.fromEntries(quiet), [MARKUP]: { records: 90_000, lagRecords: 8_000_000 } };
  const stages = [{ name: MARKUP, busyTimeMsPerSecond: 900 }];
  await service.group().report({ worker: MARKUP, records: 1_089_900, processingMs: 700, shards, stages });

  const { page, errors } = await open(`${service.url}/#/orders/billing`);
  const rows = await waitForTexts(region(page, "Shards").locator("tbody tr"));
  expect(rows[0]).toBe(`${MARKUP} hot ${MARKUP} 8M 90k`);
  expect(await page.locator(".shard-bars rect.warning").count()).toBe(1);
  expect(await waitForTexts(region(page, "Stages").locator("h3"))).toEqual([MARKUP]);
  await chart(page, "Input rate").getByText("Input 1,089,900/s").waitFor();
  expect(await page.locator("main img").count()).toBe(0);
  expect(errors).toEqual([]);
});
