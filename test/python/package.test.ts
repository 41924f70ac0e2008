import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { isNews } from "../../shared/contract/news.ts";
import { fileWith } from "../cli/command.ts";
import { fixedRate } from "../client/world.ts";
import { startGateway } from "../support/gateway.ts";
import { python, startPython, until } from "../support/python.ts";
import { startService } from "../support/service.ts";

const startWorker = (options, env) =>
  startPython(
    ["test/python/list_worker.py", JSON.stringify({ backlogs: { a: 1e6 }, batchIntervalMs: 50, ...options })],
    env,
  );

async function startSignedService() {
  const { app, group } = await startService({ now: Date.now });
  await group().setPolicy(fixedRate(2000));
  return startGateway(app);
}

test("the package installs with its types, under the project's version", async () => {
  const folder = dirname(fileWith(""));
  const [source, target] = [join(folder, "source"), join(folder, "target")];
  cpSync("python", source, { recursive: true });
  await python(["-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target", target, source]);
  const script = "import headgate, importlib.metadata as found; print(found.version('headgate'))";
  expect((await python(["-c", script], { PYTHONPATH: target })).stdout.trim()).toBe(manifest.version);
  expect(existsSync(join(target, "headgate/py.typed"))).toBe(true);
});

test("a share that is more than the source keeps in memory is handled in parts, and never passed", async () => {
  const script = `
import threading, time
from headgate.handling import Handling
from headgate.loop import _read_shares

class Source:
    def lags(self): return {"a": 1000}
    def fetch(self, shares, timeout_s): pass
    def read(self, shard, most): return [0] * min(most, 40)
    def commit(self, counts): pass
    def is_full(self): return True

sizes = []
handling = Handling(Source(), lambda records: sizes.append(len(records)), None, None)
batch, _ = _read_shares(handling, {"a": 100}, time.monotonic() + 3600, threading.Event())
print(sizes, batch.counts["a"])`;
  expect((await python(["-c", script])).stdout.trim()).toBe("[40, 40, 20] 100");
});

test("Python and TypeScript agree on what is news", async () => {
  const small = fc.nat(12);
  const byShard = (field) => fc.dictionary(fc.constantFrom("a", "b"), fc.record({ [field]: small }));
  const hold = fc.record({ lateMs: small, slowMs: small, slowMsPerRecord: fc.nat(2), fastMs: small });
  const limits = fc.record({ maxRecords: small, shards: byShard("maxRecords"), hold: fc.option(hold) });
  const failed = fc.nat(9).map((roll) => roll === 0);
  const report = fc.record({ records: small, processingMs: fc.nat(6), shards: byShard("records"), failed });
  const cases = fc.sample(fc.tuple(limits, report), { numRuns: 2000, seed: 1 });
  const script = `import json, sys
from headgate.limits import is_news
print(json.dumps([is_news(*case) for case in json.load(open(sys.argv[1]))]))`;
  const answers = JSON.parse((await python(["-c", script, fileWith(JSON.stringify(cases))])).stdout);
  expect(answers).toEqual(cases.map((each) => isNews(...each)));
  expect(new Set(answers).size).toBe(2);
});

test("every call passes a gateway that checks signatures, and none does with another secret", async () => {
  const { env, accepted } = await startSignedService();
  const worker = startWorker({ worker: "pod a+b/é*~" }, { ...env, AWS_SESSION_TOKEN: "token" });
  await until(() => worker.lines.length > 2);
  await worker.stop();
  expect(worker.log).toBe("");
  expect(accepted.at(-1)).toMatchObject({ method: "DELETE", sessionToken: "token" });
  await expect(startWorker({}, { ...env, AWS_SECRET_ACCESS_KEY: "another" }).done).rejects.toThrow("answered 403");
});

test("credentials that cannot be refreshed are an outage, and none at all are a mistake", async () => {
  const { env } = await startSignedService();
  // They expire so soon that botocore refreshes them for each request.
  const Expiration = new Date(Date.now() + 300_000);
  const keys = fileWith(JSON.stringify({ Version: 1, AccessKeyId: "local", SecretAccessKey: "local", Expiration }));
  const bare = {
    ...env,
    AWS_ACCESS_KEY_ID: "",
    AWS_SHARED_CREDENTIALS_FILE: fileWith(""),
    AWS_CONFIG_FILE: fileWith(""),
  };
  await expect(startWorker({}, bare).done).rejects.toThrow("There are no AWS credentials");

  const worker = startWorker({}, { ...bare, AWS_CONFIG_FILE: fileWith(`[default]\ncredential_process = cat ${keys}`) });
  await until(() => worker.lines.length > 0);
  const goodKeys = readFileSync(keys);
  writeFileSync(keys, "");
  const batchesBefore = worker.lines.length;
  await until(() => worker.log.includes("cannot be refreshed") && worker.lines.length > batchesBefore + 5);
  writeFileSync(keys, goodKeys);
  await until(() => worker.log.includes("answers again"));
  await worker.stop();
});

test.each([
  [{ url: "http://headgate.test" }, "must start with https://"],
  [{}, "Set HEADGATE_URL"],
  [{ batchIntervalMs: 0 }, "batch_interval_ms at least 1"],
])("the mistake in %o is named", async (options, message) => {
  await expect(startWorker(options, { HEADGATE_URL: "" }).done).rejects.toThrow(message);
});
