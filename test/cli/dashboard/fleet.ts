// Simulated consumers whose reports go through the real service.
import { linearCost, steps } from "../../../shared/simulation/scenario.ts";
import { simulate } from "../../../shared/simulation/simulate.ts";
import { MINUTE_MS } from "../../../shared/time.ts";

const HEALTHY = {
  consumer: "queueing",
  intervalMs: 10_000,
  costMs: linearCost(250, 8000),
  arrivals: (atMs) => 4800 + 500 * Math.sin(atMs / 110_000),
  shardWeights: [10, 9, 11, 10, 12, 8, 10, 9],
};

const stage = (name, busy, heldBack, rate) => ({
  name,
  busyTimeMsPerSecond: busy,
  backPressuredTimeMsPerSecond: heldBack,
  numRecordsInPerSecond: rate,
});

/** From `onsetMs`, the database that the consumer writes to is slow. */
export const slowSink = (onsetMs) => ({
  scenario: { costMs: linearCost(250, steps(8000, [onsetMs, 3200])) },
  describe({ report: { processingMs, records, batchIntervalMs }, doneMs }) {
    const rate = (records * 1000) / batchIntervalMs;
    const [share, heldBack, sinkBusy] = doneMs > onsetMs ? [0.76, 690, 980] : [0.35, 0, 520];
    const stages = [stage("read", 110, heldBack, rate), stage("parse", 190, heldBack, rate)];
    stages.push(stage("enrich", 270, heldBack, rate), stage("write-ledger", sinkBusy, 0, rate));
    return { sinkMs: processingMs * share, stages };
  },
});

/** The reports of a group's workers, each with shards of its own. `scenario` may be a function of the worker's number. */
function simulateReports({ name, workers = 1, minutes = 5, startAt, scenario = {}, describe = () => ({}), settings }) {
  const [stream, group] = name.split("/");
  return Array.from({ length: workers }).flatMap((_, worker) => {
    const whole = { ...HEALTHY, durationMs: minutes * MINUTE_MS, ...(scenario.call?.(null, worker) ?? scenario) };
    const batches = simulate(whole, { startAt: startAt + 37 * worker, seed: worker + 1, settings });
    return batches.map((batch) => {
      const { shards } = batch.report;
      const byId = Object.fromEntries(shards.map(({ id, ...shard }) => [worker * shards.length + Number(id), shard]));
      return {
        stream,
        group,
        report: { ...batch.report, ...describe(batch), worker: `${group}-${worker + 1}`, shards: byId },
      };
    });
  });
}

/** Sets the groups' policies, then sends their reports in order, moving the service's clock along. */
export async function play({ group, clock }, groups) {
  const reports = [];
  for (const { settings = { initialRate: 5000 }, ...rest } of groups) {
    await group(...rest.name.split("/").reverse()).setPolicy(settings);
    reports.push(...simulateReports({ startAt: clock.now(), settings, ...rest }));
  }
  for (const each of reports.sort((a, b) => a.report.completedAt - b.report.completedAt)) {
    clock.advance(each.report.completedAt - clock.now());
    await group(each.group, each.stream).report(each.report);
  }
}

/**
 * Each 10 s for `minutes`, every worker sends `reportAt(worker, elapsedMinutes)`. A worker's number is also its
 * shard's.
 */
export async function reportEvery10s({ group, clock }, workers, minutes, reportAt) {
  for (let step = 1; step <= 6 * minutes; step++) {
    clock.advance(10_000);
    for (const [number, worker] of workers.entries()) {
      const { lagRecords = 0, ...report } = { records: 500, processingMs: 2000, ...reportAt(number, step / 6) };
      const shards = { [`shardId-${String(number).padStart(12, "0")}`]: { records: report.records, lagRecords } };
      await group().report({ worker, batchIntervalMs: 10_000, mode: "observe", shards, ...report });
    }
  }
}

export const podNames = (count) =>
  Array.from({ length: count }, (_, index) => `billing-consumer-7d9f8c6b5d-${(36 ** 4 + 7919 * index).toString(36)}`);
