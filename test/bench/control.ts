// `npm run bench:control`: `adaptive` beside `pid`, with Spark's gains and with the best found.
import { BARS, mean, measure, missedBars, overall, ratios, SPARK } from "../shared/control/comparison.ts";
import { throughputAfterPast } from "../shared/control/pasts.ts";
import { randomScenarios, stories } from "../shared/control/scenarios.ts";
import { percent, printTable, times } from "./print.ts";

// The tests, and the search for gains, draw other scenarios and other luck than the figures do.
const SEARCHED = randomScenarios(1, 100).filter((scenario) => scenario.suitsPid);
const REPORTED = randomScenarios(1_000_000, 1000);
const SEEDS = [101, 102, 103];

/** The gains that are least late while keeping 98% of the throughput. */
function bestGains() {
  const baselines = SEARCHED.map((scenario) => measure(scenario, SPARK, [1]));
  const grid = [0.2, 0.4, 0.7, 1].flatMap((proportional) =>
    [0.05, 0.1, 0.2, 0.35, 0.5].flatMap((integral) => [0, 0.1].map((derived) => ({ proportional, integral, derived }))),
  );
  const tried = grid.map((pid) => ({
    pid,
    ...overall(SEARCHED.map((scenario, index) => ratios(measure(scenario, { ...SPARK, pid }, [1]), baselines[index]))),
  }));
  return tried.filter(({ throughput }) => throughput >= 0.98).sort((a, b) => b.lessLate - a.lessLate)[0].pid;
}

function contest(scenario, gains, seeds) {
  const baseline = measure(scenario, SPARK, seeds);
  return {
    scenario,
    lateness: mean(baseline, (run) => run.lateness),
    tuned: ratios(measure(scenario, { ...SPARK, pid: gains }, seeds), baseline),
    adaptive: ratios(measure(scenario, {}, seeds), baseline),
  };
}

function printFigures(gains) {
  const pair = ({ lessLate, throughput }) => [times(lessLate), times(throughput, 3)];
  const told = Object.entries(stories).map(([name, story]) => ({ name, ...contest(story, gains, SEEDS) }));
  const over = (results, name) => overall(results.map((result) => result[name]));
  printTable(
    `Against pid with Spark's gains. The best found are ${JSON.stringify(gains)}.`,
    ["scenario", "pid: lateness", "best pid: less late", "throughput", "adaptive: less late", "throughput"],
    [
      ...told.map(({ name, lateness, tuned, adaptive }) => [
        name,
        lateness.toFixed(3),
        ...pair(tuned),
        ...pair(adaptive),
      ]),
      ["geometric mean", "", ...pair(over(told, "tuned")), ...pair(over(told, "adaptive"))],
    ],
  );

  const drawn = REPORTED.map((scenario, index) => contest(scenario, gains, [1000 + index]));
  const groups = { all: drawn, "within pid's range": drawn.filter(({ scenario }) => scenario.suitsPid) };
  printTable(
    "Random scenarios, and the share of them that miss a bar.",
    [
      "scenarios",
      "estimator",
      "less late",
      "throughput",
      "any bar",
      ...Object.entries(BARS).map(([bar, least]) => `${bar} ${least}x`),
    ],
    Object.entries(groups).flatMap(([group, results]) =>
      Object.entries({ tuned: "best pid", adaptive: "adaptive" }).map(([key, name]) => [
        `${group} (${results.length})`,
        name,
        ...pair(over(results, key)),
        percent(over(results, key).missing),
        ...Object.keys(BARS).map((bar) =>
          percent(mean(results, (result) => Number(missedBars(result[key]).includes(bar)))),
        ),
      ]),
    ),
  );
}

printFigures(bestGains());

const afterPast = Array.from({ length: 1000 }, (_, index) => throughputAfterPast(3_000_000 + index));
const shareUnder = (bar) => percent(mean(afterPast, (ratio) => Number(ratio < bar)));
printTable(
  "Consumers with an eventful past, by their throughput against a new worker's.",
  ["under 0.8x", "under 0.5x", "under 0.1x"],
  [[0.8, 0.5, 0.1].map(shareUnder)],
);
