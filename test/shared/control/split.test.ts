import fc from "fast-check";
import { expect, test } from "vitest";
import { split } from "../../../shared/control/split.ts";
import { waterFill } from "../../../shared/control/water-fill.ts";
import { sum } from "../../../shared/numbers.ts";

const UNCAPPED = 2 ** 52;
const size = fc.oneof(
  fc.nat(5),
  fc.nat(1000),
  fc.nat(1e9),
  fc.maxSafeNat().map((huge) => Math.floor(huge / 2)),
);
const maybe = (values) => fc.option(values, { nil: undefined });
const shard = fc.record({ id: fc.constant(""), records: maybe(size), lagRecords: maybe(size), lagMs: maybe(size) });
const batches = fc
  .record({
    shards: fc.array(fc.tuple(shard, fc.oneof(size, fc.constant(UNCAPPED))), { minLength: 1, maxLength: 40 }),
    wanted: size,
    floor: fc.oneof(fc.constant(0), size),
    intervalMs: fc.integer({ min: 1, max: 600_000 }),
    turn: fc.nat(1e9),
  })
  .map(({ shards, wanted, ...rest }) => {
    const caps = shards.map(([, cap]) => cap);
    return { ...rest, shards: shards.map(([each]) => each), caps, records: Math.min(wanted, sum(caps)) };
  });
const check = (holds) =>
  fc.assert(
    fc.property(batches, (batch) => holds(batch, split(batch))),
    { numRuns: 3000 },
  );

const plain = (records, shards, turn = 0) =>
  split({ records, shards, caps: shards.map(() => UNCAPPED), floor: 0, intervalMs: 1000, turn });
const overTurns = (turns, records, shards) => {
  const all = Array.from({ length: turns }, (_, turn) => plain(records, shards, 17 + turn));
  return shards.map((_, index) => sum(all.map((shares) => shares[index])));
};

test("shares are whole, keep to their caps, and add up to the batch", () =>
  check(
    ({ records, caps }, shares) =>
      sum(shares) === records &&
      shares.every((share, index) => Number.isInteger(share) && share >= 0 && share <= caps[index]),
  ));

test("each shard gets its floor, and at least one record, wherever the batch has room for that", () =>
  check(({ records, caps, floor }, shares) =>
    [floor, 1].every((least) => {
      const owed = caps.map((cap) => Math.min(cap, least));
      return sum(owed) > records || shares.every((share, index) => share >= owed[index]);
    }),
  ));

test("more lag never means a smaller share, beyond rounding", () => {
  const lags = fc.array(fc.nat(1e7), { minLength: 2, maxLength: 30 }).map((all) => all.sort((a, b) => a - b));
  fc.assert(
    fc.property(lags, fc.nat(1e6), (sorted, records) => {
      const shares = plain(
        records,
        sorted.map((lagRecords) => ({ lagRecords })),
      );
      return shares.every((share, index) => index === 0 || share >= shares[index - 1] - 1);
    }),
  );
});

test("with fewer records than shards, equal shards go round in order", () => {
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 40 }), fc.nat(), (count, pick) => {
      const records = 1 + (pick % (count - 1));
      const shards = Array(count).fill({ lagRecords: 1000 });
      expect(overTurns(Math.ceil(count / records), records, shards)).not.toContain(0);
      expect(overTurns(count, records, shards)).toEqual(Array(count).fill(records));
    }),
  );
});

test("unequal shards get turns by their lag, and even one without lag gets some", () => {
  const shards = [0, 1000, 1000, 2000].map((lagRecords) => ({ lagRecords }));
  expect(Math.min(...overTurns(8, 1, shards).slice(1))).toBeGreaterThan(0);
  const [quiet, one, , two] = overTurns(1000, 1, shards);
  expect(quiet).toBeGreaterThan(0);
  expect(two / one).toBeCloseTo(2, 1);
});

test("an age counts for more records on a shard that is read faster", () => {
  const [busy, quiet] = plain(1000, [
    { records: 900, lagMs: 60_000 },
    { records: 100, lagMs: 60_000 },
  ]);
  expect(busy / quiet).toBeGreaterThan(5);
});

test("a shard that tells no lag is as far behind as the others if it reads as much, and quiet if it reads nothing", () => {
  const behind = { records: 500, lagRecords: 1e6 };
  expect(plain(1000, [behind, { records: 500 }])).toEqual([500, 500]);
  expect(plain(1000, [behind, ...Array(31).fill({ records: 0 })])[0]).toBeGreaterThan(800);
});

test("once caught up, the busy shard keeps room for its arrivals and the rest is spread for a burst anywhere", () => {
  const [busy, ...idle] = plain(
    1000,
    [700, 0, 0].map((records) => ({ records, lagRecords: 0 })),
  );
  expect([busy, ...idle]).toEqual([800, 100, 100]);
});

test("10,000 shards that meet their caps one after another take a few passes, not one for each", () => {
  let reads = 0;
  const vessels = Array.from({ length: 10_000 }, (_, index) => ({
    get weight() {
      reads++;
      return 1.002 ** index;
    },
    floor: 2,
    cap: 500,
  }));
  expect(sum(waterFill(4_000_000, vessels))).toBeCloseTo(4_000_000, 3);
  expect(reads / vessels.length).toBeLessThan(25);

  const shards = vessels.map(({ weight }) => ({ lagRecords: weight }));
  const caps = vessels.map(({ cap }) => cap);
  expect(sum(split({ records: 4_000_000, shards, caps, floor: 2, intervalMs: 1000, turn: 0 }))).toBe(4_000_000);
});
