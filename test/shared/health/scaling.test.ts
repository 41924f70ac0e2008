import { expect, test } from "vitest";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../../shared/time.ts";
import { drawDay, runDay } from "../../bench/scaling/day.ts";
import { onLagAlarms, onNeededWorkers } from "../../bench/scaling/scalers.ts";
import { everyMinute, findingOf } from "./script.ts";

const INTERVAL_S = 10;
const FAULT_MINUTE = 17;

/**
 * The statuses of workers with eight shards each, that can read 1,000 records a second and get `load` of that.
 * From minute 17, `fault(worker, shard)` says what differs: a shard's `arrivals` and `reads`, or its worker's batch.
 */
function run({
  workers = 3,
  load = 0.7,
  fault = (_worker, _shard) => ({}),
  lagAs = "lagRecords",
  minutes = 32,
  settings = {},
}) {
  const usual = (load * 1000) / 8;
  const script = (worker) => (minute) => {
    const faultyS = Math.max(0, minute - FAULT_MINUTE) * 60;
    const differs = (shard) => (faultyS > 0 ? fault(worker, shard) : {});
    const shards = Array.from({ length: 8 }, (_, shard) => {
      const { arrivals = usual, reads = arrivals } = differs(shard);
      const lagRecords = (arrivals - reads) * faultyS;
      const lag = Math.round(lagAs === "lagMs" ? (1000 * lagRecords) / arrivals : lagRecords);
      return { id: `${worker}-${shard}`, records: Math.round(reads * INTERVAL_S), [lagAs]: lag };
    });
    const records = shards.reduce((total, shard) => total + shard.records, 0);
    const { arrivals: _arrivals, reads: _reads, ...batch } = differs(0);
    return { records, processingMs: records, maxRecords: 9200, shards, ...batch };
  };
  const scripts = Object.fromEntries(Array.from({ length: workers }, (_, worker) => [`w${worker}`, script(worker)]));
  return everyMinute(scripts, { minutes, intervalMs: INTERVAL_S * SECOND_MS, settings });
}

const needed = (statuses) => statuses.map(({ figures }) => figures.workersNeeded);

const CAPPED = { reads: 40, maxRecords: 3200 };
const FAULTS = {
  "a stuck shard": (worker, shard) => (worker === 0 && shard === 3 ? { arrivals: 900, reads: 0 } : {}),
  "a hot key": (worker, shard) => (worker === 0 && shard === 3 ? { arrivals: 3000, reads: 310 } : {}),
  "a cap on the group": () => ({ ...CAPPED, limitedBy: "maxRatePerGroup" }),
  "a cap on each worker": () => ({ ...CAPPED, limitedBy: "maxRatePerWorker" }),
  "the sink's learned limit": () => ({ ...CAPPED, processingMs: 9000, limitedBy: "sink" }),
  "a sink that slows": () => ({ reads: 20, maxRecords: 1600, processingMs: 9200, sinkMs: 8800 }),
  "failing batches": () => ({ reads: 10, processingMs: 9500, failed: true }),
};

test.each(
  Object.keys(FAULTS).flatMap((fault) => [
    [fault, "lagRecords"],
    [fault, "lagMs"],
  ]),
)("it does not rise in any minute of %s, with %s", (fault, lagAs) => {
  const statuses = run({ fault: FAULTS[fault], lagAs }).slice(FAULT_MINUTE - 1);
  expect(statuses.at(-1).figures.lagMs).toBeGreaterThan(2 * MINUTE_MS);
  expect(Math.max(...needed(statuses))).toBe(3);
});

test.each(["lagRecords", "lagMs"])(
  "it rises within minutes when arrivals double, to what the advice says, with %s",
  (lagAs) => {
    const statuses = run({ fault: () => ({ arrivals: 175, reads: 115 }), lagAs, minutes: 26 });
    expect(needed(statuses)[FAULT_MINUTE + 3]).toBeOneOf([4, 5, 6]);
    const last = statuses.at(-1);
    expect([last.figures.workersNeeded, findingOf(last, "under-provisioned").evidence.workersNeeded]).toEqual([6, 6]);
  },
);

test("a stuck shard does not keep it from rising when the other workers are full", () => {
  const fault = (worker, shard) => (worker === 0 && shard === 3 ? { arrivals: 5000, reads: 0 } : { arrivals: 120 });
  expect(needed(run({ fault, minutes: 25 })).at(-1)).toBe(4);
});

test("a lone worker with a hot key needs no other", () => {
  const fault = (_worker, shard) => (shard === 3 ? { arrivals: 3000, reads: 330 } : {});
  expect(Math.max(...needed(run({ workers: 1, fault })))).toBe(1);
});

test("it falls only after a quarter of an hour with room to spare", () => {
  const counts = needed(run({ workers: 6, load: 0.2, minutes: 17 }));
  expect([counts[10], counts[16]]).toEqual([6, 2]);
});

test("it is never more than the shards, and unknown for a group that is silent", () => {
  const behind = (minute) =>
    minute > 8 ? null : { records: 2000, processingMs: 4600, lagRecords: Math.round(60_000 * minute) };
  const statuses = everyMinute({ a: behind, b: behind }, { minutes: 12 });
  expect(findingOf(statuses[7], "under-provisioned").evidence.workersNeeded).toBe(2);
  expect([needed(statuses)[7], needed(statuses)[11]]).toEqual([2, null]);
});

test("through a day with a peak it settles, with fewer worker-hours and less lag than alarms on lag", async () => {
  const day = drawDay(1, { durationMs: 12 * HOUR_MS, intervalMs: 20 * SECOND_MS });
  const ours = await runDay(day, onNeededWorkers());
  const onLag = await runDay(day, onLagAlarms(10 * SECOND_MS, 15 * MINUTE_MS)());
  expect(Math.max(...ours.counts)).toBeGreaterThan(3 * ours.counts.at(-1));
  expect(ours.flaps).toBeLessThanOrEqual(1);
  expect(ours.workerHours).toBeLessThan(onLag.workerHours);
  expect(ours.meanLagMs).toBeLessThan(onLag.meanLagMs);
});
