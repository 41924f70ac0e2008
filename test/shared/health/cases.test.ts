// Situations that people who run stream consumers have met. Those that need the API are in status.test.ts.
import { expect, test } from "vitest";
import { createReplay } from "../../../shared/health/replay.ts";
import { buildStatus } from "../../../shared/health/status.ts";
import { quantile } from "../../../shared/numbers.ts";
import { linearCost } from "../../../shared/simulation/scenario.ts";
import { simulate } from "../../../shared/simulation/simulate.ts";
import { MINUTE_MS } from "../../../shared/time.ts";
import { everFound, everyMinute, FULL, findingCodes, findingOf, HEARTBEAT, judged, shardsOf, stage } from "./script.ts";

test("lag of 205,000 that rises 270 a second, with dips, is high and growing", () => {
  const dip = (minute) => (minute % 2 >= 1.5 ? 25_000 : 0);
  const status = judged((minute) => ({
    records: 4000,
    maxRecords: 4000,
    processingMs: 4600,
    lagRecords: Math.round(205_000 + 270 * 60 * (minute - 10) - dip(minute)),
  }));
  expect(status.health).toBe("critical");
  expect(findingCodes(status)).toEqual(expect.arrayContaining(["lag-high", "lag-growing"]));
  expect(findingOf(status, "lag-high").evidence).toMatchObject({ lagRecords: 205_000, readRate: 800 });
  expect(status.figures).toMatchObject({ lagTrend: "growing", catchUpMs: null });
});

test("lag that creeps from 11 to 145 records in 18 minutes, at 4 a second, is healthy", () => {
  const creeping = (minute) => ({ records: 20, lagRecords: Math.round(11 + (134 * minute) / 18) });
  expect(everFound(creeping, { minutes: 18 })).toEqual([]);
  expect(judged(creeping, { minutes: 18 }).health).toBe("ok");
});

test("a consumer that dies with no lag is silent, and its old lag is not shown", () => {
  const status = judged((minute) => (minute <= 5 ? { lagRecords: 0 } : null));
  expect([status.health, findingCodes(status)]).toEqual(["critical", ["silent"]]);
  expect(status.findings[0].summary).toBe("No report for 5m, so lag is unknown.");
  const unknown = { lagRecords: null, lagMs: null };
  expect(status).toMatchObject({ figures: unknown, workers: [{ state: "silent", ...unknown }], shards: [unknown] });
});

test.each(["lagRecords", "lagMs"])("one record after 20 idle minutes is healthy, by %s", (lag) => {
  const idle = (minute) => {
    if (minute === 20) return { ...HEARTBEAT, [lag]: lag === "lagMs" ? 900 : 1 };
    return { ...(minute > 20 && minute < 20.1 ? { records: 1, processingMs: 5 } : HEARTBEAT), [lag]: 0 };
  };
  const statuses = everyMinute(idle, { minutes: 25 });
  expect(statuses.flatMap(findingCodes)).toEqual([]);
  expect(statuses.slice(1).map(({ health }) => health)).toEqual(Array(24).fill("ok"));
});

test.each([
  ["idle", HEARTBEAT],
  ["reading", { records: 12 }],
])("lag that stays at 1 on every shard is healthy, while %s", (_, batch) => {
  const stuck = () => ({ ...batch, shards: shardsOf(12, () => ({ lagRecords: 1 })) });
  expect(everFound(stuck)).toEqual([]);
  expect(judged(stuck).health).toBe("ok");
});

test("with no scheduling delay under a low limit, lag grows, and a cap is named only if it binds", () => {
  const limited = (limitedBy) => (minute) => ({ maxRecords: 1000, limitedBy, lagRecords: Math.round(6000 * minute) });
  const capped = judged(limited("maxRatePerWorker"), { settings: { maxRatePerWorker: 200 } });
  expect(findingCodes(capped)).toContain("lag-growing");
  expect(findingCodes(capped)).not.toContain("scheduling-delay");
  expect(capped.cause).toBe("cap-binding");

  const uncapped = findingCodes(judged(limited("estimate")));
  expect(uncapped).toContain("lag-growing");
  expect(uncapped).not.toContain("cap-binding");
});

test("batches of 10 s that take 14 s queue up", () => {
  const slow = (minute) => ({ processingMs: 14_000, schedulingDelayMs: Math.round(24_000 * minute) });
  const status = judged(slow, { intervalMs: 10_000, minutes: 5 });
  expect(status.health).toBe("critical");
  expect(findingOf(status, "scheduling-delay").summary).toContain("A batch takes 14s, and one is due every 10s");
});

test("the bottleneck is the busy aggregation, not the source that is held back", () => {
  const status = judged(() => ({ stages: [stage("source", 150, 800), stage("aggregate", 990), stage("sink", 50)] }));
  expect(status.cause).toBe("bottleneck-stage");
  expect(findingOf(status, "bottleneck-stage").evidence.stage).toBe("aggregate");
  expect(status.stages.map(({ bottleneck }) => bottleneck)).toEqual([false, true, false]);
  expect(status.figures).toMatchObject({ backpressure: 0.8, backpressureLevel: "HIGH" });
});

test("one shard of 32 that carries nine times the load, and lags, is named", () => {
  const shardAt = (minute) => (index) =>
    index === 17 ? { records: 450, lagRecords: Math.round(6000 * minute) } : { records: 50, lagRecords: 10 };
  const status = judged((minute) => ({ ...FULL, shards: shardsOf(32, shardAt(minute)) }));
  expect(status.cause).toBe("skew");
  expect(findingOf(status, "skew").evidence.shard).toBe("17");
  expect(status.shards.filter(({ hot }) => hot)).toEqual([expect.objectContaining({ shard: "17" })]);
});

test.each(["looping", "queueing"])("a %s consumer with a fixed cost of 1.1 s on 1 s batches is told so", (consumer) => {
  const scenario = { intervalMs: 1000, costMs: linearCost(1100, 5000), arrivals: 2000, durationMs: 6 * MINUTE_MS };
  const statuses = [1, 2, 3, 4, 5].map((seed) => {
    const batches = simulate({ ...scenario, consumer }, { seed });
    const replay = createReplay();
    for (const batch of batches) replay.add(batch);
    return buildStatus(replay.observe(batches.at(-1).report.completedAt));
  });
  expect(statuses.map(({ cause }) => cause)).toEqual(Array(5).fill("fixed-cost"));
  const estimates = statuses.map((status) => findingOf(status, "fixed-cost").evidence.fixedMs);
  expect(quantile(estimates, 0.5)).toBeCloseTo(1100, -2.4);
});
