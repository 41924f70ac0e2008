import fc from "fast-check";
import { expect, test } from "vitest";
import { sum, sumBy } from "../../../shared/numbers.ts";
import { divideByPriority } from "../../../shared/sharing/priorities.ts";

const demand = (priority, want) => ({ priority, want, ceiling: want });

test("higher priorities are served first, equals share, and the lowest keeps a trickle", () => {
  const shares = divideByPriority(1200, [demand(0, 5000), demand(1, 5000), demand(2, 200), demand(1, 5000)]);
  expect(shares.map((share) => Number(share.toFixed(6)))).toEqual([15, 492.5, 200, 492.5]);
});

test("nothing is wasted, nobody is starved, and no group gets more than a trickle while a higher one is wanting", () => {
  const anyDemand = fc
    .tuple(fc.integer({ min: -1, max: 2 }), fc.integer({ min: 1, max: 1000 }))
    .map((each) => demand(...each));
  const property = fc.property(
    fc.integer({ min: 1, max: 4000 }),
    fc.array(anyDemand, { minLength: 1 }),
    (capacity, all) => {
      const shares = divideByPriority(capacity, all);
      expect(sum(shares)).toBeCloseTo(
        Math.min(
          capacity,
          sumBy(all, ({ want }) => want),
        ),
        6,
      );
      expect(shares.every((share, index) => share > 0 && share <= all[index].want + 1e-9)).toBe(true);
      const wanting = Math.max(
        ...all.map(({ want, priority }, index) => (shares[index] < want - 1e-6 ? priority : -Infinity)),
      );
      expect(sum(shares.filter((_, index) => all[index].priority < wanting))).toBeLessThanOrEqual(
        0.05 * capacity + 1e-6,
      );
    },
  );
  fc.assert(property);
});
