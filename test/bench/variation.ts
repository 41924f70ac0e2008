// Runs `adaptive` with some of its constants changed, and compares the result with another run on the same luck.
import { CHOSEN, TUNED } from "../../shared/control/adaptive/constants.ts";
import { clamp } from "../../shared/numbers.ts";
import { mean, measure, ratios } from "../shared/control/comparison.ts";
import { randomScenarios, stories } from "../shared/control/scenarios.ts";

/**
 * Losing 1% of the throughput is as bad as being this many percent later: about the rate at which headroom trades them.
 */
const THROUGHPUT_WEIGHT = 12;
/** In the means, a scenario counts for at most a twofold change. The few that turn on luck would drown out the rest. */
const MAX_LOG_RATIO = Math.LN2;

/** `count` random consumers, and each story once for every hundred of them. */
export const drawTrials = (firstSeed, count) =>
  [
    ...randomScenarios(firstSeed, count),
    ...Array(Math.ceil(count / 100))
      .fill(Object.values(stories))
      .flat(),
  ].map((scenario, index) => ({ scenario, seed: firstSeed + index }));

export function runWith(changes, trials) {
  const shipped = [{ ...TUNED }, { ...CHOSEN }];
  for (const [name, value] of Object.entries(changes)) {
    const constants = [TUNED, CHOSEN].find((table) => name in table);
    if (!constants) throw new Error(`There is no constant named ${name}.`);
    constants[name] = value;
  }
  const runs = trials.map(({ scenario, seed }) => measure(scenario, {}, [seed]));
  Object.assign(TUNED, shipped[0]);
  Object.assign(CHOSEN, shipped[1]);
  return runs;
}

/** How much better `runs` are than `others`. `gain` weighs lateness and throughput together, as a logarithm. */
export function advantage(runs, others) {
  const bounded = (logRatio) => clamp(logRatio || 0, -MAX_LOG_RATIO, MAX_LOG_RATIO);
  const pairs = runs.map((run, index) => ratios(run, others[index]));
  const gains = pairs.map((pair) => Math.log(pair.lessLate) + THROUGHPUT_WEIGHT * Math.log(pair.throughput));
  const gain = mean(gains, bounded);
  return {
    lessLate: Math.exp(mean(pairs, (pair) => bounded(Math.log(pair.lessLate)))),
    throughput: Math.exp(mean(pairs, (pair) => bounded(Math.log(pair.throughput)))),
    keptUp: Math.exp(mean(pairs, (pair) => bounded(Math.log(pair.keptUp)))),
    gain,
    standardError: Math.sqrt(mean(gains, (each) => (bounded(each) - gain) ** 2) / gains.length),
  };
}
