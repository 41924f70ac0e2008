import { expect, test } from "vitest";
import { kinesisSource } from "../../client/index.ts";
import { shardId } from "../support/kinesis.ts";
import { startKinesisWorld } from "./kinesis-world.ts";

const sorted = (numbers) => numbers.toSorted((a, b) => a - b);
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

test("a group starts at the oldest record, the latest, or a time, through a split too", async () => {
  const { clock, stream, produce, startReader, handledNumbers } = await startKinesisWorld();
  await produce(10);
  await stream.split(0);
  await produce(10);
  clock.jump(5000);
  const time = new Date(clock.now());
  await produce(10);
  clock.jump(5000);
  for (const [group, start] of Object.entries({ oldest: undefined, latest: "latest", time })) {
    startReader({ group, source: { start } });
  }
  await clock.run(100);
  await produce(10);
  await clock.until(() => handledNumbers("oldest").length === 40 && handledNumbers("time").length >= 20);
  await clock.until(() => handledNumbers("latest").length >= 10);
  expect(sorted(handledNumbers("time"))).toEqual(range(20, 40));
  expect(sorted(handledNumbers("latest"))).toEqual(range(30, 40));
});

test('"latest" is fixed at the first start, so a crash before any checkpoint loses nothing', async () => {
  const { clock, produce, startReader, drain } = await startKinesisWorld();
  const first = startReader({ source: { start: "latest" } });
  await clock.run(100);
  first.kill();
  await produce(10);
  await clock.run(1000);
  startReader({ source: { start: "latest" } });
  expect(await drain()).toEqual({ repeats: 0 });
});

test('"latest" is no later for a shard that a dead worker was to claim', async () => {
  const { clock, kinesis, produce, startReader, drain } = await startKinesisWorld({ shards: 2 });
  const doomed = startReader({ source: { start: "latest" } });
  // It has announced itself by the time it lists the shards.
  kinesis.controls.fault = (operation) => void (operation === "ListShards" && doomed.kill());
  await clock.until(() => doomed.isKilled);
  const survivor = startReader({ source: { start: "latest" } });
  await clock.run(1000);
  expect(survivor.shards()).toHaveLength(1);
  await produce(32);
  expect(await drain()).toEqual({ repeats: 0 });
});

test("a shard can start after a sequence number, until it has a checkpoint", async () => {
  const { clock, produce, startReader, drain } = await startKinesisWorld({ shards: 2 });
  await produce(64);
  const everything = startReader();
  await drain();
  const [first, ...rest] = everything.records().filter(({ shard }) => shard === shardId(1));
  clock.jump(10);
  const source = { start: "latest", startByShard: { [shardId(1)]: { after: first.sequenceNumber } } };
  for (const expected of [rest, []]) {
    const worker = startReader({ group: "search", source });
    await clock.run(20_000);
    await worker.stop();
    expect(worker.records()).toEqual(expected);
  }
});

test("after a split, another library's checkpoints for the open shards leave their parent unread", async () => {
  const { clock, stream, produce, startReader, handledNumbers, drain } = await startKinesisWorld();
  await produce(20);
  await stream.split(0);
  await produce(32);
  const everything = startReader();
  await drain();
  const lasts = [1, 2].map((index) => everything.records().findLast(({ shard }) => shard === shardId(index)));
  const startByShard = Object.fromEntries(lasts.map(({ shard, sequenceNumber }) => [shard, { after: sequenceNumber }]));
  await produce(8);
  startReader({ group: "search", source: { startByShard } });
  await clock.run(15_000);
  expect(sorted(handledNumbers("search"))).toEqual(range(52, 60));
});

test("a stream can be named by its ARN", async () => {
  const { produce, startReader, drain } = await startKinesisWorld();
  await produce(5);
  startReader({
    stream: "partner-orders",
    source: { streamArn: "arn:aws:kinesis:us-east-1:123456789012:stream/orders" },
  });
  expect(await drain()).toEqual({ repeats: 0 });
});

test.each([
  [{ stream: "odrers" }, /stream "odrers" cannot be read.*not found/],
  [{ source: { table: "missing" } }, /table "missing".*cannot be used/],
  [{ source: { startByShard: { [shardId(0)]: { after: "123" } } } }, /shardId-0+ cannot be read/],
  [{ source: { startByShard: { [shardId(7)]: "latest" } } }, /shardId-0+7, but the stream has no such shard/],
])("a mistake in the set-up is raised, and holds no shard: %j", async (mistake, message) => {
  const { clock, produce, startReader, drain } = await startKinesisWorld();
  await produce(5);
  await expect(clock.finish(startReader(mistake).done)).rejects.toThrow(message);
  startReader();
  await drain(5000);
});

test("a start that is past retention is refused, and holds no shard", async () => {
  const { clock, produce, startReader, drain } = await startKinesisWorld();
  // Nothing can have expired in a stream that is younger than its retention.
  clock.jump(25 * 3_600_000);
  const early = startReader({ source: { start: new Date("2020-01-01") } });
  await expect(clock.finish(early.done)).rejects.toThrow("passed retention");
  const start = new Date(clock.now());
  await produce(5);
  startReader({ source: { start } });
  await drain(5000);
});

test("a role that may not read is told so", async () => {
  const { clock, startReader } = await startKinesisWorld({
    fault: (operation) => operation === "GetRecords" && "AccessDeniedException",
  });
  await expect(clock.finish(startReader().done)).rejects.toThrow("cannot be read");
});

test.each([
  [{ table: undefined }, "DynamoDB table"],
  [{ start: "TRIM_HORIZON" }, 'start must be "oldest"'],
  [{ start: new Date("yesterday") }, "start must be"],
  [{ startByShard: { 0: "latest" } }, 'startByShard names "0"'],
  [{ startByShard: { [shardId(0)]: { after: 12 } } }, "SEQUENCE NUMBER"],
  [{ onGap: "ignore" }, "onGap"],
  [{ claimMs: 20 }, "claimMs"],
])("%o is refused by name", (mistake, message) => {
  expect(() => kinesisSource({ table: "checkpoints", ...mistake })).toThrow(message);
});
