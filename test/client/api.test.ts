import { createServer } from "node:http";
import { build } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../cli/local/listen.ts";
import { createClient, HeadgateError } from "../../client/index.ts";
import { startService } from "../support/service.ts";
import { computeSignature } from "./signature.ts";

const HEARTBEAT = { records: 0, processingMs: 0, batchIntervalMs: 1000 };

async function serve(listener) {
  const { url, close } = await listen(createServer(listener));
  onTestFinished(close);
  return url;
}

/** Keeps requests from leaving the process. */
function intercepted() {
  const spy = vi.spyOn(globalThis, "fetch").mockImplementation(async () => Response.json({ maxRecords: 1 }));
  onTestFinished(() => spy.mockRestore());
  return spy.mock.calls;
}

test("each call reaches its route", async () => {
  const client = createClient({ url: `${(await startService()).url}/` });
  const group = client.group("orders", "billing");
  expect(await client.setBudget("database", 500)).toMatchObject({ rate: 500 });
  await group.replacePolicy({ initialRate: 7, budget: "database" });
  expect((await group.patchPolicy({ budget: null })).overrides).toEqual({ initialRate: 7 });
  expect(await group.report({ ...HEARTBEAT, worker: "a b+c", shards: { x: {} } })).toMatchObject({ rate: 7 });
  expect((await group.getLimits({ worker: "a b+c", shards: ["x"] })).shards).toEqual({ x: { maxRecords: 7 } });
  await group.report({ worker: "a b+c", records: 7, processingMs: 10 });
  expect((await group.getHistory({ limit: 5 })).batches).toMatchObject([{ records: 7 }]);
  expect((await group.getTimeline({ from: "2026-06-01T00:00:00+02:00" })).policyChanges).toHaveLength(3);
  expect(await group.getStatus()).toHaveProperty("health");
  expect((await client.listGroups()).groups).toMatchObject([{ group: "billing" }]);
  await group.leave("a b+c");
  await group.resetPolicy();
  expect((await group.getPolicy()).overrides).toEqual({});
  await group.retire();
  await client.deleteBudget("database");
  await expect(client.getBudget("database")).rejects.toMatchObject({ status: 404, isOutage: false });
});

test("limits for 10,000 shards are asked for in a body, since the gateway refuses a URL that long", async () => {
  const { url, call, group } = await startService();
  const shards = Array.from({ length: 10_000 }, (_, index) => `shardId-${String(index).padStart(12, "0")}`);
  const limits = await createClient({ url }).group("orders", "billing").getLimits({ shards });
  expect(Object.keys(limits.shards)).toEqual(shards);
  const { status, body } = await call("GET", `${group().path}/limits?shards=${shards.slice(0, 500)}`);
  expect([status, body.detail]).toEqual([400, expect.stringContaining("POST")]);
});

test("a refusal carries the service's problem", async () => {
  const group = createClient({ url: (await startService()).url }).group("orders", "billing");
  const error = await group.report({ ...HEARTBEAT, records: -1 }).catch((error) => error);
  expect(error).toBeInstanceOf(HeadgateError);
  expect(error.problem.errors).toMatchObject([{ field: "records" }]);
});

test.each([
  ["never answers", () => {}],
  ["stops halfway", (_request, response) => response.write("{")],
])("a service that %s is an outage at the deadline", async (_how, listener) => {
  const client = createClient({ url: await serve(listener), timeoutMs: 50 });
  await expect(client.listGroups()).rejects.toMatchObject({ isOutage: true, status: undefined });
});

test("an answer that waits while the event loop is blocked is no outage", async () => {
  const url = await serve((_request, response) => {
    response.end('{"groups":[]}');
    // Spends the whole deadline in one turn of the loop, as a handler that computes would.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  });
  expect(await createClient({ url, timeoutMs: 500 }).listGroups()).toEqual({ groups: [] });
});

test.each(["<html>Welcome</html>", "{}"])("a URL that answers %s is a mistake in the set-up", async (page) => {
  const group = createClient({ url: await serve((_request, response) => response.end(page)) }).group(
    "orders",
    "billing",
  );
  await expect(group.report(HEARTBEAT)).rejects.toMatchObject({
    isOutage: false,
    message: expect.stringContaining("URL"),
  });
});

test("a redirect is not followed", async () => {
  const paths = [];
  const url = await serve(
    (request, response) => paths.push(request.url) && response.writeHead(307, { location: "/x" }).end(),
  );
  await expect(createClient({ url }).listGroups()).rejects.toThrow("redirect");
  expect(paths).toEqual(["/v1/groups"]);
});

test.each([
  [{ url: "https://abc.execute-api.eu-west-2.example" }, "eu-west-2"],
  [{ url: "https://headgate.example/prod", region: "ap-south-1" }, "ap-south-1"],
  [{ url: "https://headgate.example" }, "us-east-1"],
])("with %j, calls are signed for %s", async (options, region) => {
  const calls = intercepted();
  const group = createClient(options).group("orders", "billing");
  await group.report(HEARTBEAT);
  await group.getLimits({ worker: "a b+c/é*", shards: ["0", "1"] });
  expect(calls).toHaveLength(2);
  for (const [url, request] of calls) {
    expect(url.href).toContain(`${options.url}/v1/`);
    expect(request.headers.authorization).toBe(await computeSignature(url, request, region));
  }
});

test("credentials that are missing are a mistake, and ones that are slow are an outage", async () => {
  const calls = intercepted();
  const listWith = (credentials) =>
    createClient({ url: "https://headgate.example", credentials, timeoutMs: 500 }).listGroups();
  await expect(listWith(() => new Promise(() => {}))).rejects.toMatchObject({ isOutage: true });
  const missing = Object.assign(new Error("none found"), { name: "CredentialsProviderError" });
  await expect(listWith(() => Promise.reject(missing))).rejects.toMatchObject({ isOutage: false });
  expect(calls).toEqual([]);
});

test("importing the client loads no package, and nothing of the server", async () => {
  const options = {
    entryPoints: ["client/index.ts"],
    bundle: true,
    write: false,
    platform: "node",
    packages: "external",
  };
  const { inputs } = (await build({ ...options, metafile: true })).metafile;
  const loaded = new Set(["client/index.ts"]);
  for (const file of loaded) {
    for (const { path, kind } of inputs[file]?.imports ?? []) if (kind === "import-statement") loaded.add(path);
  }
  const allowed =
    /^(node:|client\/|shared\/(\w+|contract\/(news|slots|source-fault)|control\/(open-batch|split|water-fill))\.ts$)/;
  expect([...loaded].filter((path) => !allowed.test(path))).toEqual([]);
  expect(loaded).toContain("client/kinesis/source.ts");
});
