// What holding reports saves and costs in control: `consume` with 1 s batches in simulated scenarios, each run both
// ways.
import { compareHolding } from "../shared/control/holding.ts";
import { randomScenarios, stories } from "../shared/control/scenarios.ts";
import { row } from "./row.ts";

/** `consume` is given real lists of records, so the largest consumers are left out. */
const MOST_RECORDS_A_BATCH = 20_000;
const fitsInMemory = ({ costMs, intervalMs }) => costMs(MOST_RECORDS_A_BATCH, 0) >= 2 * intervalMs;

const rows = (what, { requests, lateness, throughput }) => [
  row(`requests against reporting every batch, ${what}`, requests, { atMost: 0.4 }),
  row("  lateness, against the same", lateness, { atMost: 1.1 }),
  row("  throughput, against the same", throughput),
];

export const holding = async () => [
  ...rows("in the named scenarios", await compareHolding(Object.values(stories), [11, 12, 13])),
  ...rows(
    "in 100 random ones",
    await compareHolding(randomScenarios(50_000, 400).filter(fitsInMemory).slice(0, 100), [1]),
  ),
];
