// The quick form of `npm run bench:control`.
import { expect, test } from "vitest";
import { compare, missedBars, overall } from "./comparison.ts";
import { randomScenarios, stories } from "./scenarios.ts";

test("the default estimator meets every bar in every story, and is three times less late over all", () => {
  const rows = Object.entries(stories).map(([name, story]) => ({ name, ...compare(story, {}, [1, 2, 3]) }));
  expect(rows.filter((row) => missedBars(row).length > 0)).toEqual([]);
  expect(overall(rows).lessLate).toBeGreaterThan(3);
  expect(overall(rows).throughput).toBeGreaterThan(0.98);
});

test("it holds its lead on consumers drawn at random", () => {
  const scenarios = randomScenarios(1, 150).filter((scenario) => scenario.suitsPid);
  const { lessLate, throughput, missing } = overall(scenarios.map((scenario) => compare(scenario, {}, [1])));
  expect(lessLate).toBeGreaterThan(2.5);
  expect(throughput).toBeGreaterThan(0.97);
  expect(missing).toBeLessThan(0.12);
});
