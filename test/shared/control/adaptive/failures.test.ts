import { expect, test } from "vitest";
import { seededRandom } from "../../../../shared/simulation/random.ts";
import { mean } from "../comparison.ts";
import { worker } from "../worker.ts";

/** Runs a worker that can do 10,000 a second. `fails` is given each batch's records and number. */
function runFailing(count, fails, flaky = worker()) {
  return Array.from({ length: count }, (_, batch) => {
    const records = flaky.granted?.maxRecords ?? 100;
    const failed = fails(records, batch);
    const { rate } = flaky.report({ records, processingMs: records / 10, failed });
    return { records, failed, rate };
  });
}
const stored = (batches) => mean(batches, ({ records, failed }) => (failed ? 0 : records));
const failedShare = (batches) => mean(batches, ({ failed }) => Number(failed));
const byChance = (share, seed) => {
  const random = seededRandom(seed);
  return () => random.chance(share);
};

test.each([0.02, 0.1, 0.3, 0.5, 0.7])("if a share of %d fails by chance, the rest stays near capacity", (share) => {
  for (let seed = 1; seed <= 10; seed++) {
    const batches = runFailing(600, byChance(share, seed)).slice(100);
    expect(stored(batches) / (1 - failedShare(batches)), `seed ${seed}`).toBeGreaterThan(8700);
  }
});

test.each([2, 3])("if one batch in every %i fails, the rest stays near capacity", (period) => {
  const batches = runFailing(400, (_, batch) => batch % period === 0).slice(100);
  expect(stored(batches) / (1 - 1 / period)).toBeGreaterThan(9000);
});

test("a lone failure costs nothing but its own batch", () => {
  const [before, , after] = runFailing(52, (_, batch) => batch === 50).slice(49);
  expect(after.records / before.records).toBeCloseTo(1, 1);
});

test("the first success after an outage brings back the size that was good", () => {
  const batches = runFailing(102, (_, batch) => batch >= 50 && batch < 100);
  expect(batches[100].records).toBe(1);
  expect(batches[101].records / batches[49].records).toBeCloseTo(1, 1);
});

test("an outage cuts the rate even where failures have come by chance", () => {
  const flaky = worker();
  runFailing(300, byChance(0.5, 1), flaky);
  expect(runFailing(30, () => true, flaky).at(-1).rate).toBeLessThan(10);
});

test.each([300, 3000, 9000])("failures above %i records are never put down to chance", (most) => {
  const flaky = worker();
  runFailing(300, byChance(0.3, 1), flaky);
  const batches = runFailing(1000, (records) => records > most, flaky).slice(50);
  expect(failedShare(batches)).toBeLessThan(1 / 3);
  expect(stored(batches)).toBeGreaterThan(0.4 * most);
});

test("under the sink's cap, only a streak of failures cuts the estimate", () => {
  const capped = worker();
  const { rate } = capped.run(20, (records) => records / 10);
  const fail = () => {
    capped.granted = { rate: 2000, maxRecords: 2000, limitedBy: "sink" };
    return capped.report({ records: 2000, processingMs: 5, failed: true }).rate;
  };
  const rates = Array.from({ length: 8 }, fail);
  expect(rates[0] / rate).toBeCloseTo(1, 2);
  expect(rates.at(-2) / rate).toBeCloseTo(1, 1);
  expect(rates.at(-1)).toBe(1000);
});
