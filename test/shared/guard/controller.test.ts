import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { takeReading, viewGuard } from "../../../shared/guard/guard.ts";
import { storedBudgetState } from "../../../shared/store/formats/budget.ts";

const START = 1_800_000_000_000;

/** A guard with a maximum of 100, whose budget reads as much as it may, up to `demand`. */
function startGuard(demand = Infinity) {
  let [state, now] = [undefined, START];
  const view = () => viewGuard("gauge", 100, state, now);
  return {
    view,
    wait(seconds) {
      now += 1000 * seconds;
    },
    post(value, sender) {
      const reads = Math.min(demand, state?.steering.rate ?? 100);
      state = takeReading(state, "gauge", 100, { value, at: now, sender }, { reads, startRate: 100 });
    },
    /** A reading each second. `gauge` is given the rate. */
    run(seconds, gauge) {
      for (let second = 0; second < seconds; second++) {
        this.wait(1);
        this.post(gauge(Math.min(demand, view().rate ?? 100)));
      }
      return view();
    },
  };
}

const bearing = (most) => (rate) => 20 + (80 * rate) / most;

test.each([30, 1000, 1e6])("the rate settles just under the %i a second that the gauge bears", (most) => {
  const { rate, condition } = startGuard().run(240, bearing(most));
  expect(rate / most).toBeGreaterThan(0.85);
  expect(rate / most).toBeLessThan(1);
  expect(condition).toBe("ok");
});

test("the rate grows only while it is used", () => {
  expect(startGuard(500).run(600, () => 10).rate).toBe(1000);
});

test("a gauge that is always just under its maximum, whatever the load, holds nothing back", () => {
  expect(startGuard(50_000).run(240, () => 92).rate).toBeGreaterThan(50_000);
});

test("a gauge that cutting does not satisfy keeps a trickle, says so, and gets the old rate back with its return", () => {
  const guard = startGuard();
  const before = guard.run(300, bearing(1000)).rate;
  const during = guard.run(120, () => 400);
  expect(during).toMatchObject({ condition: "unmet", value: 400 });
  expect(during.rate / before).toBeCloseTo(0.03, 2);
  expect(guard.run(4, bearing(1000)).rate / before).toBeGreaterThan(0.8);
});

describe("when readings stop", () => {
  test("the rate stays as it was", () => {
    const guard = startGuard();
    const { rate } = guard.run(300, bearing(1000));
    guard.wait(29);
    expect(guard.view().condition).toBe("ok");
    guard.wait(3600);
    expect(guard.view()).toMatchObject({ condition: "silent", rate, hasRoom: false });
  });

  test("in a breach, it goes back to the last that was safe, and no higher", () => {
    const guard = startGuard();
    const safe = guard.run(300, bearing(1000)).rate;
    guard.run(20, () => 400);
    guard.wait(31);
    expect(guard.view().rate / safe).toBeCloseTo(1, 2);
  });
});

describe("of several senders, the worst counts", () => {
  test("if they give no names and post in turn", () => {
    const guard = startGuard();
    for (let second = 0; second < 240; second++) {
      guard.run(1, second % 2 ? bearing(1000) : () => 1);
    }
    expect(guard.view().rate).toBeLessThan(1000);
    expect(guard.view().value).toBeGreaterThan(20);
  });

  test("if they have names, however rarely the worst one posts, and only while it does", () => {
    const guard = startGuard();
    for (let second = 0; second <= 100; second++) {
      guard.wait(1);
      if (second % 30 === 0) guard.post(90, "far replica");
      guard.post(1, "near replica");
    }
    expect(guard.view().value).toBe(90);
    guard.wait(70);
    guard.post(1, "near replica");
    expect(guard.view().value).toBe(1);
  });

  test("among more than are remembered", () => {
    const guard = startGuard();
    for (let sender = 0; sender < 500; sender++) guard.post(sender === 7 ? 90 : 1, `pod-${sender}`);
    expect(guard.view().value).toBe(90);
  });
});

test("whatever is read, and whenever, the state can be stored and the rate stays finite and above 0", () => {
  const reading = fc.record({
    value: fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.constantFrom(0, 50, 99, 101, 500)),
    gapMs: fc.constantFrom(-1500, 0, 1, 1000, 60_000, 1e9),
    reads: fc.constantFrom(0, 0.01, 100, 1e11),
    sender: fc.constantFrom(undefined, "a", "b"),
  });
  const property = fc.property(fc.array(reading, { maxLength: 60, size: "max" }), (readings) => {
    let [guards, at] = [[], START];
    for (const { gapMs, reads, ...rest } of readings) {
      at += gapMs;
      const next = takeReading(guards[0], "gauge", 100, { ...rest, at }, { reads, startRate: 100 });
      ({ guards } = storedBudgetState.decode(storedBudgetState.encode({ guards: [next], priorities: [] })));
      const { rate = 1 } = viewGuard("gauge", 100, guards[0], at);
      expect(rate > 0 && rate < Infinity).toBe(true);
    }
  });
  fc.assert(property, { numRuns: 300 });
});
