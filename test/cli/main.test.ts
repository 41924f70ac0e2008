import { expect, test } from "vitest";
import { startService } from "../support/service.ts";
import { fileWith, headgate } from "./command.ts";

async function served() {
  const service = await startService();
  return { ...service, run: (args, input = "") => headgate(args, { url: service.url, input }) };
}

/** Seven minutes of batches, with this much lag throughout. */
async function work({ group, clock }, lagByGroup, worker = "w1") {
  for (let batch = 0; batch < 14; batch++) {
    clock.advance(30_000);
    for (const [name, lagMs] of Object.entries(lagByGroup)) {
      const shards = { 0: { records: 300, lagMs } };
      await group(name).report({ worker, batchIntervalMs: 30_000, records: 300, processingMs: 9000, shards });
    }
  }
}

test("--help lists every command and the exit codes", async () => {
  const { stdout, code } = await headgate(["--help"]);
  const listed = stdout.match(/(?<=^ {2})[a-z]+(?= +\S)/gm);
  expect(listed).toEqual(expect.arrayContaining(["serve", "demo", "dashboard", "status", "limits", "policy", "tune"]));
  expect([stdout.includes("Exit codes"), code]).toEqual([true, 0]);
});

test.each([
  [["stats"], "Did you mean status?"],
  [["limits", "billing"], "Give STREAM/GROUP"],
  [["tune", "x.csv", "--interval", "5"], "such as 500ms or 5s"],
  [["tune", "missing.csv"], "missing.csv: no such file"],
])("the mistake in %j exits with 4 and says what to do", async (args, message) => {
  const { stdout, stderr, code } = await headgate(args);
  expect(stderr).toContain(message);
  expect([stdout, code]).toEqual(["", 4]);
});

test("a service that has stopped exits with 5", async () => {
  const { run, close } = await served();
  await close();
  expect(await run(["status"])).toMatchObject({ code: 5, stderr: expect.stringContaining("headgate serve") });
});

test("a URL that leads elsewhere exits with 6", async () => {
  const { url } = await served();
  expect((await headgate(["limits", "orders/billing"], { url: `${url}/elsewhere` })).code).toBe(6);
});

test("status lists the worst group first, and exits with the health", async () => {
  const service = await served();
  await work(service, { billing: 0, search: 900_000 });
  const all = await service.run(["status"]);
  expect(all.stdout).toMatch(/^GROUP.*\norders\/search +critical.*lag-high.*\norders\/billing +ok/);
  expect(all.code).toBe(2);

  const healthy = await service.run(["status", "orders/billing", "--json"]);
  expect([JSON.parse(healthy.stdout).health, healthy.code]).toEqual(["ok", 0]);
  const missing = await service.run(["status", "orders/nothing"]);
  expect(missing).toMatchObject({ code: 3, stdout: expect.stringContaining("There is no group") });
});

test("status marks the likely cause, and tells when records expire", async () => {
  const service = await served();
  await service.group("search").setPolicy({ maxRatePerWorker: 10, alarms: { retentionMs: 86_400_000 } });
  await work(service, { search: 900_000 });
  const { stdout } = await service.run(["status", "orders/search"]);
  expect(stdout.match(/\S+(?= \(the likely cause\))/g)).toEqual(["cap-binding"]);
  expect(stdout).toMatch(/records expire in +23h 45m/);
});

test("a worker's name cannot reorder or recolour the terminal", async () => {
  const service = await served();
  await work(service, { search: 900_000 }, "w\u202e1");
  const { stdout } = await service.run(["status", "orders/search"]);
  expect(stdout).toContain("critical lag-high");
  expect(stdout).toContain("w\\u202e1");
  expect((await service.run(["limits", "\u001b[31m"])).stderr).toContain('"\\u001b[31m" is not a group');
});

test("limits shows what the service would answer", async () => {
  const { run, group } = await served();
  await group().setPolicy({ batchIntervalMs: 500, initialRate: 1000, maxRatePerShard: 300 });
  const args = ["limits", "orders/billing", "--worker", "w1", "--shards", "a, b"];
  expect((await run(args)).stdout).toMatch(/limitedBy +maxRatePerShard.*a +150\n +b +150/s);
  expect(JSON.parse((await run([...args, "--json"])).stdout)).toEqual(await group().get("limits?worker=w1&shards=a,b"));
});

test("policy set merges, removes and replaces, and policy get shows the origins", async () => {
  const { run, group } = await served();
  const overrides = async () => (await group().get("policy")).overrides;
  await group().setPolicy({ initialRate: 50, maxRatePerWorker: 900 });
  await run(["policy", "set", "orders/billing", "maxRatePerShard=2,000", "alarms.lagMs=5min", "maxRatePerWorker=null"]);
  expect(await overrides()).toEqual({ initialRate: 50, maxRatePerShard: 2000, alarms: { lagMs: 300_000 } });
  expect((await run(["policy", "get", "orders/billing"])).stdout).toMatch(
    /mode +enforce +default.*2000 +api|2000 +api.*mode +enforce +default/s,
  );

  await run(["policy", "set", "orders/billing", "--file", "-", "--replace"], '{"mode": "observe"}');
  expect(await overrides()).toEqual({ mode: "observe" });
  const refused = await run(["policy", "set", "orders/billing", "maxRate=5"]);
  expect(refused).toMatchObject({ code: 4, stderr: "maxRate: is not a known field\n" });
});

test("policy import changes nothing until --apply, which also removes a cap that the file turns off", async () => {
  const { run, group } = await served();
  await group().setPolicy({ maxRatePerShard: 7, mode: "observe" });
  const file = fileWith(`spark.streaming.backpressure.enabled true
spark.streaming.kafka.maxRatePerPartition 0
spark.ssl.keyPassword hunter2`);
  const { stdout } = await run(["policy", "import", file]);
  expect(stdout).toMatch(/No bearing on rate control\n +spark.ssl.keyPassword\n/);
  expect(stdout).not.toContain("hunter2");
  expect((await group().get("policy")).overrides).toEqual({ maxRatePerShard: 7, mode: "observe" });

  const applied = await run(["policy", "import", file, "--apply", "orders/billing", "--json"]);
  expect(JSON.parse(applied.stdout).policy).toEqual({ estimator: "pid" });
  expect((await group().get("policy")).overrides).toEqual({ estimator: "pid", mode: "observe" });
});

test("a page of history goes through tune, and its output into policy set", async () => {
  const service = await served();
  await work(service, { billing: 0 });
  const tuned = await service.run(["tune", "-", "--json"], JSON.stringify(await service.group().get("history")));
  const { history, cost, recommendation } = JSON.parse(tuned.stdout);
  expect([history.worker, history.batches, cost.perRecordMs, tuned.code]).toEqual(["w1", 14, expect.closeTo(30), 0]);

  await service.run(["policy", "set", "orders/billing", "--file", "-"], tuned.stdout);
  expect((await service.group().get("policy")).overrides).toEqual(recommendation.policy);
});

test("tune exits with 3 where it cannot recommend anything", async () => {
  const { stdout, code } = await headgate(["tune", "-", "--interval", "1s"], { input: "records,processingMs\n5,9" });
  expect(stdout).toContain("too few to learn a cost");
  expect(code).toBe(3);
});

test("tune does not write its report over the history", async () => {
  const file = fileWith("records,processingMs\n5,9");
  expect(await headgate(["tune", file, "--html", file])).toMatchObject({ code: 4, stdout: "" });
});
