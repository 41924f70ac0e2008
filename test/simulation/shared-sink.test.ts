// The search for a sink's limit, through the whole product.
import { describe, expect, test } from "vitest";
import { createClient } from "../../client/index.ts";
import { sleep } from "../../shared/clock.ts";
import { timeToSlotMs } from "../../shared/contract/slots.ts";
import { sum } from "../../shared/numbers.ts";
import { startFleet } from "./fleet.ts";
import { fleetOf, ranFleet, unshared } from "./fleets.ts";
import { storeWaiting } from "./job.ts";
import { PLAIN } from "./rivals.ts";
import { sinkCapacity } from "./sink.ts";
import { HEADGATE } from "./workers.ts";
import { ENDLESS } from "./world.ts";

const behind = (workers, rest) => ({ workers, arrivals: 100, backlog: ENDLESS, ...rest });
const quota = (rate, times) => ({ kind: "record quota", rate, burstMs: 2000, ...times });
/** With these, a sink of 3,500 for one call does 5,000 a second with two calls in flight, and 2,800 with eight. */
const CONTENTION = { kind: "contention", waits: 0.1, crossTalk: 0.15 };
const KNEE = { kind: "knee", rows: 2000, power: 2, floor: 0.2 };

const rounds = ({ logs }) => logs.filter(({ message }) => message === "sink round");

/** Runs the fleet, and keeps every answer that its workers got. */
async function withAnswers(world, intervals) {
  const answers = [];
  const listening = (run) => (job) => {
    const onEvent = ({ limits }) => limits && answers.push({ ...limits, worker: job.index, at: job.worldClock.now() });
    return run({ ...job, options: { ...job.options, onEvent } });
  };
  const runners = Object.fromEntries(Object.entries(HEADGATE).map(([kind, run]) => [kind, listening(run)]));
  return { ...(await ranFleet(world, intervals, 1, { runners })), answers };
}

test("workers that crowd their sink are held to what it can take, and the status says so", async () => {
  const fleet = await withAnswers(fleetOf(behind(8), unshared(3500), [CONTENTION]), 200);
  const { stored, byWorker } = fleet.between(100, 200);
  expect(stored).toBeGreaterThan(0.85 * sinkCapacity(fleet.world, 0));
  expect(Math.min(...byWorker) / (stored / 8)).toBeGreaterThan(0.9);
  expect(fleet.answers.at(-1).limitedBy).toBe("sink");

  const { figures, findings } = await fleet.status();
  expect(figures.sinkRate / stored).toBeCloseTo(1, 0);
  expect(figures.capacity).toBe(figures.sinkRate);
  expect(findings.find(({ code }) => code === "sink-limit").remedy).toContain("More workers will not help");
  expect(findings.map(({ code }) => code)).not.toContain("under-provisioned");
});

test("a budget with no rate learns one for all its groups, and is fair between them", async () => {
  const group = (name, workers) => ({ name, kind: "consume", policy: { budget: "database" }, ...behind(workers) });
  const world = fleetOf({}, unshared(5000), [quota(2000)]);
  const fleet = await ranFleet(
    { ...world, groups: [group("a", 1), group("b", 3)], budgets: [{ name: "database" }] },
    200,
  );
  const { stored, failedShare, byWorker } = fleet.between(100, 200);
  expect(stored).toBeGreaterThan(1700);
  expect(failedShare).toBeLessThan(0.05);
  expect(byWorker[0] / sum(byWorker.slice(1))).toBeCloseTo(1, 0);
  const { rate, learnedRate } = await fleet.clock.finish(fleet.api.getBudget("database"));
  expect(rate).toBeUndefined();
  expect(learnedRate / 2000).toBeCloseTo(1, 0);
});

test.each(["consume", "http"])("one %s worker stores most of what a quota allows", async (kind) => {
  const fleet = await ranFleet(fleetOf(behind(1, { kind }), unshared(60_000), [quota(200)]), 300);
  const { stored, failedShare } = fleet.between(120, 300);
  expect(stored).toBeGreaterThan(0.85 * 200);
  expect(failedShare).toBeLessThan(0.2);
});

test("workers under a learned cap are told to begin their batches evenly spread", async () => {
  const { answers } = await withAnswers(fleetOf(behind(4), unshared(5000), [quota(2000)]), 100);
  const slots = new Map(answers.map(({ worker, at, startInMs }) => [worker, (at + startInMs) % 1000]));
  const [first, ...rest] = [...slots.values()].sort((a, b) => a - b);
  expect(rest.map((slot) => Math.round((slot - first) / 50))).toEqual([5, 10, 15]);
});

test("workers that share a pool of connections store most of what it allows, with few failures", async () => {
  const fleet = await ranFleet(fleetOf(behind(12), unshared(1000), [{ kind: "pool", connections: 5 }]), 240);
  const { stored, failedShare } = fleet.between(120, 240);
  expect(stored).toBeGreaterThan(0.7 * 5000);
  expect(failedShare).toBeLessThan(0.05);
});

describe("loops that all begin within a tenth of a second, and keep to that", () => {
  const bunched = async (job) => {
    const { clock, stream, group, worker, batchIntervalMs } = job.options;
    const api = createClient(job.options).group(stream, group);
    for (let maxRecords = 0; ; ) {
      await sleep(clock, timeToSlotMs(job.index / 120, clock.now(), batchIntervalMs) || batchIntervalMs);
      const batch = await storeWaiting(job, maxRecords);
      ({ maxRecords } = await api.report({ ...batch, worker, batchIntervalMs, shards: { 0: { lagRecords: 1e6 } } }));
    }
  };
  const run = async (trouble) => {
    const fleet = await ranFleet(fleetOf(behind(12), unshared(1000), [trouble]), 240, 1, {
      runners: { consume: bunched },
    });
    return fleet.between(120, 240);
  };

  test("take turns at a pool that is too small for them all", async () => {
    // Without turns, a third of the batches fail, and the last worker stores nothing.
    const { stored, failedShare, byWorker } = await run({ kind: "pool", connections: 7 });
    expect(stored).toBeGreaterThan(4000);
    expect(Math.min(...byWorker) / (stored / 12)).toBeGreaterThan(0.7);
    expect(failedShare).toBeLessThan(0.15);
  });

  test("do not take turns against a timeout", async () => {
    expect((await run({ kind: "timeout", ms: 300 })).calls).toBeCloseTo(12, 0);
  });
});

test("Lambda instances that would crowd their sink into collapse store more than they do alone", async () => {
  const knee = { kind: "knee", rows: 400, power: 2, floor: 0.2 };
  const world = fleetOf(behind(8, { kind: "lambda", chunk: 300 }), { speed: 1000, cores: 1 }, [knee]);
  const stored = async (options) => (await ranFleet(world, 120, 1, options)).between(60, 120).stored;
  expect((await stored()) / (await stored({ runners: PLAIN }))).toBeGreaterThan(1.5);
});

test.each([
  ["contended", unshared(3500), [CONTENTION, { kind: "stall", factor: 2, fromMs: 150_000, untilMs: 300_000 }]],
  ["limited by a quota", unshared(4000), [quota(5000), quota(2500, { fromMs: 150_000, untilMs: 300_000 })]],
])("the cap follows a sink that is %s when it halves, and when it returns", async (_, sink, troubles) => {
  const { between } = await ranFleet(fleetOf(behind(12), sink, troubles), 420);
  const before = between(100, 150).stored;
  expect(between(230, 300).stored / before).toBeGreaterThan(0.4);
  expect(between(360, 420).stored / before).toBeGreaterThan(0.8);
});

test.each([300, 1000])("a fleet under a learned cap goes on when the network adds %i ms to each call", async (ms) => {
  const troubles = [
    { kind: "timeout", ms: 1000 },
    { kind: "latency", ms, fromMs: 60_000 },
  ];
  const { between } = await ranFleet(fleetOf(behind(12), { speed: 2000, cores: 1 }, troubles), 110);
  expect(between(60, 110).stored / between(40, 60).stored).toBeGreaterThan(0.75);
});

test("a floor that was set outranks the learned cap", async () => {
  const world = fleetOf(behind(1, { policy: { minRatePerShard: 150 } }), unshared(60_000), [quota(200)]);
  const { answers } = await withAnswers(world, 100);
  expect(answers.filter(({ limitedBy }) => limitedBy === "sink").length).toBeGreaterThan(5);
  expect(Math.min(...answers.map(({ rate }) => rate))).toBe(150);
});

test("a cap that was set holds throughout a search, while requests are lost", async () => {
  const troubles = [quota(3000, { untilMs: 100_000 }), { kind: "lost requests", share: 0.1 }];
  const fleet = await withAnswers(
    fleetOf(behind(3, { policy: { maxRatePerGroup: 4000 } }), unshared(5000), troubles),
    200,
  );
  expect(fleet.answers.map(({ limitedBy }) => limitedBy)).toContain("sink");
  for (let from = 0; from < 200; from += 20) expect(fleet.between(from, from + 20).stored).toBeLessThan(4000 * 1.05);
  expect(fleet.between(170, 200).stored).toBeGreaterThan(3400);
});

test("once the fleet has caught up, the search rests and keeps its cap", async () => {
  const world = fleetOf({ workers: 6, arrivals: 600, backlog: 240_000 }, { speed: 4000, cores: 1 }, [KNEE]);
  const last = rounds(await ranFleet(world, 240)).at(-1);
  expect(last.phase).toBe("rest");
  expect(last.cap / 4000).toBeCloseTo(1, 0);
});

describe("trouble that does not follow load costs little, and is not blamed on the sink", () => {
  test.each([
    ["a slowdown of workers that share nothing", 8, { kind: "stall", factor: 3, fromMs: 60_000 }],
    ["a slowdown of a lone worker", 1, { kind: "stall", factor: 10, fromMs: 60_000 }],
    ["an outage", 4, { kind: "outage", fromMs: 40_000, untilMs: 60_000 }],
    ["3 calls in 10 that fail by chance, for a lone worker", 1, { kind: "chance failures", share: 0.3 }],
    ["1 call in 10 that fails by chance", 8, { kind: "chance failures", share: 0.1 }],
    ["5 calls in 10 that fail by chance", 8, { kind: "chance failures", share: 0.5 }],
  ])("%s", async (_, workers, trouble) => {
    // Plain loops then take 2,000 records at a time.
    const world = fleetOf(behind(workers, { arrivals: 200 * workers }), unshared(2000), [trouble]);
    const [{ between, status }, plain] = [
      await ranFleet(world, 300),
      await ranFleet(world, 300, 1, { runners: PLAIN }),
    ];
    expect(between(0, 300).stored / plain.between(0, 300).stored).toBeGreaterThan(0.85);
    expect((await status()).figures.sinkRate).toBeNull();
  });
});

test.each([
  ["do not slow each other", fleetOf(behind(4), unshared(2000))],
  ["are caught up", fleetOf({ workers: 4, arrivals: 320 }, unshared(3500), [CONTENTION])],
])("workers that %s make no call for their sink", async (_, world) => {
  const sinkCalls = [];
  const onTableCall = ({ input }) =>
    /sink/.test(JSON.stringify(input.Key ?? input.Item?.sk ?? "")) && sinkCalls.push(input);
  const fleet = await startFleet(world, 1, { onTableCall });
  await fleet.runUntil(60);
  expect(sinkCalls).toEqual([]);
});
