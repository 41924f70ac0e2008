import { expect, test } from "vitest";
import { unpackState } from "../../../../shared/control/adaptive/stored-state.ts";
import { hasTaskPerShard } from "../../../../shared/control/adaptive/tasks.ts";
import { NEW_CONTROL, startControl } from "../../../../shared/control/control.ts";
import { builtInEstimators as estimators } from "../../../../shared/control/estimators.ts";
import { withDefaults } from "../../../../shared/control/policy.ts";
import { simulate } from "../../../../shared/simulation/simulate.ts";
import { stories } from "../scenarios.ts";
import { worker } from "../worker.ts";

/** A worker that has learned `costMs`, and a new one that starts from it. */
function succession(costMs, intervalMs, initialRate = 100) {
  const [old, fresh] = [worker({ initialRate }, { intervalMs }), worker({}, { intervalMs })];
  const { maxRecords } = old.run(60, costMs);
  fresh.control = startControl(old.control, { policy: withDefaults({}), estimators, intervalMs });
  return { fresh, learned: maxRecords };
}

test.each([
  ["111 records a minute", (records) => 540 * records, 60_000, 1],
  ["50,000 a second", (records) => 20 + records / 50, 1000],
  ["a heavy fixed time", (records) => 4000 + records / 8, 5000],
])("a new worker starts at half of what its group knows, and is soon at all of it: %s", (_, ...consumer) => {
  const { fresh, learned } = succession(...consumer);
  expect(fresh.heartbeat().maxRecords / learned).toBeCloseTo(0.5, 1);
  expect(Math.abs(fresh.run(3, consumer[0]).maxRecords / learned - 1)).toBeLessThan(0.15);
});

test("a new worker keeps what its peer learned of their program: its noise, its tasks and its poll loop", () => {
  const story = { ...stories["hot shard, task per shard"], consumer: "looping", noise: 0.15 };
  const { control } = simulate(story, { settings: { initialRate: story.initialRate } }).at(-1);
  const { model, queue } = unpackState(
    startControl(control, { policy: withDefaults({}), estimators, intervalMs: 2000 }).state,
  );
  expect(model.noise).toEqual(unpackState(control.state).model.noise);
  expect([hasTaskPerShard(model.tasks), queue.isPollLoop]).toEqual([true, true]);
});

test("a new worker that is five times slower than its group is cut after one batch", () => {
  const { fresh, learned } = succession((records) => records / 50, 1000);
  expect(fresh.run(1, (records) => records / 10).maxRecords).toBeLessThan(learned / 4);
});

test("a first batch of a few records leaves the rate where it started", () => {
  const { fresh, learned } = succession((records) => 20 + records / 50, 1000);
  expect(fresh.report({ records: 3, processingMs: 22 }).maxRecords / learned).toBeCloseTo(0.5, 1);
});

test("a known cost bounds a rate that was learned at another interval, and a rate alone will do", () => {
  const start = (known) => startControl(known, { policy: withDefaults({}), estimators, intervalMs: 1000 }).rate;
  const slowPeer = worker({}, { intervalMs: 10_000 });
  for (const records of [100, 9000, 1000, 5000, 9000, 300, 9000])
    slowPeer.report({ records, processingMs: 800 + records });
  expect(start(slowPeer.control) / 100).toBeCloseTo(1, 0);
  expect(start({ ...slowPeer.control, estimator: "pid", rate: 1000 })).toBe(500);
  expect(start({ rate: 1000 })).toBe(500);
  expect(start({ rate: 0 })).toBe(1);
});

test.each(["pid", "fixed"])("under %s a new worker starts at its initial rate", (estimator) => {
  const policy = withDefaults({ estimator });
  expect(startControl({ rate: 9000 }, { policy, estimators, intervalMs: 1000 })).toBe(NEW_CONTROL);
});
