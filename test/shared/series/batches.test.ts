import { expect, test } from "vitest";
import { breakAtGaps } from "../../../cli/dashboard/parts/points.ts";
import { groupBatchPoints } from "../../../shared/series/batches.ts";

const batch = (completedAt, rest = {}) => ({
  completedAt,
  batchIntervalMs: 1000,
  records: 100,
  processingMs: 500,
  schedulingDelayMs: 0,
  rate: 150,
  lagRecords: 10,
  ...rest,
});
const worker = (times, rest = {}, flags = {}) => ({ batches: times.map((at) => batch(at, rest)), ...flags });
const readRates = (...histories) => groupBatchPoints(histories).map(({ readRate }) => readRate);

test("rates and records add up over workers, and times are the worst worker's", () => {
  const slow = worker([1400], { records: 40, processingMs: 900, schedulingDelayMs: 70, lagMs: 5 });
  expect(groupBatchPoints([worker([1000, 2000], { lagMs: 9 }), slow]).at(-1)).toEqual({
    at: 2000,
    readRate: 140,
    rate: 300,
    batchMs: 900,
    intervalMs: 1000,
    longestDelayMs: 70,
    lagRecords: 20,
    lagMs: 9,
  });
});

test("a loop that overruns its interval reads more slowly, and a consumer that queues does not", () => {
  expect(readRates(worker([4000, 8000], { processingMs: 4000 })).at(-1)).toBe(25);
  const queued = [batch(4000, { processingMs: 4000 }), batch(8000, { processingMs: 4000, schedulingDelayMs: 3000 })];
  expect(readRates({ batches: queued }).at(-1)).toBe(100);
});

test("a worker that stops drops out of the sum, and one that was replaced is never added to its replacement", () => {
  expect(readRates(worker([1000]), worker([2000, 3000, 4000, 5000]))).toEqual([100, 200, 200, 200, 100]);
  expect(readRates(worker([1000], {}, { isGone: true }), worker([2000])).at(-1)).toBe(100);
});

test("the chart starts where every worker's history is known", () => {
  expect(readRates(worker([1000, 2000, 3000]), worker([3000], {}, { hasOlder: true }))).toEqual([200]);
});

test("silence breaks the line", () => {
  expect(readRates(worker([1000, 101_000]))).toEqual([100, undefined, 1]);
  const minutes = [1, 2, 20].map((minute) => ({ at: minute * 60_000, readRate: minute }));
  expect(breakAtGaps(minutes).map(({ readRate }) => readRate)).toEqual([1, 2, undefined, 20]);
});

test("many batches in one interval add up, as Lambda's do", () => {
  const times = Array.from({ length: 12 }, (_, index) => 1000 + 250 * index);
  expect(readRates(worker(times, { processingMs: 50 })).slice(4)).toEqual(Array(8).fill(400));
});

test("failed batches read nothing", () => {
  expect(readRates(worker([1000, 2000], { failed: true }))).toEqual([0, 0]);
});

test("a worker whose clock is behind is added at the true time", () => {
  const late = worker([1500, 2500, 3500], {}, { clockOffsetMs: -120_000 });
  expect(readRates(worker([121_000, 122_000, 123_000]), late).at(-1)).toBe(200);
});
