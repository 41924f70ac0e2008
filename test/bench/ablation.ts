// `npm run bench:ablation -- [SCENARIOS] [PART...]`: what each part of `adaptive` buys, seen by switching it off.
import Table from "cli-table3";
import { stories } from "../shared/control/scenarios.ts";
import { advantage, drawTrials, runWith } from "./variation.ts";

/** The constants that switch each part off. */
const PARTS = {
  "fixed time": { maxFixedShare: 0 },
  "drifting mode": { firstDriftChance: 1e-12, driftStartChance: 1e-12 },
  "steady mode": { firstDriftChance: 1, driftEndChance: 1e-12 },
  "doubting an overrun": { overrunNoise: 0 },
  "heavy-tailed likelihood": { degreesOfFreedom: 1e6 },
  jumps: { jumpDeviations: Infinity },
  "doubting a speed-up": { speedUpShare: 1, maxSpeedUp: Infinity },
  bend: { maxBend: -Infinity },
  probes: { probeGrowth: 0 },
  tinyBatches: { tinyShare: 0 },
  "learning the noise": { firstNoiseBatches: 1e9, noiseBatches: 1e9 },
  "restart on divergence": { divergedMisfit: Infinity },
  "regular pauses": { minPauseGap: Infinity },
  headroom: { headroomDeviations: 1e-9 },
  "bound on headroom": { maxLossShare: Infinity },
  "headroom from spare capacity": { spareUsedShare: 0 },
  "catching up": { catchUpShare: 0 },
  "cautious growth": { growthCaution: 0 },
  "reading while a queue drains": { drainingShare: 0 },
  "not under a heavy fixed time": { heavyFixedShare: Infinity },
  "giving up the deadline": { giveUpShare: Infinity },
  "rounding up": { roundingRecords: 0 },
  "knowing a poll loop": { clearOverrunShare: Infinity },
  "a task per shard": { maxOdds: 0, sureOdds: 0, oddsDecay: 0 },
  "trial batches": { trialSkew: Infinity, evenTrial: { skew: Infinity } },
  ceiling: { usedShare: 0, maxGrowth: 1e9 },
};

// The search and the tests draw from lower seeds.
const UNSEEN_SEEDS = 2_000_000;
const NOTABLE_GAIN = 0.1;

const [count = 300, ...chosen] = process.argv.slice(2);
const trials = drawTrials(UNSEEN_SEEDS, Number(count));
const whole = runWith({}, trials);

/** A part for a rare situation shows little in the mean, so this finds the story that needs it most. */
function bestStory(without) {
  const gains = Object.entries(stories).map(([name, story]) => {
    const pick = (runs) => runs.filter((_, index) => trials[index].scenario === story);
    return { name, ...advantage(pick(whole), pick(without)) };
  });
  const [{ name, gain }] = gains.sort((a, b) => b.gain - a.gain);
  return gain > NOTABLE_GAIN ? `${name}: ${Math.round(100 * gain)}%` : "";
}

const table = new Table({
  head: ["part", "less late", "throughput", "both together", "kept up", "story that gains most"],
  style: { head: [], border: [], compact: true },
});
for (const part of chosen.length > 0 ? chosen : Object.keys(PARTS)) {
  if (!Object.hasOwn(PARTS, part)) throw new Error(`Choose among: ${Object.keys(PARTS).join(", ")}.`);
  const without = runWith(PARTS[part], trials);
  const bought = advantage(whole, without);
  table.push([
    part,
    `${bought.lessLate.toFixed(2)}x`,
    `${bought.throughput.toFixed(3)}x`,
    `${(100 * bought.gain).toFixed(1)}% ± ${(100 * bought.standardError).toFixed(1)}`,
    `${bought.keptUp.toFixed(2)}x`,
    bestStory(without),
  ]);
}
console.log(`With each part against without it, in ${trials.length} scenarios.\n${table}`);
