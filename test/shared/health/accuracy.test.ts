// A small sample of `npm run bench:findings`, held to the figures in docs/internals/benchmarks.md, rounded to whole runs.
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
  expectAtMost(1, faulty, ({ kind, cause }) => cause !== kind);
  expectAtMost(0, faulty, ({ alarmMs }) => alarmMs > 7 * MINUTE_MS);
  // A noisy group can stand still for long enough to fall truly behind. No other kind may page.
  expectAtMost(0, healthy, ({ paged, kind }) => paged && kind !== "noisy");
  expectAtMost(1, healthy, ({ paged }) => paged);
}, 300_000);
