import { expect, onTestFinished, test } from "vitest";
import { startStrictKinesis } from "../../support/kinesis.ts";
import { startWorld } from "../world.ts";
import { numbered, startPoller } from "./poller.ts";

test("a function that has cleared a backlog is healthy while its stream is quiet, though some shards never invoked it", async () => {
  const kinesis = await startStrictKinesis();
  onTestFinished(kinesis.close);
  await kinesis.createStream("orders", 3);
  const deployment = { streams: [{ name: "orders" }] };
  const world = await startWorld({ deployment, kinesis: { clientConfig: kinesis.clientConfig, timeoutMs: 60_000 } });
  await world.group().get("limits");
  await (await world.service.catalog()).shards("orders");
  const poller = startPoller(world);
  poller.put(0, numbered(250), world.clock.now() - 20 * 3_600_000);
  await world.clock.until(poller.isDrained);
  for (const quietMs of [5 * 60_000, 6 * 3_600_000]) {
    world.clock.jump(quietMs);
    expect((await world.group().get("status")).findings).toEqual([]);
  }
});
