import { expect, test } from "vitest";
import { applyBrake, planBrake } from "../../../../shared/sharing/sink/brake.ts";
import { NO_LOAD } from "../../../../shared/sharing/sink/load.ts";

/** Ten workers that each send 1,000 a second, in batches that take a fifth of the interval. */
const cruising = { phase: "cruise", cap: 10_000, good: { cap: 10_000, load: { sent: 10_000, inFlight: 2 } } };
const rateAt = (inFlight, search = cruising, workers = 10) =>
  applyBrake(1000, { ...NO_LOAD, sent: 1000, inFlight }, planBrake(search, 0.2, workers));

test("a worker keeps its share until its batches slow, and then keeps to their time, down to a quarter", () => {
  expect([0.1, 0.22, 0.46, 1].map((inFlight) => Math.round(rateAt(inFlight)))).toEqual([1000, 1000, 500, 250]);
});

test("a probe has room for the longer batches that its higher cap makes", () => {
  expect(rateAt(0.36, { ...cruising, phase: "probe", cap: 15_000 })).toBe(1000);
});

test("nothing brakes a worker that is alone, takes turns, drains, or is held to a quota", () => {
  const others = [{ stride: 2 }, { phase: "drain" }, { ceiling: { harm: "failing" } }];
  expect([rateAt(1, cruising, 1), ...others.map((other) => rateAt(1, { ...cruising, ...other }))]).toEqual(
    Array(4).fill(1000),
  );
});
