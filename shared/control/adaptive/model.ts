// What is known of a worker's speed, and how one more batch changes it.
//
// Averaging many batches is best while speed holds, and following the latest few is best while it drifts. So two fits
// run side by side, one on each assumption, and each is trusted as far as it has foreseen the recent batches.
import type { Report } from "../../contract/report.ts";
import type { Cost } from "./cost.ts";
import {
  aged,
  anchored,
  blendedFit,
  costOf,
  type Fit,
  firstFit,
  fitAt,
  forecast,
  isTrickle,
  judged,
  refined,
  restarted,
  type Sample,
  withFixedTime,
} from "./fit.ts";
import { firstNoise, isLost, type Noise, noiseAfter } from "./noise.ts";
import { isDue, NO_PAUSES, type Pauses, pausesAfter } from "./pauses.ts";
import { firstTasks, loadOf, skewOf, type Tasks, tasksAfter, withSkew } from "./tasks.ts";

/** How far the time per record, and its trend, wander in one batch under each assumption. */
const STEADY_LEVEL = 0.0015;
const DRIFT_LEVEL = 0.009;
const DRIFT_TREND = 0.01;
/** The chance that speed is drifting, at the start and after a jump. */
const FIRST_DRIFTING = 0.35;
/** The chance in each batch that a drift starts, and that one ends. */
const DRIFT_STARTS = 0.006;
const DRIFT_ENDS = 0.012;
/** A batch this many standard deviations off is a jump: a pause, or a lasting change. */
const JUMP = 3.7;
/** The part of a jump in speed that is believed before a second batch bears it out. */
const FIRST_TRUST = 0.6;
/** In doubt it was a pause: that mistake shows in the next batch, and the other would keep batches too small to show it. */
const PAUSE_LEAD = 1;
/** A batch becomes the typical one at this share of its load, or if it took or was meant to take this of the interval. */
const USUAL = 0.6;

export interface Model {
  steady: Fit;
  drifting: Fit;
  /** The chance that `drifting` is the right one. */
  driftChance: number;
  noise: Noise;
  tasks: Tasks;
  pauses: Pauses;
  /** The last batch, if it was a jump. The rest of the model has not taken it in yet. */
  jump?: Sample;
}

/** The cost of the next batch, and the share of it by which that may be off. */
export interface Outlook extends Cost {
  deviation: number;
}

const bestFit = ({ steady, drifting, driftChance }: Model): Fit => blendedFit(steady, drifting, driftChance);

function sampleOf({ records, processingMs, batchIntervalMs: intervalMs }: Report, tasks: Tasks, skew: number): Sample {
  // Clocks count whole milliseconds, so a time of 0 stands for less than one.
  const ms = Math.max(processingMs, Math.min(1, intervalMs / 100));
  return { load: loadOf(tasks, records, skew), ms, intervalMs };
}

/** The fits for the next batch. Each takes in the other, by the chance that a drift has just started or ended. */
function nextFits(steady: Fit, drifting: Fit, chance: number, last: Sample) {
  const [ended, lasted] = [chance * DRIFT_ENDS, chance * (1 - DRIFT_ENDS)];
  const driftChance = lasted + (1 - chance) * DRIFT_STARTS;
  return {
    steady: aged(blendedFit(steady, drifting, ended / (1 - driftChance)), { level: STEADY_LEVEL, trend: 0 }, last),
    drifting: aged(
      blendedFit(steady, drifting, lasted / driftChance),
      { level: DRIFT_LEVEL, trend: DRIFT_TREND },
      last,
    ),
    driftChance,
  };
}

const freshFits = (fit: Fit, last: Sample, chance = 0) => nextFits(fit, fit, Math.max(chance, FIRST_DRIFTING), last);

function firstModel(report: Report, tasks = firstTasks(report)): Model {
  const noise = firstNoise();
  const sample = sampleOf(report, tasks, tasks.skew);
  return { ...freshFits(firstFit(sample, noise.spread), sample), noise, tasks, pauses: NO_PAUSES };
}

/** Decides what the last batch's jump was. If the batch after it fits the former cost better, it was a pause. */
function settled(model: Model, sample: Sample): Model {
  const { jump, noise, pauses } = model;
  if (!jump) return model;
  const former = bestFit(model);
  const changed = restarted(former, jump, noise.spread);
  const hasLasted =
    judged(changed, sample, noise.spread).likelihood > judged(former, sample, noise.spread).likelihood + PAUSE_LEAD;
  if (hasLasted)
    return { ...model, ...freshFits(changed, jump, model.driftChance), pauses: pausesAfter(pauses), jump: undefined };
  const pauseMs = jump.ms - forecast(former, jump.load, noise.spread).expectedMs;
  return { ...model, pauses: pausesAfter(pauses, pauseMs > 0 ? pauseMs : undefined), jump: undefined };
}

/** Weighs the two kinds of worker against each other, and counts the typical load as the likelier kind does. */
function withTasksJudged(model: Model, report: Report, skew: number): Model {
  const { tasks: last, steady, drifting, noise } = model;
  const fit = bestFit(model);
  const typicalLoadAs = (kind: Tasks) => (fit.typicalLoad * loadOf(kind, 1, last.skew)) / loadOf(last, 1, last.skew);
  const tasks = tasksAfter(
    last,
    report,
    (kind) => judged(fitAt(fit, typicalLoadAs(kind)), sampleOf(report, kind, skew), noise.spread).likelihood,
  );
  return {
    ...model,
    tasks,
    steady: fitAt(steady, typicalLoadAs(tasks)),
    drifting: fitAt(drifting, typicalLoadAs(tasks)),
  };
}

function refinedFits({ steady, drifting, driftChance, noise: { spread } }: Model, sample: Sample, expectedMs: number) {
  const evidence = judged(drifting, sample, spread).likelihood - judged(steady, sample, spread).likelihood;
  const chance = driftChance / (driftChance + (1 - driftChance) * Math.exp(-evidence));
  const longestMs = Math.max(sample.ms, expectedMs);
  const isUsual = sample.load > USUAL * steady.typicalLoad || longestMs > USUAL * sample.intervalMs;
  const better = (fit: Fit) =>
    isUsual ? anchored(refined(fit, sample, spread), sample.load) : refined(fit, sample, spread);
  return nextFits(better(steady), better(drifting), chance, sample);
}

export function modelAfter(last: Model | undefined, report: Report): Model {
  if (!last) return firstModel(report);
  const skew = skewOf(report);
  const model = withTasksJudged(settled(last, sampleOf(report, last.tasks, skew)), report, skew);
  const sample = sampleOf(report, model.tasks, skew);
  const best = bestFit(model);
  const verdict = judged(best, sample, model.noise.spread);
  if (verdict.surprise > JUMP && isDue(model.pauses)) {
    return { ...model, pauses: pausesAfter(model.pauses, sample.ms - verdict.expectedMs) };
  }
  if (isTrickle(best, sample)) {
    const better = (fit: Fit) => withFixedTime(fit, sample, model.noise.spread);
    return {
      ...model,
      steady: better(model.steady),
      drifting: better(model.drifting),
      pauses: pausesAfter(model.pauses),
    };
  }
  const noise = noiseAfter(model.noise, verdict);
  if (isLost(noise)) return firstModel(report, { ...model.tasks, skew });
  if (Math.abs(verdict.surprise) > JUMP) return { ...model, noise, jump: sample };
  const tasks = withSkew(model.tasks, skew, sample.load / model.steady.typicalLoad);
  const { steady, drifting, driftChance } = refinedFits(model, sample, verdict.expectedMs);
  return { driftChance, steady, drifting, noise, tasks, pauses: pausesAfter(model.pauses), jump: undefined };
}

/** A jump is acted on at once, as if it would last: in full if the batch was slow, and in part if it was fast. */
export function outlookOf(model: Model): Outlook {
  const { jump, noise } = model;
  let fit = bestFit(model);
  if (jump) {
    const { expectedMs } = forecast(fit, jump.load, noise.spread);
    const ms = jump.ms > expectedMs ? jump.ms : expectedMs * (jump.ms / expectedMs) ** FIRST_TRUST;
    fit = restarted(fit, { ...jump, ms }, noise.spread);
  }
  return Object.assign(costOf(fit), { deviation: forecast(fit, fit.typicalLoad, noise.spread).deviation });
}
