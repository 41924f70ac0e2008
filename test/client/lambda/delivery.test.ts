import { createHash } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { lambdaHandler } from "../../../client/index.ts";
import { startService } from "../../support/service.ts";
import { fixedRate, startWorld } from "../world.ts";
import { eventRecord, numbered, shardId, startPoller } from "./poller.ts";

const context = { getRemainingTimeInMillis: () => 60_000 };
const eventOf = (...data) => ({ Records: data.map((each, index) => eventRecord(shardId(0), index, each, Date.now())) });

async function startAt(rate, options = {}, mapping = {}) {
  const world = await startWorld();
  await world.group().setPolicy(fixedRate(rate));
  return { ...world, poller: startPoller(world, options, mapping) };
}

/** As the Kinesis Producer Library packs short texts under one key. */
function aggregate(texts) {
  const field = (tag, bytes) => Buffer.concat([Buffer.from([tag, bytes.length]), bytes]);
  const parts = texts.map((text) =>
    field(0x1a, Buffer.concat([Buffer.from([0x08, 0]), field(0x1a, Buffer.from(text))])),
  );
  const message = Buffer.concat([field(0x0a, Buffer.from("ada")), ...parts]);
  return Buffer.concat([Buffer.from("f3899ac2", "hex"), message, createHash("md5").update(message).digest()]);
}

const refuse = (bad) => (records) => {
  if (records.includes(bad)) throw new Error(`cannot store ${bad}`);
};

describe("what there was no time for", () => {
  test("comes back once, in order, whichever instance gets it", async () => {
    const { clock, poller } = await startAt(10, {}, { timeoutMs: 3000, coldShare: 1 });
    poller.put(0, numbered(100));
    await clock.until(poller.isDrained);
    expect(poller.handled()).toEqual(numbered(100));
    expect(poller.invocations[0].response.batchItemFailures).toHaveLength(1);
    expect(poller.invocations.filter(({ timedOut }) => timedOut)).toEqual([]);
  });

  test.each([false, true])("is not lost by a mapping with no partial responses (bisecting: %s)", async (bisects) => {
    const mapping = { timeoutMs: 3000, reportBatchItemFailures: false, bisects };
    const { clock, poller } = await startAt(10, { reportBatchItemFailures: undefined }, mapping);
    poller.put(0, numbered(150));
    await clock.until(poller.isDrained);
    expect(poller.handled()).toEqual(numbered(150));
    expect(poller.invocations[0].error.message).toContain("give the mapping ReportBatchItemFailures");
  });

  test("is resumed inside an aggregate", async () => {
    const { clock, poller } = await startAt(10, {}, { timeoutMs: 3000 });
    const texts = numbered(140);
    poller.put(0, [aggregate(texts.slice(0, 70)), aggregate(texts.slice(70))]);
    await clock.until(poller.isDrained);
    expect(poller.handled()).toEqual(texts);
  });

  test("is resumed among records that share a sequence number", async () => {
    const { clock, poller } = await startAt(10, {}, { timeoutMs: 3000 });
    poller.putParts(0, numbered(100));
    await clock.until(poller.isDrained);
    expect(poller.handled()).toEqual(numbered(100));
  });
});

describe("when the handler fails", () => {
  test("a bad record holds up only its own shard, and the status names it", async () => {
    const { clock, poller, group } = await startAt(1000, { sink: refuse("a7") }, { shards: 2 });
    poller.put(0, numbered(20, "a"));
    poller.put(1, numbered(20, "b"));
    await clock.run(130_000);
    expect(poller.handled().toSorted()).toEqual([...numbered(7, "a"), ...numbered(20, "b")].toSorted());
    const { sequenceNumber } = eventRecord("", 7, "", 0).kinesis;
    expect(JSON.stringify((await group().get("status")).findings)).toContain(sequenceNumber);
  });

  test.each([
    ["first", "0", 1],
    ["in the middle", "37", 1],
    ["last", "99", 1],
    ["in a function whose time runs out meanwhile", "37", 0, 3000],
  ])("deadLetter takes a bad record that is %s, and the rest go on", async (_, bad, coldShare, timeoutMs = 60_000) => {
    const dead = [];
    const options = { sink: refuse(bad), deadLetter: ({ data }) => dead.push(String(data)) };
    const { clock, poller } = await startAt(1000, options, { coldShare, timeoutMs });
    poller.put(0, numbered(100));
    await clock.until(poller.isDrained);
    expect(dead).toEqual([bad]);
    expect([...new Set(poller.handled())]).toEqual(numbered(100).filter((each) => each !== bad));
  });

  test("a sink that is down sends nothing to deadLetter", async () => {
    let isDown = true;
    const deadLetter = vi.fn();
    const sink = () => isDown && Promise.reject(new Error("no connection"));
    const { clock, poller } = await startAt(1000, { sink, deadLetter }, { timeoutMs: 20_000 });
    poller.put(0, numbered(100));
    await clock.run(45_000);
    isDown = false;
    await clock.until(poller.isDrained);
    expect([deadLetter.mock.calls, new Set(poller.handled())]).toEqual([[], new Set(numbered(100))]);
  });

  test("a handler that hangs is aborted before the function times out, and earlier records stay done", async () => {
    const signals = [];
    const sink = (records, { signal }) => records.includes("25") && signals.push(signal) === 1 && new Promise(() => {});
    const { clock, poller } = await startAt(10, { sink }, { timeoutMs: 10_000, coldShare: 1 });
    poller.put(0, numbered(40));
    await clock.until(poller.isDrained);
    expect([signals[0].aborted, poller.invocations.some(({ timedOut }) => timedOut)]).toEqual([true, false]);
    expect(poller.handled()).toEqual(numbered(40));
  });
});

test("records that Lambda replays after they were done are handled again", async () => {
  const { url } = await startService({ now: Date.now });
  const handler = vi.fn();
  const invoke = lambdaHandler({ url, group: "billing", handler });
  const event = eventOf("tea");
  await invoke(event, context);
  await invoke(event, context);
  expect(handler).toHaveBeenCalledTimes(2);
});

test("a mistake in the set-up fails the invocation before any record is handled", async () => {
  const { url, door, clock } = await startWorld();
  const handler = vi.fn();
  const invoke = lambdaHandler({ url, group: "billing", handler, onEvent() {} });
  await expect(invoke({ Records: [{ eventSource: "aws:sqs", body: "tea" }] }, context)).rejects.toThrow(
    "Kinesis event source",
  );
  door.status = 403;
  await expect(clock.finish(invoke(eventOf("tea"), context))).rejects.toThrow("Is this role granted");
  expect(handler).not.toHaveBeenCalled();
  expect(() => lambdaHandler({ url, group: "billing" })).toThrow("handler must be a function");
});

test("the manual's ten lines handle an event", async () => {
  const { url, group } = await startService({ now: Date.now });
  vi.stubEnv("HEADGATE_URL", url);
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => void [vi.unstubAllEnvs(), log.mockRestore()]);
  const { handler } = await import("../../../examples/lambda.ts");
  expect(await handler(eventOf("tea", "milk"), context)).toEqual({ batchItemFailures: [] });
  expect(log).toHaveBeenCalledWith("tea\nmilk");
  expect((await group().get("history")).batches).toMatchObject([{ records: 2 }]);
});
