// Scores one policy against Spark's defaults, on the same scenario and the same luck.
import { minBy, sumBy } from "../../../shared/numbers.ts";
import { score } from "../../../shared/simulation/score.ts";
import { simulate } from "../../../shared/simulation/simulate.ts";

export const SPARK = { estimator: "pid" };

/** What each scenario must reach, as a multiple of what `pid` does. */
export const BARS = { lessLate: 1, throughput: 0.85, leastServed: 0.8, keptUp: 0.5 };

// Added to both sides, so that two latenesses too small to matter compare as equal.
export const NEGLIGIBLE = 0.01;

export const mean = (items, pick) => sumBy(items, pick) / items.length;

export const measure = (scenario, settings, seeds) =>
  seeds.map((seed) =>
    score(scenario, simulate(scenario, { settings: { initialRate: scenario.initialRate, ...settings }, seed })),
  );

export function ratios(runs, baseline) {
  const ratio = (pick) => mean(runs, pick) / mean(baseline, pick);
  return {
    lessLate: 1 / ratio((run) => run.lateness + NEGLIGIBLE),
    throughput: ratio((run) => run.throughput),
    leastServed: minBy([...runs[0].shardRecords.keys()], (shard) => ratio((run) => run.shardRecords[shard] + 1)),
    keptUp: 1 / ratio((run) => run.unfinished),
  };
}

export const compare = (scenario, settings, seeds) =>
  ratios(measure(scenario, settings, seeds), measure(scenario, SPARK, seeds));

export const missedBars = (row) => Object.keys(BARS).filter((name) => row[name] < BARS[name]);

/** Geometric means. Each ratio is capped, so that one rout cannot pay for many losses. */
export const overall = (rows) => ({
  lessLate: Math.exp(mean(rows, (row) => Math.log(Math.min(10, row.lessLate)))),
  throughput: Math.exp(mean(rows, (row) => Math.log(Math.min(1.1, row.throughput)))),
  missing: mean(rows, (row) => Number(missedBars(row).length > 0)),
});
