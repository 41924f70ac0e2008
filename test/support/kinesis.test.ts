import { GetRecordsCommand, GetShardIteratorCommand, ListShardsCommand } from "@aws-sdk/client-kinesis";
import { expect, onTestFinished, test } from "vitest";
import { listShards } from "../../shared/kinesis/shards.ts";
import { fakeClock } from "./caller.ts";
import { shardId, startStrictKinesis } from "./kinesis.ts";

const THROTTLED = { name: "ProvisionedThroughputExceededException" };

async function start(controls = {}) {
  const clock = fakeClock();
  const kinesis = await startStrictKinesis({ now: clock.now, ...controls });
  onTestFinished(kinesis.close);
  const stream = await kinesis.createStream("orders");
  const first = { StreamName: "orders", ShardId: shardId(0), ShardIteratorType: "TRIM_HORIZON" };
  const { ShardIterator } = await kinesis.client.send(new GetShardIteratorCommand(first));
  const read = (Limit = undefined) => kinesis.client.send(new GetRecordsCommand({ ShardIterator, Limit }));
  return { clock, kinesis, stream, read };
}

test("a sixth call within a second is throttled", async () => {
  const { clock, read } = await start();
  for (let call = 0; call < 5; call++) await read();
  await expect(read()).rejects.toMatchObject(THROTTLED);
  clock.advance(1000);
  await read();
});

test("a large page is a debt, repaid at 2 MiB a second", async () => {
  const { clock, stream, read } = await start();
  await stream.put(Array(12).fill({ key: "k", data: Buffer.alloc(1024 * 1024 - 1) }));
  expect((await read()).Records).toHaveLength(10);
  clock.advance(3900);
  await expect(read(1)).rejects.toMatchObject(THROTTLED);
  clock.advance(100);
  expect((await read(1)).MillisBehindLatest).toBe(4000);
});

test("an iterator lasts five minutes", async () => {
  const { clock, read } = await start();
  clock.advance(300_001);
  await expect(read()).rejects.toMatchObject({ name: "ExpiredIteratorException" });
});

test("a drained parent names its children, and a later page of shards must not name the stream", async () => {
  const { kinesis, stream, read } = await start({ shardsPerPage: 2 });
  await stream.split(0);
  await stream.merge(1, 2);
  const page = await read();
  expect([page.NextShardIterator, page.ChildShards.length]).toEqual([undefined, 2]);
  expect(await listShards(kinesis.client, { StreamName: "orders" })).toHaveLength(4);
  const { NextToken } = await kinesis.client.send(new ListShardsCommand({ StreamName: "orders" }));
  await expect(kinesis.client.send(new ListShardsCommand({ StreamName: "orders", NextToken }))).rejects.toThrow(
    "NextToken",
  );
});
