import { expect, onTestFinished, test } from "vitest";
import { createPacer } from "../../client/index.ts";
import { sumBy } from "../../shared/numbers.ts";
import { fixedRate, startWorld } from "./world.ts";

/** `callers` loops that each acquire `records` again and again. */
async function push({ url, clock }, { records = 10, callers = 1, work = undefined, ...options } = {}) {
  const pacer = await createPacer({ url, clock, stream: "orders", group: "billing", onEvent() {}, ...options });
  const passed = [];
  async function call() {
    for (let turn = 0; turn < 100_000; turn++) {
      await pacer.acquire(records, work);
      passed.push(clock.now());
    }
  }
  const ends = Array.from({ length: callers }, () => call().catch((error) => error));
  onTestFinished(() => clock.finish(pacer.close()));
  const rateOver = (ms) => sumBy(passed, (at) => (at > clock.now() - ms ? records : 0)) / (ms / 1000);
  return { pacer, passed, ends, rateOver };
}

const near = (rate) => expect.toSatisfy((value) => Math.abs(value - rate) <= 0.03 * rate, `within 3% of ${rate}`);

test.each([
  { records: 1, callers: 20 },
  { records: 1000, callers: 1 },
])("callers are paced at the rate: %j", async (callers) => {
  const world = await startWorld();
  await world.group().setPolicy(fixedRate(200));
  const { rateOver } = await push(world, callers);
  await world.clock.run(11_000);
  expect(rateOver(10_000)).toEqual(near(200));
});

test("with nothing timed, the rate stays where the policy starts it, and the pacer says so", async () => {
  const world = await startWorld();
  const events = [];
  const { rateOver } = await push(world, { onEvent: (event) => events.push(event) });
  await world.clock.run(30_000);
  expect(rateOver(10_000)).toEqual(near(100));
  expect(events.filter(({ type }) => type === "untimed")).toEqual([{ type: "untimed", rate: 100 }]);
});

test("timed work brings the rate to what the sink's connections can carry", async () => {
  const world = await startWorld();
  const { rateOver } = await push(world, { callers: 50, concurrency: 4, work: () => world.clock.sleep(100) });
  await world.clock.run(40_000);
  expect(rateOver(10_000)).toBeGreaterThan(320);
  expect(rateOver(10_000)).toBeLessThanOrEqual(410);
});

test("callers wait out a pause, and go on at fallbackRate in an outage", async () => {
  const world = await startWorld();
  await world.group().setPolicy({ maxRatePerWorker: 0 });
  const { passed, rateOver } = await push(world);
  await world.clock.run(5000);
  expect(passed).toEqual([]);
  await world.group().setPolicy(fixedRate(200));
  await world.clock.until(() => passed.length > 0);
  world.door.status = 503;
  await world.clock.run(25_000);
  expect(rateOver(10_000)).toEqual(near(100));
});

test("two groups share a budget evenly", async () => {
  const world = await startWorld({ deployment: { budgets: [{ name: "database", rate: 400 }] } });
  const pacers = [];
  for (const group of ["billing", "search"]) {
    await world.group(group).setPolicy({ estimator: "fixed", budget: "database" });
    pacers.push(await push(world, { group }));
  }
  await world.clock.run(45_000);
  expect(pacers.map(({ rateOver }) => rateOver(10_000))).toEqual([near(200), near(200)]);
});

test("in observe mode nobody waits", async () => {
  const { url, clock, group } = await startWorld();
  await group().setPolicy({ mode: "observe" });
  const pacer = await createPacer({ url, clock, stream: "orders", group: "billing" });
  expect(await Promise.all([1, 2].map((result) => pacer.acquire(1e6, () => result)))).toEqual([1, 2]);
  await pacer.close();
});

test("work's error reaches the caller and the report, and closing rejects those who wait", async () => {
  const world = await startWorld();
  const { pacer, ends } = await push(world, { records: 1000, work: () => Promise.reject(new Error("sink down")) });
  expect(await ends[0]).toMatchObject({ message: "sink down" });
  await expect(pacer.acquire(-1)).rejects.toThrow("whole number");
  const waiting = pacer.acquire(1).catch((error) => error);
  await pacer.close();
  expect(await waiting).toMatchObject({ message: "The pacer is closed." });
  expect(world.door.reports.at(-1)).toMatchObject({ records: 1000, failed: true });
});
