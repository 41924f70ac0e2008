import { expect, test } from "vitest";
import { builtInEstimators } from "../../../shared/control/estimators.ts";
import { maxBy, minBy } from "../../../shared/numbers.ts";
import { steps } from "../../../shared/simulation/scenario.ts";
import { simulate } from "../../../shared/simulation/simulate.ts";
import { behind } from "./scenarios.ts";
import { worker } from "./worker.ts";

const CHANGE_MS = 200_000;
const withOwn = (own) => worker({ estimator: "own" }, { estimators: new Map([...builtInEstimators, ["own", own]]) });
const batch = { records: 10, processingMs: 10 };

test.each([
  ["throws", () => JSON.parse("{")],
  ["returns NaN", (state) => ({ state, rate: Number.NaN })],
  ["returns Infinity", (state) => ({ state, rate: Infinity })],
  ["returns a negative rate", (state) => ({ state, rate: -1 })],
  ["returns nothing", () => undefined],
  ["keeps too much", () => ({ state: "x".repeat(20_000), rate: 1 })],
])("an estimator that %s leaves the last limits and its last state in force", (_, misbehave) => {
  const own = withOwn({
    estimate(state = { calls: 0 }, report) {
      state.calls++;
      return report.failed ? misbehave(state) : { state, rate: 700 * state.calls, reason: "" };
    },
  });
  own.report(batch);
  expect(own.report({ ...batch, failed: true })).toMatchObject({
    rate: 700,
    failed: true,
    reason: expect.stringContaining('"own" failed'),
  });
  expect(own.report(batch).rate).toBe(1400);
});

test.each([
  ["throw", () => JSON.parse("{")],
  ["are NaN", () => [Number.NaN, Number.NaN]],
])("shard rates that %s are left out", (_, shardRates) => {
  const own = withOwn({ estimate: () => ({ state: 1, rate: 700, reason: "" }), shardRates });
  expect(own.heartbeat([{}, {}]).shardRecords).toEqual([350, 350]);
});

test("an estimator that is no longer registered leaves the last limits in force", () => {
  const orphan = worker();
  const { rate } = orphan.run(10, (records) => records / 3);
  orphan.settings = { estimator: "gone" };
  expect(orphan.report(batch)).toMatchObject({ rate, failed: true });
});

test.each([
  ["pid", "adaptive"],
  ["adaptive", "pid"],
])("a change from %s to %s causes no spike and no dip", (from, to) => {
  const settings = steps({ estimator: from }, [CHANGE_MS, { estimator: to }]);
  const after = simulate({ ...behind, noise: 0.02 }, { settings })
    .filter(({ doneMs }) => doneMs > CHANGE_MS)
    .slice(0, 20);
  expect(after.at(-1).control.estimator).toBe(to);
  expect(maxBy(after, ({ limits }) => limits.rate)).toBeLessThan(4700 * 1.1);
  expect(minBy(after, ({ limits }) => limits.rate)).toBeGreaterThan(4700 * 0.75);
});

test.each([500, 20_000])("a change of interval from 2000 to %i ms causes no spike", (intervalMs) => {
  const batches = simulate({ ...behind, noise: 0.02, intervalMs: steps(2000, [CHANGE_MS, intervalMs]) });
  const after = batches.filter(({ report }) => report.batchIntervalMs === intervalMs);
  const capacity = 5000 * (1 - 120 / intervalMs);
  expect(maxBy(after, ({ limits }) => limits.rate)).toBeLessThan(capacity * 1.1);
  expect(after.at(-1).limits.rate).toBeGreaterThan(capacity * 0.9);
});

test.each(["adaptive", "pid"])("under %s, batches that are refused at once do not raise the rate", (estimator) => {
  const refused = worker({ estimator });
  const { rate } = refused.run(20, (records) => records / 2);
  const fail = () => refused.report({ records: refused.granted.maxRecords, processingMs: 1, failed: true }).rate;
  expect(Math.max(...Array.from({ length: 10 }, fail))).toBeLessThanOrEqual(1.05 * rate);
});
