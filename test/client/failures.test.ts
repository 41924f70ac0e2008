import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { logTrouble } from "../../client/index.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { shardId } from "../support/kinesis.ts";
import { startService } from "../support/service.ts";
import { startKinesisWorld } from "./kinesis-world.ts";
import { fixedRate, listSource, startWorld } from "./world.ts";

const hang = () => new Promise(() => {});
const refuse = (bad) => (records) => records.includes(bad) && Promise.reject(new Error("bad record"));

test("a bad record stops only its shard, and the event, stderr and the status name its place", async () => {
  const { clock, group, flow, startReader } = await startKinesisWorld({ shards: 2 });
  let bad;
  function sink(records) {
    bad ??= records.find(({ data }) => Number(data) === 130);
    if (records.some(({ sequenceNumber }) => sequenceNumber === bad?.sequenceNumber)) throw new Error("bad record");
  }
  const worker = startReader({ sink });
  await flow(40);
  const lately = worker.batches.filter(({ at }) => at > clock.now() - 10_000).flatMap(({ records }) => records);
  expect(new Set(lately.map(({ shard }) => shard))).toEqual(
    new Set([0, 1].map(shardId).filter((id) => id !== bad.shard)),
  );

  const event = worker.findEvents("batch-failed").at(-1);
  expect(event).toMatchObject({ shard: bad.shard, position: bad.sequenceNumber });
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  logTrouble(event);
  const naming = new RegExp(`(?=.*${bad.shard})(?=.*${bad.sequenceNumber})`);
  expect(warn.mock.calls[0][0]).toMatch(naming);
  expect(JSON.stringify((await group().get("status")).findings)).toMatch(naming);
});

test("a bad record leaves the rate to the other shards", async () => {
  const { clock, startWorker } = await startWorld();
  async function sink(records) {
    await clock.sleep(10 + records.length);
    await refuse("a3000")(records);
  }
  const worker = startWorker({ source: listSource({ a: Infinity, b: Infinity }), sink });
  await clock.run(60_000);
  expect(worker.rateOver(20_000)).toBeGreaterThan(800);
});

test("a source that goes on reading a stopped shard is stopped, so that memory stays bounded", async () => {
  const { clock, group, startWorker } = await startWorld();
  await group().setPolicy(fixedRate(100));
  let reads = 0;
  const read = () => [{ shard: "a", records: [reads++], commit() {} }];
  startWorker({ source: { shards: () => [{ id: "a" }, { id: "b" }], read }, sink: refuse(0) });
  await clock.run(60_000);
  const readsThen = reads;
  await clock.run(60_000);
  expect(reads).toBe(readsThen);
  expect(reads).toBeLessThan(10);
});

test("retries and new batches together keep to the limit", async () => {
  const { clock, group, startWorker } = await startWorld();
  await group().setPolicy(fixedRate(100));
  let calls = 0;
  const sink = () => ++calls % 3 === 0 && Promise.reject(new Error("deadlock"));
  const worker = startWorker({ source: listSource({ a: Infinity, b: Infinity }), sink });
  await clock.run(60_000);
  expect(worker.rateOver(60_000)).toBeLessThanOrEqual(100);
  expect(worker.rateOver(60_000)).toBeGreaterThan(45);
});

test("a clean stop while a failed batch is retried in parts repeats nothing that succeeded", async () => {
  const { clock, group, produce, startReader, handledNumbers, drain } = await startKinesisWorld();
  await group().setPolicy(fixedRate(100));
  await produce(100);
  const first = startReader({ sink: (records) => records.length > 15 && Promise.reject(new Error("too large")) });
  await clock.until(() => handledNumbers().length > 30);
  await first.stop();
  expect(handledNumbers().length).toBeLessThan(90);
  startReader();
  expect(await drain()).toEqual({ repeats: 0 });
});

test("a clean stop finishes a page that is done in part, if the source can only commit it whole", async () => {
  const { clock, group, startWorker } = await startWorld();
  await group().setPolicy(fixedRate(100));
  const source = listSource({ a: 100 });
  const worker = startWorker({
    source,
    sink: (records) => records.length > 15 && Promise.reject(new Error("too large")),
  });
  await clock.until(() => worker.records().length > 0);
  expect(source.committed).toEqual({});
  await worker.stop();
  expect([worker.records().length, source.committed]).toEqual([100, { a: 100 }]);
});

test("a worker whose handler breaks for good in the middle of its retries is stalled", async () => {
  const { clock, startWorker } = await startWorld();
  let calls = 0;
  const sink = () => ++calls !== 2 && Promise.reject(new Error("the pool is closed"));
  const worker = startWorker({ source: listSource(), sink, handlerTimeoutMs: 3000 });
  await clock.run(20_000);
  expect(worker.findEvents("stalled")).toHaveLength(1);
});

test.each([
  ["ignores its signal", hang],
  ["returns early on its signal", (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve))],
])("a handler that takes too long and %s gets its records again", async (_how, wait) => {
  const { clock, startWorker } = await startWorld();
  const source = listSource({ a: 10 });
  const signals = [];
  const sink = (_records, { signal }) => signals.push(signal) === 1 && wait(signal);
  const worker = startWorker({ source, sink, handlerTimeoutMs: 5000 });
  await clock.run(4999);
  expect(signals.map(({ aborted }) => aborted)).toEqual([false]);
  await clock.run(1);
  expect([signals[0].aborted, source.committed]).toEqual([true, {}]);
  await clock.until(() => source.committed.a === 10, 5000);
  expect(worker.findEvents("batch-failed")).toMatchObject([{ error: { name: "TimeoutError" } }]);
});

test("with default settings, a hung worker hands shards to a newcomer, and stops within 30 s", async () => {
  const { clock, flow, startReader, drain } = await startKinesisWorld({ shards: 2 });
  const hung = startReader({ sink: hang });
  await flow(3);
  const newcomer = startReader();
  await flow(35, 4);
  expect(newcomer.shards()).toHaveLength(1);
  const stoppedAt = clock.now();
  await hung.stop();
  expect(clock.now() - stoppedAt).toBeLessThan(30_000);
  expect(await drain()).toEqual({ repeats: 0 });
});

test.each([
  ["hangs", hang],
  ["always throws", () => Promise.reject(new Error("wrong password"))],
])("a worker whose handler %s gives all its shards to a healthy one", async (_how, sink) => {
  const { flow, startReader, drain } = await startKinesisWorld({ shards: 2 });
  const [broken, healthy] = [startReader({ sink, handlerTimeoutMs: 3000 }), startReader()];
  await flow(25, 8);
  expect([broken.shards().length, healthy.shards().length]).toEqual([0, 2]);
  expect(broken.findEvents("stalled")).toHaveLength(1);
  expect(await drain()).toEqual({ repeats: 0 });
});

test("a handler that is known to be slow is left to finish at a stop", async () => {
  const { clock, group, startWorker } = await startWorld();
  await group().setPolicy(fixedRate(10));
  const source = listSource();
  const worker = startWorker({ source, sink: () => clock.sleep(MINUTE_MS) });
  await clock.run(MINUTE_MS + 1000);
  await worker.stop();
  expect(source.committed).toEqual({ a: 20 });
});

test("a process whose handler hangs ends after SIGTERM", async () => {
  const { url } = await startService({ now: Date.now });
  const env = { ...process.env, HEADGATE_URL: url };
  const child = spawn(process.execPath, ["--import", "tsx", "test/support/hung-consumer.ts"], { env });
  onTestFinished(() => child.kill("SIGKILL"));
  await once(child.stdout, "readable");
  child.kill("SIGTERM");
  const [output, [, signal]] = await Promise.all([text(child.stdout), once(child, "exit")]);
  expect([output, signal]).toEqual(["hanging\nstopped\n", "SIGTERM"]);
});

test("a read that never returns does not hold up a stop", async () => {
  const { clock, door, startWorker } = await startWorld();
  const worker = startWorker({ source: { read: hang } });
  await clock.run(2000);
  await worker.stop();
  expect(door.left).toHaveLength(1);
});
