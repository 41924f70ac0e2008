// The simulation knows what happened. What a user reads of it, at any range, must say the same.
import { expect, test } from "vitest";
import { maxBy, sum, sumBy } from "../../shared/numbers.ts";
import { groupBatchPoints } from "../../shared/series/batches.ts";
import { seededRandom } from "../../shared/simulation/random.ts";
import { DAY_MS, MINUTE_MS } from "../../shared/time.ts";
import { START } from "./clock.ts";
import { STREAM, startFleet } from "./fleet.ts";
import { fleetOf, ranFleet, unshared } from "./fleets.ts";
import { HEADGATE } from "./workers.ts";

const INTERVAL_MS = 5000;
const PER_MINUTE = MINUTE_MS / INTERVAL_MS;
const MINUTES = 60;

/** An hour in which a cap holds the group back for a while, and its sink is down for half a minute. */
async function playHour(seed) {
  const random = seededRandom(seed);
  const [workers, arrivals] = [random.pick([1, 2, 3]), random.logBetween(50, 2000)];
  const outage = { kind: "outage", fromMs: 45.1 * MINUTE_MS, untilMs: 45.5 * MINUTE_MS };
  const world = { ...fleetOf({ workers, arrivals }, unshared(8 * arrivals), [outage]), intervalMs: INTERVAL_MS };
  const stopping = new AbortController();
  const runners = { consume: (job) => HEADGATE.consume({ ...job, signal: stopping.signal }) };
  const fleet = await startFleet(world, seed, { runners });
  const group = fleet.api.group(STREAM, "billing");
  const cap = { from: 10 + random.between(0, 5), until: 25 + random.between(0, 5) };
  for (let interval = 1; interval <= MINUTES * PER_MINUTE; interval++) {
    await fleet.runUntil(interval);
    if (interval % PER_MINUTE === 5) void fleet.runWatcher();
    if (interval === Math.round(cap.from * PER_MINUTE)) void group.patchPolicy({ maxRatePerGroup: arrivals / 4 });
    if (interval === Math.round(cap.until * PER_MINUTE)) void group.patchPolicy({ maxRatePerGroup: null });
  }
  stopping.abort();
  return { fleet, group, arrivals, workers };
}

function expectTrueSeries({ fleet, arrivals, workers }, series) {
  expect(series.length).toBeGreaterThan(0);
  for (const { at, stepMs, readRate, lagRecords, ...point } of series) {
    const from = Math.max(0, at - (at % stepMs) - START) / INTERVAL_MS;
    const until = Math.min(from + stepMs / INTERVAL_MS, MINUTES * PER_MINUTE);
    if (from === 0 && stepMs === MINUTE_MS) continue;
    // A period ends with its last report, so a batch at either edge may count in its neighbour.
    const around = fleet.samples.slice(Math.max(0, from - 1), until + 2);
    const steps = around.slice(1).map(({ stored }, index) => sum(stored) - sum(around[index].stored));
    const edge = (2 * Math.max(...steps) * 1000) / stepMs;
    expect(Math.abs(readRate - fleet.between(from, until).stored), `rate at ${from}`).toBeLessThan(edge);
    const peak = maxBy(fleet.samples.slice(from, until + 1), ({ lag }) => sum(lag));
    // Reported lag leaves out the batch in hand, and the first report may come a batch after the start.
    const inHand = 2 * Math.max(...steps) + (3 * arrivals * INTERVAL_MS) / 1000;
    expect(Math.abs(lagRecords - peak), `lag at ${from}`).toBeLessThan(inHand);
    expect(point.workers).toBe(workers);
  }
}

test.each([1, 2, 3])("rates, peaks and times match what happened, at every range (seed %i)", async (seed) => {
  const played = await playHour(seed);
  const { fleet, group, arrivals } = played;
  const read = (query) =>
    fleet.clock.finish(group.getTimeline({ from: START, to: START + MINUTES * MINUTE_MS - 1, ...query }));
  const byMinute = await read({});
  expect(byMinute.series).toHaveLength(MINUTES);
  expectTrueSeries(played, byMinute.series);
  expectTrueSeries(played, (await read({ points: 13 })).series);
  expectTrueSeries(played, (await read({ points: 1 })).series);
  const { series: latest } = await fleet.status();
  expect(latest.slice(0, 20).map((point) => ({ ...point, stepMs: MINUTE_MS }))).toEqual(
    byMinute.series.filter(({ at }) => at >= latest[0].at).slice(0, 20),
  );

  const [{ policyChanges, findings, peak, cause }] = byMinute.incidents;
  const [set, lifted] = policyChanges;
  expect(cause).toBe("cap-binding");
  expect(Math.min(...findings.map(({ foundAt }) => foundAt))).toBeGreaterThan(set.at);
  expect(findings.find(({ code }) => code === cause).until - lifted.at).toBeLessThan(2 * MINUTE_MS);
  expect(peak.lagRecords / maxBy(fleet.samples, ({ lag }) => sum(lag))).toBeCloseTo(1, 1);
  expect(Math.abs(peak.at - lifted.at)).toBeLessThan(1.5 * MINUTE_MS);
  expect(peak.lagMs / ((1000 * peak.lagRecords) / arrivals)).toBeGreaterThan(0.9);
  expect(peak.lagMs).toBeLessThan(lifted.at - set.at + MINUTE_MS);

  await fleet.clock.run(6 * DAY_MS);
  const old = await read({});
  expect(old.series.map(({ stepMs }) => stepMs)).toEqual(Array(6).fill(10 * MINUTE_MS));
  expectTrueSeries(played, old.series);
  expect(old.incidents[0].peak).toEqual(peak);
});

test.each(["consume", "pacer", "lambda", "http"])("by batch, %s workers read what was stored", async (kind) => {
  const fleet = await ranFleet(fleetOf({ kind, workers: 2, arrivals: 800, chunk: 100 }, unshared(4000)), 80);
  const group = fleet.api.group(STREAM, "billing");
  const histories = [];
  for (const { worker } of (await fleet.status()).workers) {
    histories.push({
      batches: (await fleet.clock.finish(group.getHistory({ worker, limit: 1000 }))).batches.reverse(),
    });
  }
  const points = groupBatchPoints(histories).filter(({ at }) => at > START + 40_000 && at < START + 70_000);
  expect(sumBy(points, ({ readRate }) => readRate) / points.length / fleet.between(40, 70).stored).toBeCloseTo(1, 1);
});
