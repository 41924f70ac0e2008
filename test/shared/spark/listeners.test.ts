import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { START, startService } from "../../support/service.ts";

const EVENT = { timestamp: START - 9000, batchDuration: 800, numInputRows: 400, idleAt: START };

const runListeners = (url) =>
  promisify(execFile)("python3", ["test/shared/spark/pyspark_stand_in.py", JSON.stringify(EVENT)], {
    env: { ...process.env, HEADGATE_URL: url, no_proxy: "*" },
  });

test("the example listeners report batches and idleness", async () => {
  const { url, group } = await startService();
  expect((await runListeners(url)).stderr).toBe("");
  expect((await group("billing").get("history")).batches).toMatchObject([{ records: 400, batchIntervalMs: 2000 }]);
  expect((await group("billing").get("status")).workers).toMatchObject([{ lastReportAt: START }]);
  expect((await group("search").get("history")).batches).toMatchObject([{ records: 5000, schedulingDelayMs: 13 }]);
});

test("they only log when the service is down", async () => {
  const { url, close } = await startService();
  await close();
  expect((await runListeners(url)).stderr.match(/Headgate: /g)).toHaveLength(3);
});
