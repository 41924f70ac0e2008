// `npm run chart:sink` redraws the chart in docs/database.md.
import { writeFileSync } from "node:fs";
import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import { fleetOf, ranFleet, unshared } from "../simulation/fleets.ts";
import { PLAIN } from "../simulation/rivals.ts";
import { sinkCapacity } from "../simulation/sink.ts";
import { ENDLESS } from "../simulation/world.ts";

const COLORS = { "with Headgate": "#1f62c4", "plain loops": "#c2571a", "the sink's peak": "#777777" };
const [LEARNED, ALONE, PEAK] = Object.keys(COLORS);
const [WIDTH, HEIGHT] = [720, 300];
const [SECONDS, BIN_SECONDS] = [480, 16];

const world = fleetOf({ workers: 20, arrivals: 1000, backlog: ENDLESS }, unshared(2500), [
  { kind: "contention", waits: 0.04, crossTalk: 0.04 },
  { kind: "stall", factor: 2, fromMs: 160_000, untilMs: 320_000 },
]);

/** `rateFrom` is given the second at which a bin begins. */
const binned = (name, rateFrom) =>
  Array.from({ length: SECONDS / BIN_SECONDS }, (_, bin) => ({
    name,
    rate: rateFrom(bin * BIN_SECONDS),
    second: (bin + 0.5) * BIN_SECONDS,
  }));

async function storedRates(name, options) {
  const { between } = await ranFleet(world, SECONDS, 1, options);
  return binned(name, (from) => between(from, from + BIN_SECONDS).stored);
}

const peaks = binned(PEAK, (from) => sinkCapacity(world, 1000 * from));
const stored = [...(await storedRates(ALONE, { runners: PLAIN })), ...(await storedRates(LEARNED))];
const key = Object.entries(COLORS).map(([name, fill], row) =>
  Plot.text([name], { frameAnchor: "top", dy: 14 + 16 * row, fill, fontWeight: "bold", fontSize: 12 }),
);
const svg = Plot.plot({
  document: parseHTML("<html></html>").document,
  width: WIDTH,
  height: HEIGHT,
  marginLeft: 48,
  marginTop: 30,
  marginBottom: 36,
  x: { label: "Seconds", labelAnchor: "center", labelArrow: "none" },
  y: { label: "Records stored a second", labelArrow: "none", grid: true, zero: true, nice: true, ticks: 5 },
  color: { domain: Object.keys(COLORS), range: Object.values(COLORS) },
  marks: [
    Plot.line(peaks, { x: "second", y: "rate", stroke: "name", strokeDasharray: "4 4", curve: "step" }),
    Plot.line(stored, { x: "second", y: "rate", stroke: "name", strokeWidth: 2 }),
    ...key,
  ],
});
writeFileSync(
  "docs/shared-sink.svg",
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}" color="#222">` +
    `<rect width="100%" height="100%" fill="white"/>${svg.outerHTML}</svg>\n`,
);
