// `npm run bench:control`: `adaptive` beside `pid`, with Spark's gains and with the best found. With `-- --chart`, it
// instead redraws the chart in docs/estimators.md.
import { writeFileSync } from "node:fs";
import * as Plot from "@observablehq/plot";
import Table from "cli-table3";
import { parseHTML } from "linkedom";
import { builtInEstimators } from "../../shared/control/estimators.ts";
import { withDefaults } from "../../shared/control/policy.ts";
import { simulate } from "../../shared/simulation/simulate.ts";
import { BARS, mean, measure, missedBars, overall, ratios, SPARK } from "../shared/control/comparison.ts";
import { capacityDrop, randomScenarios, stories } from "../shared/control/scenarios.ts";

// The tests, and the search for gains, draw other scenarios and other luck than the figures do.
const SEARCHED = randomScenarios(1, 100).filter((scenario) => scenario.suitsPid);
const REPORTED = randomScenarios(1_000_000, 1000);
const SEEDS = [101, 102, 103];

const times = (ratio, digits = 2) => `${ratio.toFixed(digits)}x`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function print(title, head, rows) {
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  table.push(...rows);
  console.log(`${title}\n${table}\n`);
}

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

function contest(scenario, gains) {
  const baseline = measure(scenario, SPARK, SEEDS);
  return {
    scenario,
    lateness: mean(baseline, (run) => run.lateness),
    tuned: ratios(measure(scenario, { ...SPARK, pid: gains }, SEEDS), baseline),
    adaptive: ratios(measure(scenario, { estimator: "adaptive" }, SEEDS), baseline),
  };
}

function printFigures(gains) {
  const pair = ({ lessLate, throughput }) => [times(lessLate), times(throughput, 3)];
  const told = Object.entries(stories).map(([name, story]) => ({ name, ...contest(story, gains) }));
  const over = (results, name) => overall(results.map((result) => result[name]));
  print(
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

  const drawn = REPORTED.map((scenario) => contest(scenario, gains));
  const groups = { all: drawn, "within pid's range": drawn.filter(({ scenario }) => scenario.suitsPid) };
  print(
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

function printSpeed() {
  const [policy, batches, rounds] = [withDefaults({}), simulate(capacityDrop), 500];
  const began = performance.now();
  for (let round = 0; round < rounds; round++) {
    batches.reduce(
      (state, { report, limits }) => builtInEstimators.get("adaptive").estimate(state, report, policy, limits).state,
      undefined,
    );
  }
  console.log(
    `adaptive takes ${((1000 * (performance.now() - began)) / rounds / batches.length).toFixed(1)} µs for a report of 8 shards.`,
  );
}

function chart() {
  const [width, panelHeight, fromS, untilS] = [720, 210, 90, 210];
  const colors = { pid: "#c2571a", adaptive: "#1f62c4", capacity: "#777777" };
  const points = ["pid", "adaptive"].flatMap((estimator) =>
    simulate(capacityDrop, { settings: { estimator, initialRate: capacityDrop.initialRate }, seed: SEEDS[0] })
      .filter(({ readMs }) => readMs >= fromS * 1000 && readMs <= untilS * 1000)
      .map(({ readMs, report }) => ({
        estimator,
        second: readMs / 1000,
        read: (report.records / report.batchIntervalMs) * 1000,
        wait: report.schedulingDelayMs / 1000,
        capacity:
          ((report.batchIntervalMs - capacityDrop.costMs(0, readMs)) /
            (capacityDrop.costMs(1, readMs) - capacityDrop.costMs(0, readMs)) /
            report.batchIntervalMs) *
          1000,
      })),
  );
  const { document } = parseHTML("<html></html>");
  const panel = (y, label, marks) =>
    Plot.plot({
      document,
      width,
      height: panelHeight,
      marginLeft: 48,
      marginTop: 30,
      marginBottom: 36,
      style: "color: #222; font-size: 12px",
      x: { label: "When the batch was read (s)", labelAnchor: "center", labelArrow: "none" },
      y: { label, labelArrow: "none", grid: true, zero: true, nice: true, ticks: 5 },
      color: { domain: Object.keys(colors), range: Object.values(colors) },
      marks: [...marks, Plot.line(points, { x: "second", y, stroke: "estimator", strokeWidth: 2 })],
    });
  const names = Object.keys(colors).map((name, row) =>
    Plot.text([name], { frameAnchor: "top-right", dy: 6 + 16 * row, fill: colors[name], fontWeight: "bold" }),
  );
  const capacity = Plot.line(points, {
    x: "second",
    y: "capacity",
    z: "estimator",
    stroke: colors.capacity,
    strokeDasharray: "4 4",
    curve: "step-after",
  });
  const panels = [
    panel("read", "Records read a second", [capacity, ...names]),
    panel("wait", "Scheduling delay (s)", []),
  ];
  const body = panels
    .map((svg, row) => `<g transform="translate(0 ${row * panelHeight})">${svg.outerHTML}</g>`)
    .join("");
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${2 * panelHeight}"><rect width="100%" height="100%" fill="white"/>${body}</svg>\n`;
}

if (process.argv.includes("--chart")) writeFileSync(new URL("../../docs/capacity-drop.svg", import.meta.url), chart());
else {
  printFigures(bestGains());
  printSpeed();
}
