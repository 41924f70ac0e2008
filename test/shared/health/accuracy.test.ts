// A small sample of `npm run bench:findings`. Its bounds are as wide as chance makes them at this size: at the targets
// of 95% and 1%, more than 3 wrong causes in 21, or more than one page in 20, comes up about once in 50 samples.
import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../shared/time.ts";
import { measureFindings } from "../../bench/findings.ts";

test("in untidy groups the right cause comes first, soon, and healthy ones do not page", async () => {
  const { faulty, healthy } = await measureFindings(1, 2_000_000);
  const expectAtMost = (most, runs, holds) => {
    const found = runs.filter(holds);
    expect(found.length, JSON.stringify(found)).toBeLessThanOrEqual(most);
  };
  expect([faulty.length, healthy.length]).toEqual([21, 20]);
  expectAtMost(3, faulty, ({ kind, cause }) => cause !== kind);
  expectAtMost(3, faulty, ({ alarmMs }) => alarmMs > 7 * MINUTE_MS);
  expectAtMost(0, faulty, ({ alarmMs }) => alarmMs === Infinity);
  expectAtMost(1, healthy, ({ paged }) => paged);
}, 300_000);
