import assert from "node:assert/strict";
import { test } from "node:test";
import { consume, lambdaHandler, listSource } from "headgate/client";

const orders = Array.from({ length: 100 }, (_, order) => JSON.stringify({ order }));

test("a read loop saves every order", async () => {
  const saved: string[] = [];
  await consume({ mode: "off", source: listSource(orders), handler: (records) => void saved.push(...records) });
  assert.deepEqual(saved, orders);
});

test("a function saves every order", async () => {
  const saved: string[] = [];
  const handler = lambdaHandler({
    mode: "off",
    handler: (records) => void saved.push(...records.map(({ data }) => data.toString())),
  });
  const Records = orders.map((order, index) => ({
    eventID: `shardId-000000000000:${index}`,
    eventSourceARN: "arn:aws:kinesis:us-east-1:111111111111:stream/orders",
    kinesis: { partitionKey: "key", sequenceNumber: `${index}`, data: btoa(order), approximateArrivalTimestamp: 0 },
  }));
  await handler({ Records }, { getRemainingTimeInMillis: () => 60_000 });
  assert.deepEqual(saved, orders);
});
