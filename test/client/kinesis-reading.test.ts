import { expect, test } from "vitest";
import { RetentionGapError } from "../../client/index.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { HOUR_MS, MINUTE_MS } from "../../shared/time.ts";
import { shardId } from "../support/kinesis.ts";
import { BYTES_A_SECOND } from "../support/kinesis-rules.ts";
import { startKinesisWorld } from "./kinesis-world.ts";
import { fixedRate } from "./world.ts";

const throttled = ({ reads }) => reads.filter(({ isThrottled }) => isThrottled);
const quotaUsed = (worker, bytes, ms) => (worker.rateOver(ms) * bytes) / BYTES_A_SECOND;

test("two groups share a shard's quota, and an idle one leaves its bytes to the other", async () => {
  const { clock, kinesis, group, produce, startReader } = await startKinesisWorld();
  await produce(1200, 50_000);
  await clock.run(10);
  for (const name of ["billing", "search", "audit"]) await group(name).setPolicy(fixedRate(1000));
  const busy = startReader();
  startReader({ group: "audit", source: { start: "latest" } });
  await clock.run(15_000);
  expect(quotaUsed(busy, 50_000, 5000)).toBeGreaterThan(0.85);

  const rival = startReader({ group: "search" });
  await clock.run(24_000);
  const used = [busy, rival].map((worker) => quotaUsed(worker, 50_000, 4000));
  expect(Math.min(...used)).toBeGreaterThan(0.42);
  expect(used[0] + used[1]).toBeLessThanOrEqual(1);
  expect(throttled(kinesis)).toEqual([]);
});

test("groups whose batches are more frequent than their calls still get their bytes", async () => {
  const { clock, kinesis, group, produce, startReader } = await startKinesisWorld();
  await produce(1500, 20_000);
  const groups = ["billing", "search", "audit"];
  for (const name of groups) await group(name).setPolicy(fixedRate(1000, { batchIntervalMs: 500 }));
  const workers = groups.map((group) => startReader({ group }));
  await clock.run(24_000);
  expect(sumBy(workers, (worker) => quotaUsed(worker, 20_000, 4000))).toBeGreaterThan(0.9);
  const { batches, findEvents } = workers[2];
  expect(batches.at(-1).records.length).toBeLessThanOrEqual(findEvents("limits").at(-1).limits.maxRecords);
  expect(throttled(kinesis)).toEqual([]);
});

test.each([true, false])("records of 150 KB come at about 13 a second (listed: %s)", async (isListed) => {
  const { clock, kinesis, produce, startReader } = await startKinesisWorld({ isListed });
  await produce(230, 150_000);
  const worker = startReader();
  await clock.run(16_000);
  expect(worker.rateOver(8000)).toBeGreaterThanOrEqual(12.5);
  expect(worker.rateOver(8000)).toBeLessThanOrEqual(14);
  expect(kinesis.reads[0].limit).toBe(1);
  expect(throttled(kinesis)).toEqual([]);
});

test("a long interval's bytes are spread over it", async () => {
  const { clock, kinesis, produce, startReader } = await startKinesisWorld({ isListed: false });
  await produce(300, 100_000);
  const worker = startReader({ batchIntervalMs: 10_000 });
  await clock.until(() => worker.batches.length > 0);
  expect(worker.records().length).toBeGreaterThan(170);
  expect(maxBy(kinesis.reads, ({ bytes }) => bytes)).toBeLessThanOrEqual(BYTES_A_SECOND);
});

test("empty pages with lag behind them are polled on, within the quota, and teach and raise nothing", async () => {
  const { clock, kinesis, door, group, produce, startReader, drain } = await startKinesisWorld({ emptyPages: 150 });
  await produce(50);
  clock.jump(10 * MINUTE_MS);
  const worker = startReader();
  await clock.run(27_000);
  expect(kinesis.controls.emptyPages).toBeGreaterThan(0);
  expect(door.reports.at(-1)).toMatchObject({ records: 0, shards: { [shardId(0)]: { lagMs: expect.any(Number) } } });
  expect(new Set(worker.findEvents("limits").map(({ limits }) => limits.rate))).toEqual(new Set([100]));
  expect((await group().get("status")).findings).toEqual([]);
  expect(await drain()).toEqual({ repeats: 0 });
  expect(throttled(kinesis)).toEqual([]);
});

test("a lagging shard split in four is drained first, and the rest get no share meanwhile", async () => {
  const { clock, kinesis, stream, group, produce, startReader, drain } = await startKinesisWorld({ shardsPerPage: 2 });
  await group().setPolicy(fixedRate(100));
  await produce(500);
  for (const index of [0, 1, 2]) {
    await stream.split(index);
    await produce(50);
  }
  const worker = startReader();
  const sharesNow = () =>
    Object.values(worker.findEvents("limits").at(-1).limits.shards).map((each) => each.maxRecords);
  await clock.run(4000);
  expect(sharesNow().sort()).toEqual([0, 0, 0, 0, 0, 0, 100]);
  expect(new Set(kinesis.reads.map(({ shard }) => shard))).toEqual(new Set([shardId(0)]));

  expect(await drain()).toEqual({ repeats: 0 });
  await clock.run(2000);
  expect(worker.shards().sort()).toEqual([3, 4, 5, 6].map(shardId));
  expect(sharesNow().filter((share) => share > 0)).toHaveLength(4);
});

test("a hot shard is named as skew, but not once it has been split and only its backlog is left", async () => {
  const { clock, stream, group, startReader } = await startKinesisWorld({ shards: 3 });
  await group().setPolicy(fixedRate(5, { batchIntervalMs: 20_000 }));
  await stream.put(Array(4000).fill({ key: "hot", data: "1" }));
  clock.jump(10 * MINUTE_MS);
  const worker = startReader({ source: { claimMs: 5 * MINUTE_MS } });
  const codes = async () => (await group().get("status")).findings.map(({ code }) => code);
  await clock.run(5 * MINUTE_MS);
  expect(await codes()).toEqual(expect.arrayContaining(["lag-high", "skew"]));

  await stream.split(Number(worker.records()[0].shard.at(-1)));
  await clock.run(2 * MINUTE_MS);
  expect(await codes()).toContain("lag-high");
  expect(await codes()).not.toContain("skew");
});

test("while the sink is down for a minute little is read, and afterwards nothing is lost", async () => {
  const { kinesis, flow, startReader, handledNumbers, drain } = await startKinesisWorld({ shards: 2 });
  let isDown = false;
  const worker = startReader({ sink: () => isDown && Promise.reject(new Error("down")) });
  await flow(8);
  isDown = true;
  await flow(60);
  // A new read may join each of the three tries of the whole batch.
  expect(sumBy(kinesis.reads, ({ records }) => records) - handledNumbers().length).toBeLessThanOrEqual((2 + 3) * 40);
  expect(worker.findEvents("batch-failed").length).toBeLessThanOrEqual(60);
  isDown = false;
  expect(await drain(40_000)).toEqual({ repeats: 0 });
});

test("after a pause longer than an iterator lives, it resumes from its position", async () => {
  const { clock, kinesis, produce, startReader, drain } = await startKinesisWorld();
  await produce(2000);
  let pauses = 1;
  startReader({ batchIntervalMs: 5000, sink: () => pauses-- > 0 && clock.sleep(6 * MINUTE_MS) });
  expect(await drain(10 * MINUTE_MS)).toEqual({ repeats: 0 });
  const seeks = kinesis.controls.calls.filter(({ operation }) => operation === "GetShardIterator");
  expect(seeks.map(({ input }) => input.ShardIteratorType)).toEqual(["TRIM_HORIZON", "AFTER_SEQUENCE_NUMBER"]);
});

async function afterTwoDaysAway(meanwhile = async (_world) => {}) {
  const world = await startKinesisWorld();
  await world.produce(5);
  const worker = world.startReader();
  await world.drain();
  await worker.stop();
  await world.produce(5);
  await meanwhile(world);
  world.clock.jump(48 * HOUR_MS);
  await world.produce(5);
  return world;
}

test.each([
  ["a shard", async () => {}],
  ["a shard that has since gone", ({ stream }) => stream.split(0)],
  ["a shard whose children have gone too", ({ stream }) => stream.split(0).then(() => stream.merge(1, 2))],
])("a position older than retention, on %s, is an error that gives the gap", async (_where, meanwhile) => {
  const { clock, startReader, handledNumbers } = await afterTwoDaysAway(meanwhile);
  const error = await clock.finish(startReader().done).catch((error) => error);
  expect(error).toBeInstanceOf(RetentionGapError);
  expect(Math.round(error.gapMs / HOUR_MS)).toBe(24);
  expect(error.message).toMatch(/gap of 144\d min.*onGap/);
  expect(handledNumbers()).toHaveLength(5);
});

test("told to skip, it says how much, once, and goes on from the oldest record", async () => {
  const { clock, startReader, handledNumbers } = await afterTwoDaysAway();
  const worker = startReader({ source: { onGap: "skip" } });
  await clock.until(() => handledNumbers().length === 10, 5 * MINUTE_MS);
  expect(worker.findEvents("gap-skipped").map(({ gapMs }) => Math.round(gapMs / HOUR_MS))).toEqual([24]);
  expect(handledNumbers().slice(5)).toEqual([10, 11, 12, 13, 14]);
});

test("a running worker that retention overtakes fails too", async () => {
  const { clock, produce, startReader, handledNumbers } = await startKinesisWorld();
  await produce(2000);
  const worker = startReader();
  await clock.until(() => handledNumbers().length > 0);
  clock.jump(25 * HOUR_MS);
  await expect(clock.finish(worker.done)).rejects.toThrow(RetentionGapError);
});

test("a new group that fails for over an hour has no gap, if the stream is younger than its retention", async () => {
  const { clock, produce, startReader, drain, handledNumbers } = await startKinesisWorld();
  await produce(5);
  const failing = startReader({ sink: () => Promise.reject(new Error("down")) });
  await clock.until(() => failing.findEvents("batch-failed").length > 0);
  await failing.stop();
  clock.jump(62 * MINUTE_MS);
  startReader();
  await drain();
  expect(handledNumbers()).toEqual([0, 1, 2, 3, 4]);
});

test("a shard that is merely quiet for longer than retention has no gap", async () => {
  const { clock, produce, startReader, drain } = await startKinesisWorld({ retentionHours: 2 });
  await produce(5);
  for (let run = 0; run < 3; run++) {
    const worker = startReader();
    await clock.run(10_000);
    await worker.stop();
    clock.jump(1.5 * HOUR_MS);
  }
  await produce(5);
  startReader();
  expect(await drain()).toEqual({ repeats: 0 });
});

test("a new group that starts at the very edge of retention has no gap", async () => {
  const { clock, produce, startReader, handledNumbers } = await startKinesisWorld();
  await produce(500);
  clock.jump(10_000);
  await produce(10);
  clock.jump(24 * HOUR_MS - 11_500);
  const worker = startReader();
  await clock.until(() => handledNumbers().includes(509));
  await worker.stop();
});
