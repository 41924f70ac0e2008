import fc from "fast-check";
import { expect, test } from "vitest";
import { sum } from "../../../shared/numbers.ts";
import { allot } from "../../../shared/sharing/fair-shares.ts";

const ledgerEntry = ({ group, want, rate = 0, shards }, index) => ({
  holder: String(index),
  group,
  priority: 0,
  reservations: [{ until: 1, holdings: [{ want, ceiling: want, rate }], shards }],
});

function allotAll(capacity, workers) {
  const entries = workers.map(ledgerEntry);
  return entries.map(
    ({ holder, group, reservations: [{ holdings, shards }] }) =>
      allot([capacity], { holder, group, priority: 0, demands: holdings, shards }, entries)[0],
  );
}

const anyWorkers = fc.array(
  fc.record({ group: fc.constantFrom("a", "b", "c"), want: fc.integer({ min: 0, max: 1000 }) }),
  { minLength: 1 },
);

test("fair shares use the whole capacity or meet every want, and exceed neither", () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 5000 }), anyWorkers, (capacity, workers) => {
      const shares = allotAll(capacity, workers).map(({ fair }) => fair);
      expect(sum(shares)).toBeCloseTo(Math.min(capacity, sum(workers.map(({ want }) => want))), 6);
      expect(shares.every((share, index) => share <= workers[index].want + 1e-9)).toBe(true);
    }),
  );
});

test("a group that is left wanting has no less than any other", () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 5000 }), anyWorkers, (capacity, workers) => {
      const shares = allotAll(capacity, workers);
      const groups = ["a", "b", "c"].map((name) => ({
        want: sum(workers.map(({ group, want }) => (group === name ? want : 0))),
        share: sum(workers.map(({ group }, index) => (group === name ? shares[index].fair : 0))),
      }));
      const largest = Math.max(...groups.map(({ share }) => share));
      expect(groups.every(({ want, share }) => share >= Math.min(want, largest) - 1e-6)).toBe(true);
    }),
  );
});

test("on shards, only other groups on the same shard are rivals", () => {
  const shares = allotAll(100, [
    { group: "a", want: 100, rate: 70, shards: ["0"] },
    { group: "a", want: 100, rate: 60, shards: ["0"] },
    { group: "b", want: 100, rate: 0, shards: ["0", "1"] },
    { group: "c", want: 100, rate: 0, shards: ["2"] },
  ]);
  expect(shares).toEqual([
    { fair: 50, free: 100 },
    { fair: 50, free: 100 },
    { fair: 50, free: 30 },
    { fair: 100, free: 100 },
  ]);
});
