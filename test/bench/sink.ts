// `npm run bench:sink -- [FLEETS]`: fleets with an endless backlog, against the best fixed cap for each and against a
// limiter in each worker. The rivals' workers are given evenly spread slots, as Headgate gives its own.
import { groupBy } from "../../shared/lists.ts";
import { sumBy } from "../../shared/numbers.ts";
import { ranFleet } from "../simulation/fleets.ts";
import { backloggedWorld, TIMES } from "../simulation/random-worlds.ts";
import { latencyLimiter, runLoop } from "../simulation/rivals.ts";
import { sinkCapacity } from "../simulation/sink.ts";
import { HEADGATE } from "../simulation/workers.ts";
import { mapOnAllCores } from "./parallel.ts";
import { geometricMean, percent, printTable, times } from "./print.ts";

const fleets = Number(process.argv[2] ?? 84);
/** The constants were set, and the tests run, on lower seeds. */
const FIRST_SEED = 2_800_000;
/** A fixed cap counts only if no more of its batches than this fail for their load. */
const SOUND_FAILURES = 0.05;

const inSlots = (newLimiter) => ({
  consume: (job) => runLoop(job, newLimiter(job.options.batchIntervalMs), (job.index + 1 / 2) / job.group.workers),
});

const CONTENDERS = {
  Headgate: HEADGATE,
  "Headgate, ignoring slots": { consume: HEADGATE.http },
  ...Object.fromEntries(
    [1.5, 4].map((tolerance) => [
      `a limiter that allows ${tolerance}x its best time`,
      inSlots((intervalMs) => latencyLimiter(intervalMs, tolerance)),
    ]),
  ),
};

/** The first third of a run is for learning, and is not scored. */
async function measure(world, seed, runners) {
  const { between } = await ranFleet(world, TIMES.end, seed, { runners, isWatched: false });
  const { stored, failedShare } = between(TIMES.end / 3, TIMES.end);
  const byChance = sumBy(world.troubles, ({ kind, share }) => (kind === "chance failures" ? share : 0));
  return { stored, failedShare: Math.max(0, (failedShare - byChance) / (1 - byChance)) };
}

/** What an operator would find by trying every cap. */
async function bestFixedCap(world, seed) {
  const [{ workers }] = world.groups;
  const tried = [];
  async function tryAround(size, factor, steps) {
    for (let step = -steps; step <= steps; step++) {
      const cap = size * factor ** step;
      tried.push({
        cap,
        ...(await measure(
          world,
          seed,
          inSlots(() => ({ size: () => cap })),
        )),
      });
    }
    return tried.filter(({ failedShare }) => failedShare <= SOUND_FAILURES).sort((a, b) => b.stored - a.stored)[0];
  }
  const mostInAll = Math.min(sinkCapacity(world, 0), workers * world.sink.speed);
  const rough = await tryAround((mostInAll * world.intervalMs) / 1000 / workers / 1.3, 1.3, 5);
  return tryAround(rough.cap, 1.04, 3);
}

const seeds = Array.from({ length: fleets }, (_, index) => FIRST_SEED + index);
const runs = await mapOnAllCores(seeds, async (seed) => {
  const { kind, world } = backloggedWorld(seed);
  const best = await bestFixedCap(world, seed);
  const results = [];
  for (const runners of Object.values(CONTENDERS)) {
    const { stored, failedShare } = await measure(world, seed, runners);
    results.push({ ratio: Math.min(1, (stored + 1) / best.stored), failedShare });
  }
  return { kind, results };
});

for (const [index, name] of Object.keys(CONTENDERS).entries()) {
  const rows = [...groupBy(runs, ({ kind }) => kind), ["all", runs]].map(([kind, some]) => {
    const results = some.map(({ results }) => results[index]);
    const ratios = results.map(({ ratio }) => ratio);
    const failedShare = sumBy(results, ({ failedShare }) => failedShare) / results.length;
    return [kind, times(geometricMean(ratios)), times(Math.min(...ratios)), percent(failedShare)];
  });
  printTable(
    `${name}, against the best fixed cap. No fleet counts for more than 1x.`,
    ["sink", "stored", "worst", "failed"],
    rows,
  );
}
