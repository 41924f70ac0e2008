import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { launchBrowser, openPage } from "../../support/browser.ts";
import { fileWith, headgate } from "../command.ts";

async function openReport(rows) {
  const html = fileWith("", "report.html");
  const input = rows.map((row) => JSON.stringify(row)).join("\n");
  const { stdout } = await headgate(["tune", "-", "--json", "--html", html], { input });
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  return { result: JSON.parse(stdout), ...(await openPage(browser, pathToFileURL(html).href)) };
}

const lines = readFileSync("test/fixtures/spark/dstream-batches.jsonl", "utf8").trim().split("\n");
const batches = lines.map((line) => JSON.parse(line));

test("the report draws its charts from one file, and shows a user's text as text", async () => {
  const worker = "</script><img src=x onerror=alert(1)><!--";
  const { page, requests, errors, result } = await openReport(batches.map((batch) => ({ ...batch, worker })));
  await page.locator("canvas").first().waitFor();
  expect(await page.locator("canvas").count()).toBe(3);
  expect(await page.locator("header.title").textContent()).toContain(`80 batches of worker ${worker}`);
  expect(JSON.parse(await page.locator("pre").first().textContent())).toEqual(result.recommendation.policy);
  expect(await page.locator("tbody tr").count()).toBe(result.comparison.length);
  expect([requests.length, errors, await page.locator("img").count()]).toEqual([1, [], 0]);
});

test("the report of too short a history says so", async () => {
  const { page, errors } = await openReport(batches.slice(0, 1));
  expect(await page.locator("main").textContent()).toContain("too few to learn a cost");
  expect(errors).toEqual([]);
});
