import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { EXIT } from "../../cli/failure.ts";
import { startDynamoDb } from "../../cli/local/dynamodb.ts";
import { caller } from "../support/caller.ts";

function dataFolder() {
  const folder = mkdtempSync(join(tmpdir(), "headgate-"));
  onTestFinished(() => rmSync(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}

function spawnServer(env, ...options) {
  const child = spawn(process.execPath, ["--import", "tsx", "cli/main.ts", "serve", ...options], {
    env: { ...process.env, PORT: "0", ...env },
  });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return { child, exited };
}

async function serve(env) {
  const { child, exited } = spawnServer(env);
  const lines = [];
  await new Promise((resolve) =>
    createInterface(child.stdout).on("line", (line) => lines.push(line) && line.includes("curl") && resolve()),
  );
  const [url] = /http:\/\/[\d.:]+/.exec(lines[0]);
  return {
    child,
    exited,
    url,
    curl: lines.find((line) => line.includes("curl")),
    ...caller({ request: (path, init) => fetch(url + path, init) }),
  };
}

async function refusal(env) {
  const { child, exited } = spawnServer(env);
  return { message: await text(child.stderr), code: (await exited)[0] };
}

test("the curl line that it prints works, and Ctrl-C ends it cleanly", async () => {
  const { curl, child, exited } = await serve({ HEADGATE_DATA_DIR: dataFolder() });
  expect(JSON.parse(execSync(curl, { stdio: "pipe" })).counted).toBe(true);
  child.kill("SIGINT");
  expect((await exited)[0]).toBe(0);
});

test("after kill -9, every acknowledged report and policy is still there", async () => {
  const env = { HEADGATE_DATA_DIR: dataFolder() };
  const first = await serve(env);
  await first.group().setPolicy({ initialRate: 77 });
  const acknowledged = [];
  async function reportUntilKilled(worker) {
    for (let records = 1, cursor; ; records++) {
      ({ cursor } = await first.group().report({ worker, records, processingMs: 5, cursor }));
      if (acknowledged.push(`${worker} ${records}`) === 150) first.child.kill("SIGKILL");
    }
  }
  await Promise.allSettled(["a", "b", "c", "d"].map(reportUntilKilled));
  await first.exited;

  const second = await serve(env);
  const { batches } = await second.group().get("history");
  expect(acknowledged.length).toBeGreaterThanOrEqual(150);
  expect(batches.map(({ worker, records }) => `${worker} ${records}`)).toEqual(expect.arrayContaining(acknowledged));
  expect((await second.group().get("policy")).overrides).toEqual({ initialRate: 77 });
});

test("a port or a data folder in use gets a message of one line", async () => {
  const HEADGATE_DATA_DIR = dataFolder();
  const { url } = await serve({ HEADGATE_DATA_DIR });
  expect(await refusal({ HEADGATE_DATA_DIR })).toEqual({
    code: EXIT.badInput,
    message: expect.stringMatching(/^The data folder .* is in use.*\n$/),
  });
  expect(await refusal({ HEADGATE_DATA_DIR: dataFolder(), PORT: new URL(url).port })).toEqual({
    code: EXIT.badInput,
    message: expect.stringMatching(/^Port \d+ is in use.*\n$/),
  });
});

test("given another DynamoDB, servers create their table there and share it", async () => {
  const dynamoDb = await startDynamoDb();
  onTestFinished(dynamoDb.close);
  const env = { AWS_ENDPOINT_URL_DYNAMODB: dynamoDb.url };
  const [one, other] = [await serve(env), await serve(env)];
  await one.group().setPolicy({ initialRate: 77 });
  expect((await other.group().get("limits")).rate).toBe(77);
});

test("a web page cannot reach the embedded DynamoDB", async () => {
  const { url, close } = await startDynamoDb();
  onTestFinished(close);
  expect((await fetch(url, { method: "OPTIONS", headers: { origin: "https://elsewhere.example" } })).status).toBe(403);
});

test("with --json, the first line gives the address", async () => {
  const { child } = spawnServer({ HEADGATE_DATA_DIR: dataFolder() }, "--json");
  const [line] = await once(createInterface(child.stdout), "line");
  expect((await fetch(`${JSON.parse(line).url}/healthz`)).status).toBe(200);
});
