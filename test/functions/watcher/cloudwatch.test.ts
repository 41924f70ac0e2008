import { expect, test } from "vitest";
import { localClientConfig } from "../../../cli/local/local-aws.ts";
import { createMetricReader } from "../../../functions/watcher/cloudwatch.ts";
import { sum } from "../../../shared/numbers.ts";
import { watch } from "../../../shared/service/watcher/run.ts";
import { WATCHER_ERRORS } from "../../../shared/watch/metric-names.ts";
import { startSimulation } from "../../simulation/simulation.ts";
import { startCloudWatch } from "../../support/cloudwatch.ts";

const metric = (guard, metricName) => ({
  ...{ guard, namespace: "AWS/RDS", metricName, statistic: "Average", periodSeconds: 60 },
  dimensions: [{ name: "DBInstanceIdentifier", value: "orders" }],
});
const BUDGET = {
  name: "database",
  guards: { load: { max: 4 }, cpu: { max: 70 } },
  metrics: [metric("load", "DBLoad"), metric("cpu", "CPUUtilization")],
};
/** Records a second that take the processor from 10 to 70%. */
const BEARS = 3000;

/** One worker with an endless backlog, which reports every 10 s. `DBLoad` never has a point. */
async function startGuardedByCpu() {
  const { clock, api, service } = await startSimulation(1, {
    deployment: { budgets: [BUDGET] },
    isWatched: false,
    hasLatency: false,
  });
  const batches = [];
  const cpuBetween = (from, to) =>
    10 +
    (60 * 1000 * sum(batches.map(({ at, records }) => (at >= from && at < to ? records : 0)))) / (to - from) / BEARS;
  const state = { isPublished: true };
  const { url } = await startCloudWatch(clock.now, ({ Metric }, from, to) =>
    Metric.MetricName === "CPUUtilization" && (state.isPublished || to < state.endedAt)
      ? cpuBetween(from, to)
      : undefined,
  );
  const readMetrics = createMetricReader(localClientConfig(url));
  const group = api.group("orders", "backfill");
  await group.replacePolicy({ budget: "database" });
  let records = 0;
  /** Returns the processor's load in each minute. */
  async function run(minutes) {
    const loads = [];
    for (let minute = 0; minute < minutes; minute++) {
      for (let batch = 0; batch < 6; batch++) {
        await clock.run(10_000);
        batches.push({ at: clock.now() - 1, records });
        const report = {
          batchIntervalMs: 10_000,
          records,
          processingMs: records / 10,
          shards: { 0: { lagRecords: 1e9 } },
        };
        records = (await group.report(report)).maxRecords;
      }
      expect((await watch(service, async () => {}, readMetrics)).fleet.get(WATCHER_ERRORS.metric)).toBe(0);
      loads.push(cpuBetween(clock.now() - 60_000, clock.now()));
    }
    return loads;
  }
  return { run, api, clock, state };
}

test("a metric that comes minutes late is a slow ceiling, and one that is absent is not high", async () => {
  const { run, api } = await startGuardedByCpu();
  await run(60);
  const loads = await run(60);
  expect(Math.max(...loads)).toBeLessThan(70);
  expect(Math.min(...loads)).toBeGreaterThan(55);
  expect(await api.getBudget("database")).toMatchObject({
    limitedBy: "guard:cpu",
    guards: { cpu: { condition: "ok" }, load: { condition: "silent", value: null } },
  });
});

test("a metric that stops is not read again as if it were new", async () => {
  const { run, api, clock, state } = await startGuardedByCpu();
  await run(10);
  Object.assign(state, { isPublished: false, endedAt: clock.now() });
  await run(8);
  expect((await api.getBudget("database")).guards.cpu.condition).toBe("silent");
});

test("a run in which CloudWatch cannot be read counts as an error, and still ends", async () => {
  const { service } = await startSimulation(1, {
    deployment: { budgets: [BUDGET] },
    isWatched: false,
    hasLatency: false,
  });
  const { fleet } = await watch(service, undefined, () => Promise.reject(new Error("AccessDenied")));
  expect(fleet.get(WATCHER_ERRORS.metric)).toBe(2);
});
