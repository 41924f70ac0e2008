// `npm run bench:guards -- [WORLDS]`: billing and an endless backfill under one guard, for each kind of gauge.
import { sumBy } from "../../shared/numbers.ts";
import { ranFleet } from "../simulation/fleets.ts";
import { GAUGE_TIMES, neighboursWorld } from "../simulation/guarded-worlds.ts";
import { mapOnAllCores } from "./parallel.ts";
import { percent, printTable } from "./print.ts";

const count = Number(process.argv[2] ?? 10);
/** The constants were set, and the tests run, on lower seeds. */
const FIRST_SEED = 4_000_000;

const rows = Object.keys(GAUGE_TIMES).flatMap((heard) =>
  ["latency", "load", "replica"].map((kind) => ({ heard, kind })),
);
const cases = rows.flatMap((row, at) =>
  Array.from({ length: count }, (_, index) => ({ ...row, row: at, seed: FIRST_SEED + count * at + index })),
);
const runs = await mapOnAllCores(cases, async ({ heard, kind, row, seed }) => {
  const { world, seconds } = neighboursWorld(seed, kind, heard);
  const { between } = await ranFleet(world, seconds, seed, { isWatched: false });
  const { usedShare, overShare } = between(0, seconds);
  return { row, usedShare, overShare };
});

printTable(
  `${count} worlds for each row, scored from their first second`,
  ["heard", "gauge", "used", "least", "time over the maximum", "most"],
  rows.map(({ heard, kind }, row) => {
    const own = runs.filter((run) => run.row === row);
    const [used, over] = [own.map((run) => run.usedShare), own.map((run) => run.overShare)];
    const mean = (values) => sumBy(values, (value) => value) / count;
    return [heard, kind, ...[mean(used), Math.min(...used), mean(over), Math.max(...over)].map(percent)];
  }),
);
