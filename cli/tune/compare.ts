// Runs the estimators against each other in the simulator, on the user's own load.
import type { Settings } from "../../shared/contract/policy.ts";
import { maxBy } from "../../shared/numbers.ts";
import type { Scenario } from "../../shared/simulation/scenario.ts";
import { score } from "../../shared/simulation/score.ts";
import { simulate } from "../../shared/simulation/simulate.ts";
import type { SimulatedRun } from "./result.ts";
import type { Sizing } from "./sizing.ts";

/** A backlog larger than any simulated run can finish. */
const ENDLESS_BACKLOG = 1e15;

/** The PID gains to try. Spark's defaults come first, so they win a tie. */
const GAINS = [
  { proportional: 1, integral: 0.2 },
  { proportional: 1, integral: 0.1 },
  { proportional: 0.5, integral: 0.1 },
  { proportional: 0.5, integral: 0.05 },
  { proportional: 0.25, integral: 0.02 },
];
/** Throughputs within this share of each other count as equal, and lateness decides between them. */
const TOLERANCE = 0.03;

export interface Comparison {
  runs: SimulatedRun[];
  /** The `pid` settings that did best. Spark's own backpressure can use them too. */
  tunedPid: Settings;
}

export function compare(recorded: Scenario, sizing: Sizing): Comparison {
  const { intervalMs, initialRate, minRate, maxRate } = sizing;
  const scenarios = { "as recorded": recorded, "with a backlog": { ...recorded, backlog: ENDLESS_BACKLOG } };

  function run(load: SimulatedRun["load"], estimator: SimulatedRun["estimator"], settings: Settings): SimulatedRun {
    const scenario = scenarios[load];
    const result = score(scenario, simulate(scenario, { settings: { initialRate, ...settings } }));
    const { throughput, lateness, longestWaitMs, unfinished } = result;
    const outcome = { load, estimator, throughput, latenessMs: lateness * intervalMs, longestWaitMs };
    return load === "as recorded" ? { ...outcome, unfinished: Math.max(0, unfinished) } : outcome;
  }

  const candidates = GAINS.map((pid) => {
    const settings: Settings = { estimator: "pid", pid, minRate, maxRatePerWorker: maxRate };
    return { settings, outcome: run("with a backlog", "tuned pid", settings) };
  });
  const enough = (1 - TOLERANCE) * maxBy(candidates, ({ outcome }) => outcome.throughput);
  const best = candidates
    .filter(({ outcome }) => outcome.throughput >= enough)
    .reduce((a, b) => (b.outcome.latenessMs < a.outcome.latenessMs ? b : a));

  const runUntuned = (load: SimulatedRun["load"]) =>
    (["adaptive", "pid"] as const).map((estimator) => run(load, estimator, { estimator }));
  return {
    runs: [
      ...runUntuned("as recorded"),
      run("as recorded", "tuned pid", best.settings),
      ...runUntuned("with a backlog"),
      best.outcome,
    ],
    tunedPid: best.settings,
  };
}

/** True if the tuned `pid` was never later than `adaptive`, never slower, and clearly faster at least once. */
export function pidWins({ runs }: Comparison): boolean {
  const margins = runs.flatMap((pid) => {
    const adaptive = runs.find(({ load, estimator }) => load === pid.load && estimator === "adaptive");
    if (pid.estimator !== "tuned pid" || !adaptive) return [];
    return pid.latenessMs > adaptive.latenessMs ? -1 : pid.throughput / adaptive.throughput - 1;
  });
  return margins.every((margin) => margin >= 0) && margins.some((margin) => margin > TOLERANCE);
}
