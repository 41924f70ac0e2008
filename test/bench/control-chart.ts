// `npm run chart` redraws the chart in docs/internals/algorithms.md.
import { writeFileSync } from "node:fs";
import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import { simulate } from "../../shared/simulation/simulate.ts";
import { capacityDrop } from "../shared/control/scenarios.ts";

const [WIDTH, PANEL_HEIGHT] = [720, 210];
const COLORS = { pid: "#c2571a", adaptive: "#1f62c4", capacity: "#777777" };
const { costMs, intervalMs, initialRate } = capacityDrop;

const perSecond = (records) => (records / intervalMs) * 1000;
const pointsOf = (estimator) =>
  simulate(capacityDrop, { settings: { estimator, initialRate }, seed: 101 })
    .filter(({ readMs }) => readMs >= 90_000 && readMs <= 210_000)
    .map(({ readMs, report }) => ({
      estimator,
      second: readMs / 1000,
      read: perSecond(report.records),
      wait: report.schedulingDelayMs / 1000,
      capacity: perSecond((intervalMs - costMs(0, readMs)) / (costMs(1, readMs) - costMs(0, readMs))),
    }));
const points = ["pid", "adaptive"].flatMap(pointsOf);

const panel = (y, label, marks) =>
  Plot.plot({
    document: parseHTML("<html></html>").document,
    width: WIDTH,
    height: PANEL_HEIGHT,
    marginLeft: 48,
    marginTop: 30,
    marginBottom: 36,
    x: { label: "When the batch was read (s)", labelAnchor: "center", labelArrow: "none" },
    y: { label, labelArrow: "none", grid: true, zero: true, nice: true, ticks: 5 },
    color: { domain: Object.keys(COLORS), range: Object.values(COLORS) },
    marks: [...marks, Plot.line(points, { x: "second", y, stroke: "estimator", strokeWidth: 2 })],
  });

const key = Object.entries(COLORS).map(([name, fill], row) =>
  Plot.text([name], { frameAnchor: "top-right", dy: 6 + 16 * row, fill, fontWeight: "bold", fontSize: 12 }),
);
const dashed = { stroke: COLORS.capacity, strokeDasharray: "4 4", curve: "step-after" };
const capacity = Plot.line(pointsOf("pid"), { x: "second", y: "capacity", ...dashed });
const panels = [panel("read", "Records read a second", [capacity, ...key]), panel("wait", "Scheduling delay (s)", [])];
const body = panels.map((svg, row) => `<g transform="translate(0 ${row * PANEL_HEIGHT})">${svg.outerHTML}</g>`);

writeFileSync(
  "docs/capacity-drop.svg",
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${2 * PANEL_HEIGHT}" color="#222">` +
    `<rect width="100%" height="100%" fill="white"/>${body.join("")}</svg>\n`,
);
