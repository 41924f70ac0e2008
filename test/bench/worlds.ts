// `npm run bench:worlds -- [COUNT] [FIRST_SEED] [guarded]`: Headgate's promises in random worlds, with every exception.
import { quantile } from "../../shared/numbers.ts";
import { randomGuardedWorld } from "../simulation/guarded-worlds.ts";
import { brokenPromises, judgeWorld } from "../simulation/promises.ts";
import { randomWorld } from "../simulation/random-worlds.ts";
import { ENDLESS } from "../simulation/world.ts";
import { mapOnAllCores } from "./parallel.ts";
import { geometricMean, printTable, times } from "./print.ts";

// The constants were set, and the tests run, on lower seeds.
const [count = 1000, firstSeed = 1_000_000] = process.argv.slice(2).map(Number);
const drawWorld = process.argv.includes("guarded") ? randomGuardedWorld : randomWorld;
const seeds = Array.from({ length: count }, (_, index) => firstSeed + index);
const judgements = await mapOnAllCores(seeds, (seed) => judgeWorld(drawWorld(seed), seed));
const runs = seeds.map((seed, index) => ({ seed, world: drawWorld(seed), ...judgements[index] }));

const MEASURES = {
  "no trap": "recovery",
  "no harm": "keptUp",
  "no false blame": "blame",
  "a set rate holds": "granted",
};
printTable(
  `${count} worlds`,
  ["promise", "worlds that test it", "exceptions"],
  Object.entries(MEASURES).map(([promise, measure]) => [
    promise,
    runs.filter((run) => run[measure] !== undefined).length,
    runs.filter((run) => brokenPromises(run).includes(promise)).length,
  ]),
);

const isEndless = ({ world }) => world.groups[0].backlog === ENDLESS;
// An interval is added to both waits, so that two that are too short to matter compare as equal.
const lessWait = runs.filter((run) => !isEndless(run)).map(({ wait: [ours, plain] }) => (plain + 1) / (ours + 1));
const moreStored = runs.filter(isEndless).map(({ stored: [ours, plain] }) => (ours + 1) / (plain + 1));
const spread = (ratios) => [
  ratios.length,
  times(geometricMean(ratios.map((ratio) => Math.min(4, ratio)))),
  ...[0, 0.01, 0.05, 0.5, 0.95].map((share) => times(quantile(ratios, share))),
];
printTable(
  "Against plain loops. In the mean, no world counts for more than 4x.",
  ["", "worlds", "mean", "worst", "1%", "5%", "median", "95%"],
  [
    ["records wait less", ...spread(lessWait)],
    ["more is stored from an endless backlog", ...spread(moreStored)],
  ],
);

printTable(
  "The exceptions",
  ["seed", "breaks", "recovery", "blame", "wait, and plain loops'", "fleet", "troubles"],
  runs
    .filter((run) => brokenPromises(run).length > 0)
    .map((run) => [
      run.seed,
      brokenPromises(run).join(", "),
      run.recovery?.toFixed(2),
      run.blame?.toFixed(2),
      isEndless(run) ? "" : run.wait.map(Math.round).join(", "),
      `${run.world.groups[0].workers} ${run.world.groups[0].kind}`,
      run.world.troubles.map(({ kind, untilMs }) => (untilMs ? `${kind} for a while` : kind)).join(", "),
    ]),
);
