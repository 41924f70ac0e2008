// What every client must do. Each case runs against the TypeScript client and the Python one, in real time.
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { describe, expect, onTestFinished, test } from "vitest";
import { listen } from "../../cli/local/listen.ts";
import { consume } from "../../client/index.ts";
import { nextSlotTime } from "../../shared/contract/slots.ts";
import { sumBy } from "../../shared/numbers.ts";
import { fixedRate, listSource, PATIENCE_MS } from "../client/world.ts";
import { python, startPython, until } from "../support/python.ts";
import { startService } from "../support/service.ts";

const INTERVAL_MS = 50;
/** 100 records a batch, and 50 at the fallback rate. */
const RATE = 2000;

function startTypeScriptWorker({ backlogs, failures = 0, bad = [], skips, ...options }) {
  const stopping = new AbortController();
  const batches = [];
  const done = consume({
    stream: "orders",
    group: "billing",
    timeoutMs: PATIENCE_MS,
    signal: stopping.signal,
    onEvent() {},
    source: listSource(backlogs),
    handler(records) {
      if (batches.push(records) <= failures) throw new Error("The sink is down.");
      if (records.some((record) => bad.includes(record))) throw new SyntaxError("A record is malformed.");
    },
    isPermanent: (error) => error instanceof SyntaxError,
    deadLetter: skips && ((record) => batches.push([`dead ${record}`])),
    ...options,
  });
  done.catch(() => {});
  onTestFinished(() => stopping.abort());
  return { batches: () => batches, done, stop: () => stopping.abort() ?? done };
}

function startPythonWorker(options) {
  const { lines, done, stop } = startPython(["test/python/list_worker.py", JSON.stringify(options)]);
  return { batches: () => lines.map((line) => JSON.parse(line)), done, stop };
}

/** The real service behind a door. `door.answer` replaces the service, and `door.change` edits its limits. */
async function startDoor(policy = {}) {
  const service = await startService({ now: Date.now });
  const group = service.group();
  await group.setPolicy(fixedRate(RATE, policy));
  const door = { requests: [], left: [], answer: undefined, change: { hold: undefined } };
  const served = [];
  async function serve(request) {
    const { method, url } = request;
    const body = (await request.text()) || undefined;
    if (method === "DELETE") door.left.push(new URL(url).searchParams.get("worker"));
    else door.requests.push(JSON.parse(body));
    if (door.answer) return door.answer();
    const answering = service.app.request(url, { method, body });
    served.push(answering);
    const answer = await answering;
    return answer.status === 200 ? Response.json({ ...(await answer.json()), ...door.change }) : answer;
  }
  const { url, close } = await listen(createServer(getRequestListener(serve, { overrideGlobalObjects: false })));
  // The service's database must outlive the requests that are under way.
  onTestFinished(async () => {
    door.answer = answerWith(503);
    await close();
    await Promise.all(served);
  });
  return { url, door, group };
}

const answerWith =
  (status, headers = {}) =>
  () =>
    Response.json({ message: "Not now" }, { status, headers });

describe.each([
  ["TypeScript", startTypeScriptWorker],
  ["Python", startPythonWorker],
])("the %s client", (_, startClient) => {
  function startWorker(url, options = {}) {
    const worker = startClient({ url, batchIntervalMs: INTERVAL_MS, backlogs: { a: 1e6, b: 1e6 }, ...options });
    const sizes = () => worker.batches().map(({ length }) => length);
    const untilBatchesOf = (size, count = 3) => {
      const from = sizes().length;
      return until(() => sizes().filter((each, index) => index >= from && each === size).length >= count);
    };
    return { ...worker, sizes, untilBatchesOf };
  }

  test("keeps to the total and to each shard's cap, skips no record, and reports its lag", async () => {
    const { url, door } = await startDoor({ maxRatePerShard: 1600 });
    const worker = startWorker(url, { backlogs: { a: 1e6, b: 30 } });
    await until(() => worker.batches().flat().includes("b29"));
    await worker.untilBatchesOf(80);
    await worker.stop();

    const fromShard = (id, records) => records.filter((record) => record.startsWith(id));
    expect(Math.max(...worker.sizes())).toBeLessThanOrEqual(100);
    expect(Math.max(...worker.batches().map((batch) => fromShard("a", batch).length))).toBe(80);
    for (const id of ["a", "b"]) {
      const read = fromShard(id, worker.batches().flat());
      expect(read).toEqual(read.map((_, index) => `${id}${index}`));
    }
    expect(door.requests.at(-1)).toMatchObject({ cursor: expect.any(String), shards: { b: { lagRecords: 0 } } });
  });

  test("says in its first request, and in no other, that it has started", async () => {
    const { url, door } = await startDoor();
    startWorker(url);
    await until(() => door.requests.length >= 4);
    expect(door.requests.slice(0, 4).map(({ started = false }) => started)).toEqual([true, false, false, false]);
  });

  test("says that its batches may overrun their interval", async () => {
    const { url, door } = await startDoor();
    startWorker(url);
    await until(() => door.requests.length > 0);
    expect(door.requests[0].elastic).toBe(true);
  });

  test("reads nothing while its group is paused, and goes on afterwards", async () => {
    const { url, door, group } = await startDoor({ paused: true });
    const worker = startWorker(url);
    await until(() => door.requests.length > 5);
    expect(worker.batches()).toEqual([]);
    await group.setPolicy(fixedRate(RATE));
    await worker.untilBatchesOf(100);
  });

  test.each([503, 429, 403])("answered %i in mid-run, falls back and then recovers", async (status) => {
    const { url, door } = await startDoor();
    door.change.validForMs = 1000;
    const worker = startWorker(url);
    await worker.untilBatchesOf(100);
    door.answer = answerWith(status);
    await worker.untilBatchesOf(50);
    door.answer = undefined;
    await worker.untilBatchesOf(100);
    expect(Math.max(...worker.sizes())).toBe(100);
  });

  test("reads on at its full limits while a request hangs", async () => {
    const { url, door } = await startDoor();
    door.change.validForMs = PATIENCE_MS;
    const worker = startWorker(url);
    await worker.untilBatchesOf(100);
    door.answer = () => new Promise(() => {});
    const sent = door.requests.length;
    await worker.untilBatchesOf(100, 20);
    expect(door.requests.length - sent).toBeLessThanOrEqual(1);
  });

  test("at its start, raises a refusal but rides out an outage at its start rate", async () => {
    const { url, door } = await startDoor();
    door.answer = answerWith(403);
    await expect(startWorker(url).done).rejects.toThrow("Headgate answered 403");
    door.answer = answerWith(503);
    const worker = startWorker(url, { startRate: 140 });
    await worker.untilBatchesOf(7);
    expect(Math.max(...worker.sizes())).toBe(7);
  });

  test("follows no redirect", async () => {
    const [here, elsewhere] = [await startDoor(), await startDoor()];
    const worker = startWorker(here.url);
    await worker.untilBatchesOf(100);
    here.door.answer = answerWith(307, { Location: `${elsewhere.url}/v1/streams/orders/groups/billing/reports` });
    const sent = here.door.requests.length;
    await until(() => here.door.requests.length > sent + 1);
    expect(elsewhere.door.requests).toEqual([]);
  });

  test("gives a failed batch to the handler again, and reports the failure", async () => {
    const { url, group } = await startDoor();
    const worker = startWorker(url, { backlogs: { a: 60 }, failures: 1 });
    await until(() => worker.batches().slice(1).flat().length === 60);
    await worker.stop();
    const [failed, ...rest] = worker.batches();
    expect(rest.flat()).toEqual(failed);
    expect((await group.get("history")).batches.at(-1)).toMatchObject({ records: 60, failed: true });
  });

  test("stops only the shard of a bad record, and names it", async () => {
    const { url, door } = await startDoor();
    const worker = startWorker(url, { backlogs: { a: 500, b: 500 }, bad: ["a37"] });
    await until(() => worker.batches().flat().includes("b499") && door.requests.at(-1).shards.a.failing);
    expect(worker.batches().flat()).not.toContain("a499");
  });

  test("gives bad records to its dead letters and no others, although the sink fails too", async () => {
    const { url } = await startDoor();
    const bad = ["a0", "a37", "a38", "b199"];
    const worker = startWorker(url, { backlogs: { a: 200, b: 200 }, bad, failures: 6, skips: true });
    const stored = () =>
      worker
        .batches()
        .slice(6)
        .filter((batch) => !batch.some((record) => bad.includes(record)))
        .flat();
    await until(() => stored().length >= 400);
    for (const id of ["a", "b"]) {
      const all = Array.from({ length: 200 }, (_, index) => `${id}${index}`);
      const ofShard = stored().filter((record) => record.replace("dead ", "").startsWith(id));
      expect(ofShard).toEqual(all.map((record) => (bad.includes(record) ? `dead ${record}` : record)));
    }
  });

  test("reads less at its fallback rate while its batches fail", async () => {
    const { url, door } = await startDoor();
    door.answer = answerWith(503);
    const worker = startWorker(url, { startRate: 2000, failures: 1 });
    await until(() => worker.sizes().length > 2);
    expect(worker.sizes().slice(0, 2)).toEqual([100, 50]);
  });

  test("holds reports that are no news, and has each counted once, also across an outage", async () => {
    const { url, door, group } = await startDoor();
    const hold = { forMs: PATIENCE_MS, maxReports: 10, lateMs: 1e6, slowMs: 1e6, slowMsPerRecord: 0, fastMs: 0 };
    door.change = { hold, validForMs: PATIENCE_MS };
    const worker = startWorker(url, { worker: "w" });
    await until(() => door.requests.some(({ earlier }) => earlier?.length === 9));
    door.answer = answerWith(503);
    const sent = door.requests.length;
    await until(() => door.requests.length > sent);
    door.answer = undefined;
    await until(() => door.requests.length > sent + 2);
    await worker.stop();
    expect(door.requests.length).toBeLessThan(worker.batches().length / 2);
    expect(sumBy((await group.get("history")).batches, ({ records }) => records)).toBe(worker.batches().flat().length);
  });

  test("takes the policy's interval, or else 1 s", async () => {
    for (const batchIntervalMs of [70, undefined]) {
      const { url, group } = await startDoor({ batchIntervalMs });
      const worker = startWorker(url, { batchIntervalMs: undefined });
      await until(() => worker.batches().length > 0);
      await worker.stop();
      expect((await group.get("history")).batches[0].batchIntervalMs).toBe(batchIntervalMs ?? 1000);
    }
  });

  test("has a name of its own on a shared host, and leaves the group under it", async () => {
    const { url, door } = await startDoor();
    const workers = [startWorker(url), startWorker(url)];
    await until(() => workers.every(({ batches }) => batches().length > 0));
    await Promise.all(workers.map(({ stop }) => stop()));
    const names = [...new Set(door.requests.map(({ worker }) => worker))];
    expect(names).toHaveLength(2);
    expect(door.left.toSorted()).toEqual(names.toSorted());
  });
});

test("the Python client begins its batches in the slot that the TypeScript client would", async () => {
  const { url, door } = await startDoor();
  door.change.startInMs = 300;
  const dueTimes = [0, 250, 390, 410, 1290, 7500];
  const script = `
import json, time
from headgate.api import Api
from headgate.reporter import Reporter
time.monotonic = lambda: 0
reporter = Reporter(Api("orders", "billing", "${url}", None, ${PATIENCE_MS}), "w", 1000, 10, None)
reporter.start({"records": 0, "processingMs": 0, "shards": {}})
print(json.dumps([round(1000 * reporter.next_start(due_ms / 1000 - 1, False)) for due_ms in ${JSON.stringify(dueTimes)}]))`;
  const { stdout } = await python(["-c", script]);
  expect(JSON.parse(stdout)).toEqual(dueTimes.map((dueAt) => nextSlotTime(300, dueAt, 1000)));
});

test("a Python job in observe mode is not slowed by an outage, ends when it is drained, and says that it is done", async () => {
  const { url, group } = await startService({ now: Date.now });
  const script = `
import sys, headgate
class Job:
    left = 9000
    def lags(self): return {"0": self.left}
    def fetch(self, shares, timeout_s): pass
    def read(self, shard, most): return [0] * min(most, self.left)
    def commit(self, counts): self.left -= counts.get("0", 0)
    def is_drained(self): return self.left == 0
    def close(self): pass
headgate.consume(Job(), lambda records: print(len(records)), stream="orders", group="billing", url=sys.argv[1],
                 mode="observe", batch_interval_ms=200, timeout_ms=${PATIENCE_MS})`;
  const closed = await listen(createServer());
  await closed.close();
  expect((await python(["-c", script, closed.url])).stdout).toBe("500\n2000\n6500\n");

  await group().setPolicy({ paused: true });
  await python(["-c", script, url]);
  expect(await group().get("status")).toMatchObject({ health: "ok", workers: [{ state: "done" }] });
});
