// Files that once gave a wrong result.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createTimeParser, toEpochMs } from "../../../cli/input/times.ts";
import { importSettings } from "../../../cli/spark-settings/import-settings.ts";
import { tuneFile } from "../../../cli/tune/tune.ts";

const settings = (name) => readFileSync(`test/fixtures/spark/settings/${name}`, "utf8");
const history = (name) => `test/fixtures/spark/histories/${name}`;

test("settings in the AWS CLI's list of a step's arguments are read, on one line or many", () => {
  const script = settings("emr-step.sh");
  const quoted =
    'aws emr add-steps --steps "Type=Spark,Args=[--conf,spark.streaming.backpressure.enabled=true,--conf,spark.streaming.kafka.maxRatePerPartition=800,job.py]"';
  for (const text of [script, script.replaceAll("\\\n", ""), quoted]) {
    expect(importSettings(text).policy).toEqual({ estimator: "pid", maxRatePerShard: 800 });
  }
});

test("an option in a Python dictionary has no trap, and a query is not told to enable backpressure", () => {
  expect(importSettings(settings("reader_options.py"))).toMatchObject({
    policy: { maxRecordsPerBatch: 50_000 },
    traps: [],
  });
  for (const text of [
    'spark.conf.set("spark.streaming.ui.retainedBatches", "50")\nspark.readStream.format("kafka").load()',
    "spark.streaming.ui.retainedBatches 50\nspark.sql.streaming.checkpointLocation s3://bucket",
  ]) {
    expect(importSettings(text).traps).toEqual([]);
  }
});

test("a slow spell among batches of one size does not pass for the usual cost", async () => {
  const {
    cost,
    history: { meanArrivals },
    recommendation,
  } = await tuneFile(history("slow-spell.csv"));
  expect(cost.capacity / 2350).toBeCloseTo(1, 1);
  expect(recommendation.reasons.join()).not.toContain("No limit makes it keep up");
  expect(cost.capacity).toBeGreaterThan(meanArrivals);
});

test("one cold batch is too little for any advice", async () => {
  const { findings, recommendation, caveats } = await tuneFile(history("cold-start-then-idle.jsonl"));
  expect([findings, recommendation]).toEqual([[], undefined]);
  expect(caveats[0]).toContain("too few");
});

test("a time of digits alone is a date, and a zone or a day that does not exist is refused", () => {
  const [parse, time] = [createTimeParser(undefined), Date.parse("2026-03-31T14:00:00Z")];
  expect([parse("20260331140000"), parse("202603311400"), toEpochMs(20260331140000), parse(`${time}`)]).toEqual(
    Array(4).fill(time),
  );
  expect(() => parse("2026-03-31T14:00:00+25:99")).toThrow("has a time zone that does not exist");
  expect(() => parse("20260231140000")).toThrow("is not a date and time");
});
