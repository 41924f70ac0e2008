import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { progressToBatch, sparkProgressSchema } from "../../../shared/spark/progress.ts";
import { START, startService } from "../../support/service.ts";

const lines = readFileSync("test/fixtures/spark/structured-progress.jsonl", "utf8").trim().split("\n");

async function startQuery() {
  const service = await startService();
  const group = service.group();
  const post = (event, query = "?batchIntervalMs=2000") =>
    service.call("POST", `${group.path}/spark-progress${query}`, event);
  return { ...service, ...group, post };
}

// The fields are those of Spark's Kafka source: an end is one past the last record read.
const KAFKA = {
  startOffset: { orders: { 0: 100, 1: 500 } },
  endOffset: { orders: { 0: 400, 1: 600 } },
  latestOffset: { orders: { 0: 9400, 1: 600 } },
  numInputRows: 400,
};
const SHARDS = [
  { id: "orders-0", records: 300, lagRecords: 9000 },
  { id: "orders-1", records: 100, lagRecords: 0 },
];
const eventWith = (source = {}) => ({
  timestamp: new Date(START - 1000).toISOString(),
  durationMs: { triggerExecution: 800 },
  sources: [{ ...KAFKA, ...source }],
});
const batchWith = (source) => progressToBatch(sparkProgressSchema.parse(eventWith(source)));

test("a real query's events are taken unchanged, and counted once", async () => {
  const { post, get, clock } = await startQuery();
  const events = lines.map((line) => JSON.parse(line));
  clock.advance(Date.parse(events.at(-1).timestamp) + 10_000 - START);
  for (const line of lines) expect((await post(line)).body).toMatchObject({ counted: true, mode: "observe" });
  expect((await post(lines.at(-1))).body.counted).toBe(false);

  const batches = (await get("history")).batches.toReversed();
  expect(batches).toMatchObject(
    events.slice(1).map(({ timestamp, numInputRows, batchDuration }) => ({
      completedAt: Date.parse(timestamp) + batchDuration,
      records: numInputRows,
      processingMs: batchDuration,
    })),
  );
  // The delay is worked out from a rounded rate. The triggers' own times show what it really was.
  batches.forEach(({ schedulingDelayMs }, index) => {
    const gapMs = Date.parse(events[index + 1].timestamp) - Date.parse(events[index].timestamp);
    expect(Math.abs(schedulingDelayMs - Math.max(0, gapMs - 2000))).toBeLessThanOrEqual(2);
  });
});

test("the interval comes from the query string, or else the policy", async () => {
  const { post, setPolicy } = await startQuery();
  expect((await post(eventWith(), "")).body).toMatchObject({ status: 400, errors: [{ field: "batchIntervalMs" }] });
  await setPolicy({ batchIntervalMs: 7000 });
  expect((await post(eventWith(), "")).body.batchIntervalMs).toBe(7000);
  expect((await post(eventWith(), "?batchIntervalMs=3000&worker=b")).body.batchIntervalMs).toBe(3000);
});

test("Kafka's partitions become shards with their lag", async () => {
  const { post, get } = await startQuery();
  expect(Object.keys((await post({ progress: eventWith() })).body.shards)).toEqual(["orders-0", "orders-1"]);
  expect((await get("history")).batches).toMatchObject([{ records: 400, lagRecords: 9000 }]);
});

test.each([
  ["objects", (offsets) => offsets],
  ["JSON text, as in the event log", JSON.stringify],
  ["printed dicts, as in PySpark", (offsets) => JSON.stringify(offsets).replaceAll('"', "'")],
])("offsets are read as %s", (_, write) => {
  const written = ["startOffset", "endOffset", "latestOffset"].map((field) => [field, write(KAFKA[field])]);
  expect(batchWith(Object.fromEntries(written)).shards).toEqual(SHARDS);
});

test("what the offsets do not say stays unknown", () => {
  expect(batchWith({ startOffset: null }).shards[0]).toEqual({ id: "orders-0", lagRecords: 9000 });
  expect(batchWith({ latestOffset: undefined }).shards[0]).toEqual({ id: "orders-0", records: 300 });
  expect(batchWith({ endOffset: { logOffset: 4 } })).toEqual({
    completedAt: START - 200,
    records: 400,
    processingMs: 800,
    shards: [],
  });
});

test("rows that several actions read count once, and gaps in the offsets not at all", () => {
  expect([1200, 350].map((numInputRows) => batchWith({ numInputRows }).records)).toEqual([400, 350]);
});

const OPAQUE = { startOffset: "a", endOffset: "b", latestOffset: null };

test("a Kinesis source that is two hours behind has high lag", async () => {
  const { post, get, clock } = await startQuery();
  for (let batch = 0; batch < 60; batch++) {
    const timestamp = clock.advance(10_000) - 1000;
    await post(
      { ...eventWith({ ...OPAQUE, metrics: { maxMsBehindLatest: "7200000" } }), timestamp },
      "?batchIntervalMs=10000",
    );
  }
  expect((await get("status")).findings.map(({ code }) => code)).toContain("lag-high");
});

test.each([
  [{ maxMsBehindLatest: "1500.0" }, { lagMs: 1500 }],
  [{ numRecordsReadyToProcess: "90" }, { lagRecords: 90 }],
  [{ numBytesOutstanding: "100000000000", numFilesOutstanding: "800" }, { lagRecords: 1e8 }],
  [{ numBytesOutstanding: "0" }, { lagRecords: 0 }],
  [{ maxOffsetsBehindLatest: 7 }, { lagRecords: 7 }],
])("a source with the metrics %o is one shard", (metrics, lag) => {
  expect(batchWith({ ...OPAQUE, metrics }).shards).toEqual([{ id: "source-0", records: 400, ...lag }]);
});

test("a metric that is no amount gives no lag, and offsets are preferred to metrics", () => {
  for (const maxMsBehindLatest of ["", "NaN", "-1", null]) {
    expect(batchWith({ ...OPAQUE, metrics: { maxMsBehindLatest } }).shards).toEqual([]);
  }
  expect(batchWith({ metrics: { maxOffsetsBehindLatest: "9000" } }).shards).toEqual(SHARDS);
});

test("Kinesis offsets give each shard's lag", () => {
  const endOffset = [
    { shard: { stream: "orders", shardId: "shardId-0" }, closed: true, msBehindLatest: "900" },
    { shard: { stream: "orders", shardId: "shardId-1" }, closed: false, msBehindLatest: "4000" },
  ];
  expect(batchWith({ ...OPAQUE, endOffset, metrics: { maxMsBehindLatest: "4000" } }).shards).toEqual([
    { id: "shardId-0", state: "finished" },
    { id: "shardId-1", lagMs: 4000 },
  ]);
});

test("a throttled source obeys its limits, and counts only its own rows and none of its waiting", async () => {
  const { post, get } = await startQuery();
  const event = eventWith({ inputRowsPerSecond: 100, metrics: { headgateWorker: "q-0", headgateWaitedMs: "300" } });
  event.sources.push({ numInputRows: 5000 });
  expect((await post(event, "?batchIntervalMs=2000&worker=q-0")).body.mode).toBe("enforce");
  expect((await get("history")).batches).toMatchObject([
    { records: 400, processingMs: 500, schedulingDelayMs: 0, completedAt: START - 200 },
  ]);
  expect((await post(event)).body.mode).toBe("observe");
});

test("an idle event is a heartbeat, and a body that is no event is refused", async () => {
  const { post, get } = await startQuery();
  const timestamp = new Date(START).toISOString();
  expect((await post({ runId: "r", timestamp })).status).toBe(200);
  expect((await get("status")).workers).toMatchObject([{ lastReportAt: START }]);
  expect((await get("history")).batches).toEqual([]);
  expect((await post({ timestamp })).body.detail).toContain("numInputRows: is required");
});

test("no event is answered with a 500", async () => {
  const { post, clock } = await startQuery();
  const mostly = (arbitrary) =>
    fc.oneof({ arbitrary, weight: 25 }, { arbitrary: fc.jsonValue({ maxDepth: 2 }), weight: 1 });
  const number = mostly(fc.constantFrom(0, 1, 800, 4000, 200_000, Number.MAX_SAFE_INTEGER));
  const topic = fc.constantFrom("orders", "__proto__", "", "\0", "x".repeat(300));
  const byTopic = fc.dictionary(topic, fc.dictionary(fc.constantFrom("0", "1"), number), { maxKeys: 2 });
  const offsets = mostly(
    fc.oneof(
      byTopic,
      byTopic.map((value) => JSON.stringify(value)),
    ),
  );
  const source = fc.record(
    {
      numInputRows: number,
      inputRowsPerSecond: fc.oneof(number, fc.double()),
      startOffset: offsets,
      endOffset: offsets,
      latestOffset: offsets,
    },
    { requiredKeys: ["numInputRows"] },
  );
  const event = fc.record(
    {
      runId: mostly(fc.string()),
      batchDuration: number,
      numInputRows: number,
      durationMs: mostly(fc.record({ triggerExecution: number, walCommit: number }, { requiredKeys: [] })),
      sources: mostly(fc.array(mostly(source), { maxLength: 2 })),
    },
    { requiredKeys: [] },
  );
  const statuses = new Set();
  await fc.assert(
    fc.asyncProperty(event, fc.constantFrom(1, 2000, 86_400_000), async (fields, intervalMs) => {
      const timestamp = new Date(clock.advance(300_000)).toISOString();
      const { status } = await post({ timestamp, ...fields }, `?batchIntervalMs=${intervalMs}`);
      expect([200, 400]).toContain(status);
      statuses.add(status);
    }),
    { numRuns: 400, endOnFailure: true },
  );
  expect(statuses.size).toBe(2);
});

test("a throttled source on a compacted topic counts offsets, since its limit is spent in those", () => {
  const source = { numInputRows: 50, startOffset: { orders: { 0: 0 } }, endOffset: { orders: { 0: 1000 } } };
  const progress = { timestamp: Date.UTC(2026, 0), batchDuration: 100, sources: [source] };
  expect([progressToBatch(progress, source).records, progressToBatch(progress).records]).toEqual([1000, 50]);
});
