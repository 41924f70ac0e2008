import { expect, onTestFinished, test } from "vitest";
import { shardId, startStrictKinesis } from "../../support/kinesis.ts";
import { fakeClock, startService } from "../../support/service.ts";

const MIB = 2 ** 20;
const idle = { records: 0, processingMs: 0 };
const named = (...numbers) => Object.fromEntries(numbers.map((number) => [shardId(number), {}]));

async function onKinesis(shards) {
  const clock = fakeClock();
  const kinesis = await startStrictKinesis({ now: clock.now, shardsPerPage: 2 });
  onTestFinished(kinesis.close);
  const stream = await kinesis.createStream("orders", shards);
  const service = await startService({
    now: clock.now,
    deployment: { streams: [{ name: "orders" }] },
    kinesis: { clientConfig: kinesis.clientConfig },
  });
  kinesis.controls.calls = [];
  const listings = () =>
    kinesis.controls.calls.filter(({ operation, input }) => operation === "ListShards" && !input.NextToken).length;
  return { ...service, clock, kinesis, stream, listings };
}

/** A group that reads records of `size` bytes from one shard, as many as it may or as many as arrive. */
async function reader(group, size, arrivals = Infinity) {
  await group.setPolicy({ estimator: "fixed", initialRate: 100_000 });
  let limits;
  return async () => {
    const records = Math.min(arrivals, limits?.maxRecords ?? 0);
    const shard = { records, bytes: records * size, lagMs: arrivals === Infinity ? 600_000 : 0 };
    limits = await group.report({ records, processingMs: 10, shards: { [shardId(0)]: shard }, cursor: limits?.cursor });
    return limits.shards[shardId(0)];
  };
}

async function settle(clock, readers) {
  let grants;
  for (let second = 0; second < 50; second++) {
    clock.advance(1000);
    grants = await Promise.all(readers.map((read) => read()));
    const reading = grants.filter(({ maxBytes }) => maxBytes > 0);
    expect(reading.reduce((bytes, { maxBytes }) => bytes + maxBytes, 0)).toBeLessThanOrEqual(2 * MIB);
    expect(reading.reduce((calls, { pollIntervalMs }) => calls + 1000 / pollIntervalMs, 0)).toBeLessThanOrEqual(5);
  }
  return grants;
}

test("groups share a shard's bytes and calls evenly", async () => {
  const { group, clock } = await onKinesis(1);
  const grants = await settle(clock, await Promise.all(["a", "b", "c"].map((name) => reader(group(name), 1000))));
  for (const { maxBytes } of grants) expect(maxBytes).toBeGreaterThan(0.32 * 2 * MIB);
});

test("an idle group leaves its bytes to the other, and may still poll", async () => {
  const { group, clock } = await onKinesis(1);
  const [busy, quiet] = await settle(clock, [await reader(group("busy"), 1000), await reader(group("quiet"), 1000, 0)]);
  expect(busy.maxBytes).toBeGreaterThan(0.95 * 2 * MIB);
  expect(quiet.maxRecords).toBeGreaterThan(0);
});

test("large records are limited by the bytes that they take", async () => {
  const { group, clock } = await onKinesis(1);
  const [{ maxRecords }] = await settle(clock, [await reader(group(), 150_000)]);
  expect([maxRecords, (await group().get("limits")).limitedBy]).toEqual([13, "kinesis"]);
});

test("children get no share until their parent is finished, and then the parent gets none", async () => {
  const { group, stream, clock } = await onKinesis(3);
  const sharing = async (shards) => {
    const limits = await group().report({ ...idle, shards });
    return Object.keys(shards).filter((id) => limits.shards[id].maxRecords > 0);
  };
  await sharing(named(0));
  await stream.split(0);
  clock.advance(10_000);
  expect(await sharing(named(0, 3, 4))).toEqual([shardId(0)]);
  expect(await sharing({ ...named(3, 4), [shardId(0)]: { state: "finished" } })).toEqual([shardId(3), shardId(4)]);
});

test("the shard list is cached, and an id that stays unknown does not fetch it at every report", async () => {
  const { group, clock, listings } = await onKinesis(5);
  for (let second = 0; second < 30; second++, clock.advance(1000))
    await group().report({ ...idle, shards: named(0, 4) });
  expect(listings()).toBe(1);
  for (let second = 0; second < 30; second++, clock.advance(1000)) await group().report({ ...idle, shards: named(99) });
  expect(listings()).toBe(4);
});

test("a stream that the deployment does not list causes no call, and has no Kinesis limits", async () => {
  const { group, kinesis } = await onKinesis(1);
  const { shards } = await group("billing", "other").report({ ...idle, shards: named(0) });
  expect([Object.keys(shards[shardId(0)]), kinesis.controls.calls]).toEqual([["maxRecords"], []]);
});

test.each([
  ["fails", async () => "InternalFailure"],
  ["hangs", () => new Promise(() => {})],
])("when Kinesis %s, limits are still answered", async (_, fault) => {
  const { group, kinesis } = await onKinesis(1);
  kinesis.controls.fault = fault;
  expect((await group().report({ ...idle, shards: named(0) })).shards[shardId(0)].maxRecords).toBeGreaterThan(0);
});
