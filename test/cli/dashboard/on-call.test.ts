// The dashboard as somebody uses it who has been paged, or who comes in the next morning.
import { expect, test, vi } from "vitest";
import { watch } from "../../../shared/service/watcher/run.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../shared/time.ts";
import { storePast } from "../../shared/timeline/minutes.ts";
import { START, startService } from "../../support/service.ts";
import { chart, PHONE, readChart, region, useBrowser, waitForTexts } from "./browser.ts";
import { podNames, reportEvery10s } from "./fleet.ts";

const open = useBrowser();
const groupUrl = ({ url }, query = "") => `${url}/#/orders/billing${query}`;
const BATCH = { records: 100, processingMs: 200 };

async function pass(service, minutes, reportAt = () => ({})) {
  for (let minute = 0; minute < minutes; minute++) {
    await reportEvery10s(service, ["a"], 1, (_, part) => ({ mode: undefined, ...reportAt(minute + part) }));
    await watch(service.service);
  }
}

test("a group that is well again shows its incident in the list, which tells its story in order", async () => {
  const service = await startService();
  await pass(service, 3);
  await service.group().setPolicy({ maxRatePerWorker: 10 });
  await pass(service, 8, (minutes) => ({ records: 100, processingMs: 400, lagRecords: Math.round(2400 * minutes) }));
  await service.group().setPolicy({});
  await pass(service, 7);
  const { page } = await open(service.url);
  expect(await waitForTexts(page.locator("tbody tr"))).toEqual([
    expect.stringMatching(/^OK billing orders Was critical Jun 1, 12:03, for \dm.*: Held by a cap/),
  ]);

  await page.getByRole("link", { name: "Was critical" }).click();
  await page.locator(".incident summary").click();
  const story = await waitForTexts(page.locator(".incident li"));
  expect(story[0]).toMatch(/^Jun 1, 12:03 maxRatePerWorker not set → 10/);
  expect(story).toContainEqual(expect.stringMatching(/^Jun 1, 12:0[67] Held by a cap from 12:0[67] to 12:12\./));
  expect(story).toContainEqual(expect.stringMatching(/^Jun 1, 12:11 Lag peaked at 19,200 records, or /));
});

test("an old peak is dated by its period, and a link with only a start opens", async () => {
  const service = await startService();
  await service.group().report(BATCH);
  const peakAt = START + 31 * MINUTE_MS;
  const figuresAt = (at) => ({ lagRecords: at >= peakAt && at < peakAt + MINUTE_MS ? 1_232_740 : 0 });
  const ref = { stream: "orders", group: "billing" };
  await storePast(service.service.table, ref, { from: START, to: START + 3 * HOUR_MS, figuresAt });
  service.clock.advance(6 * DAY_MS);
  const { page } = await open(groupUrl(service, "?from=2026-06-01T12:00Z"));
  expect(await readChart(page, "Lag", "Home", "ArrowRight", "ArrowRight", "ArrowRight")).toBe(
    "Jun 1, 12:30 to 12:40 UTC | Records 1,232,740",
  );
  expect(await page.getByText("not valid").count()).toBe(0);
});

test("the one slow worker of twenty is marked and first, also after another range or by a link", async () => {
  const service = await startService();
  const workers = podNames(20);
  await reportEvery10s(service, workers, 2, (worker, minutes) => ({
    processingMs: worker === 13 ? 9000 : 2000,
    lagRecords: Math.round(100 + 99 * Math.sin(7 * worker + minutes)),
  }));
  const { page } = await open(groupUrl(service, "?range=24h"));
  const [first] = await waitForTexts(region(page, "Workers").locator("tbody tr"));
  expect(first).toContain(`${workers[13]} active Slow worker`);
  await page.getByRole("button", { name: "By batch" }).click();
  await page.reload();
  await expect.poll(() => page.getByRole("combobox", { name: "Worker" }).inputValue()).toBe(workers[13]);
});

test("a critical group that cannot be read keeps its last verdict, marked stale, but not in metrics", async () => {
  const service = await startService();
  await pass(service, 6, () => ({ lagRecords: 500_000 }));
  const { client } = service.service.table;
  const send = client.send.bind(client);
  vi.spyOn(client, "send").mockImplementation((command, ...rest) =>
    JSON.stringify(command.input.ExpressionAttributeValues ?? {}).includes("group#orders/billing")
      ? Promise.reject(new Error("ProvisionedThroughputExceededException"))
      : send(command, ...rest),
  );
  for (let run = 0; run < 4; run++) {
    service.clock.advance(MINUTE_MS);
    await watch(service.service);
  }
  const { page } = await open(service.url);
  expect(await waitForTexts(page.locator("tbody tr"))).toEqual([
    expect.stringMatching(/^Critical billing orders .*stale.*Cannot be read now\. This is as of .*12:06:00 UTC/),
  ]);
  expect(await waitForTexts(page.locator(".pulse"))).toEqual(["Partly stale"]);
  expect(await (await fetch(`${service.url}/metrics`)).text()).toMatch(/headgate_health\S+ -1/);
});

test("beside a stuck shard, a hot one's backlog has its bar too", async () => {
  const service = await startService();
  for (let step = 1; step <= 30; step++) {
    service.clock.advance(10_000);
    const [stuck, hot, quiet] = [
      [0, 100],
      [900, 200],
      [100, 0],
    ].map(([records, gain]) => ({ records, lagRecords: gain * step }));
    await service.group().report({
      records: 1100,
      processingMs: 5000,
      batchIntervalMs: 10_000,
      shards: { stuck, hot, a: quiet, b: quiet },
    });
  }
  const { page } = await open(groupUrl(service));
  await page.locator(".shard-bars").waitFor();
  const heights = await page
    .locator(".shard-bars rect")
    .evaluateAll((bars) => bars.map((bar) => bar.getAttribute("height")));
  expect(heights).toEqual(["1", "1", "100", "50"]);
});

test("a policy is shown exactly, and a mute that has ended is not in force", async () => {
  const service = await startService();
  await service.group().setPolicy({ targetUtilization: 0.655, alarms: { lagMs: 3_723_000, mutedUntil: START + 1000 } });
  service.clock.advance(2000);
  await service.group().report(BATCH);
  const { page } = await open(groupUrl(service));
  expect((await waitForTexts(page.locator(".policy .set"))).sort()).toEqual([
    "alarms.lagMs API 1h 2m 3s",
    "targetUtilization API 65.5%",
  ]);
});

test("after a tap or the arrows there is a way back to the latest values, and a finger's drag zooms", async () => {
  const service = await startService();
  await reportEvery10s(service, ["a"], 20, () => ({}));
  const { page } = await open(groupUrl(service, "?range=minutes"), PHONE);
  const [latest, back] = [
    await readChart(page, "Input rate"),
    page.getByRole("button", { name: "Back to the latest" }),
  ];
  const over = chart(page, "Input rate").locator(".u-over");
  await over.tap({ position: { x: 20, y: 50 } });
  await back.tap();
  expect(await readChart(page, "Input rate")).toBe(latest);
  expect(await readChart(page, "Input rate", "Home")).not.toBe(latest);
  await back.waitFor();
  expect(await readChart(page, "Input rate", "Escape")).toBe(latest);

  const { x, y } = await over.boundingBox();
  const screen = await page.context().newCDPSession(page);
  for (const [type, left] of [["touchStart", 40], ["touchMove", 90], ["touchMove", 160], ["touchEnd"]]) {
    await screen.send("Input.dispatchTouchEvent", { type, touchPoints: left ? [{ x: x + left, y: y + 50 }] : [] });
  }
  await page.waitForURL(/\?from=2026-06-01T12.*&to=2026-06-01T12/);
});

test("stages whose long names begin alike are told apart", async () => {
  const service = await startService();
  const ends = ["parse", "validate", "enrich", "score", "price", "join", "write"];
  const stages = ends.map((end) => ({
    name: `com.example.payments.pipeline.settlement.nightly.Stage -> ${end}`,
    busyTimeMsPerSecond: 100,
  }));
  await service.group().report({ records: 100, stages });
  const { page } = await open(groupUrl(service));
  const titles = await waitForTexts(page.locator(".stage-graph h3"));
  expect(titles).toEqual(ends.map((end) => expect.stringMatching(new RegExp(`^….{0,20}${end}$`))));
});

test("the list is filtered by a pause, and going back to it returns to the same place", async () => {
  const service = await startService();
  for (let index = 10; index < 35; index++) await service.group(`group-${index}`).report(BATCH);
  await service.group("group-20").setPolicy({ paused: true });
  await service.group("group-20").report({ ...BATCH, completedAt: service.clock.advance(10_000) });
  const { page } = await open(service.url);
  const last = page.getByRole("link", { name: "group-34" });
  await last.scrollIntoViewIfNeeded();
  const place = await page.evaluate(() => scrollY);
  expect(place).toBeGreaterThan(0);
  await last.click();
  await region(page, "Policy").waitFor();
  await page.goBack();
  await expect.poll(() => page.evaluate(() => scrollY)).toBe(place);

  await page.getByRole("searchbox").fill("paused");
  await expect.poll(() => waitForTexts(page.locator("tbody .name"))).toEqual(["group-20 orders"]);
});
