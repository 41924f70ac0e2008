// `npm run bench:sink-parts -- [WORLDS]`: what each part of the search for a sink's limit buys, seen by switching it
// off.
import { quantile, sumBy } from "../../shared/numbers.ts";
import { SINK } from "../../shared/sink/constants.ts";
import { ranFleet } from "../simulation/fleets.ts";
import { backloggedWorld, randomWorld, TIMES } from "../simulation/random-worlds.ts";
import { ENDLESS } from "../simulation/world.ts";
import { mapOnAllCores } from "./parallel.ts";
import { geometricMean, percent, printTable, times } from "./print.ts";

const SHIPPED = structuredClone(SINK);

/** The constants that switch each part off. */
const WITHOUT = {
  nothing: {},
  "the whole search": { slowdown: Infinity, farBehind: Infinity },
  "the search for crowding": { slowdown: Infinity },
  "the search for failures": { farBehind: Infinity },
  "a deep drain": { drainShare: { crowded: 0.85, failing: 0.85, failingWithNoSpare: 0.85 } },
  "the brake": { brake: { ...SINK.brake, deepest: 1 } },
  "one batch in flight at least": { leastInFlight: 0 },
  "steps that change": { step: { least: 1.249, usual: 1.25, long: 1.25, most: 1.25 } },
  "the price of a slowdown": { price: 0 },
  "pauses between searches": { pause: { afterListening: 1, least: 1, most: 1 } },
};

const count = Number(process.argv[2] ?? 35);
/** The constants were set, and the tests run, on lower seeds. */
const seeds = Array.from({ length: count }, (_, index) => 3_500_000 + index);
const FAMILIES = { "an endless backlog": (seed) => backloggedWorld(seed).world, "random troubles": randomWorld };

const cases = Object.keys(FAMILIES).flatMap((family) =>
  Object.keys(WITHOUT).flatMap((part) => seeds.map((seed) => ({ family, part, seed }))),
);
const results = await mapOnAllCores(cases, async ({ family, part, seed }) => {
  Object.assign(SINK, SHIPPED, WITHOUT[part]);
  const world = FAMILIES[family](seed);
  const { between } = await ranFleet(world, TIMES.end, seed, { isWatched: false });
  const { stored, waitMs, failedShare } = between(0, TIMES.end);
  // Where a fleet can keep up, it stores all there is, and only the wait can differ.
  const merit = world.groups[0].backlog === ENDLESS ? stored : 1 / (waitMs + world.intervalMs);
  return { family, part, merit, failedShare };
});

for (const family of Object.keys(FAMILIES)) {
  const runsOf = (part) => results.filter((run) => run.family === family && run.part === part);
  const whole = runsOf("nothing");
  const rows = Object.keys(WITHOUT).map((part) => {
    const runs = runsOf(part);
    const ratios = runs.map(({ merit }, index) => merit / whole[index].merit);
    const tails = [0, 0.05, 0.95].map((share) => times(quantile(ratios, share)));
    return [part, times(geometricMean(ratios)), ...tails, percent(sumBy(runs, (run) => run.failedShare) / count)];
  });
  const title = `${count} fleets with ${family}: records stored, or their wait inverted, against the whole search`;
  printTable(title, ["without", "mean", "worst", "5%", "95%", "failed"], rows);
}
