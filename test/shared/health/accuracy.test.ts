// A small sample of `npm run bench:findings`. Its bounds are as wide as chance makes them at this size: at the targets
// of 95% and 1%, more than 4 wrong causes in 32, or more than 2 pages in 36, comes up about once in 50 samples or less.
import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../shared/time.ts";
import { measureFindings } from "../../bench/findings.ts";

test("the right cause comes first, soon, and healthy groups do not page", () => {
  const { faulty, healthy } = measureFindings(2, 2_000_000);
  const expectAtMost = (most, runs) => expect(runs.length, JSON.stringify(runs)).toBeLessThanOrEqual(most);
  expect([faulty.length, healthy.length]).toEqual([32, 36]);
  expectAtMost(
    4,
    faulty.filter(({ kind, cause }) => cause !== kind),
  );
  expectAtMost(
    4,
    faulty.filter(({ alarmMs = Infinity }) => alarmMs > 7 * MINUTE_MS),
  );
  expectAtMost(
    2,
    healthy.filter(({ warned }) => warned),
  );
});
