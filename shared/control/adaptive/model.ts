// What is known of a worker's speed, and how one more batch changes it.
import type { Report } from "../../contract/report.ts";
import { type Cost, timeFor } from "./cost.ts";
import { aged, firstCost, fitOf, gainOf, refined, restarted, type Sample, withFixedTime } from "./fit.ts";
import { isPerShard, loadOf, oddsAfter, skewOf, type Tasks } from "./tasks.ts";
import { FIRST_WEATHER, type Weather, weatherAfter } from "./weather.ts";

/** A batch this many standard deviations off is a jump: a pause, or a lasting change. */
const JUMP = 3;
/** The part of a jump in speed that is believed before a second batch bears it out. */
const FIRST_TRUST = 0.6;
const BORNE_OUT = 0.7;
/** A batch under this share of the typical one, and of the interval, is a trickle. */
const TRICKLE = 0.05;

export interface Model {
  cost: Cost;
  weather: Weather;
  tasks: Tasks;
  /** The cost before the last batch, if that was a jump. */
  formerCost?: Cost;
}

/** Clocks count whole milliseconds, so a time of 0 stands for less than one. */
const measuredMs = ({ processingMs, batchIntervalMs }: Report): number =>
  Math.max(processingMs, Math.min(1, batchIntervalMs / 100));

function firstModel(report: Report): Model {
  const tasks = { odds: oddsAfter(undefined, report, 0), skew: skewOf(report) };
  const sample = { load: loadOf(tasks, report.records, tasks.skew), ms: measuredMs(report) };
  return { cost: firstCost(sample, FIRST_WEATHER.noise), weather: FIRST_WEATHER, tasks };
}

/** A jump is acted on at once, as if it would last. If the next batch fits the former cost better, it was a pause. */
function settledCost({ cost, formerCost, weather: { noise, drift, trend } }: Model, sample: Sample): Cost {
  const current = aged(cost, sample.load, trend, drift * noise);
  if (!formerCost) return current;
  const former = { ...formerCost, bend: current.bend };
  return fitOf(former, sample, noise).likelihood > fitOf(current, sample, noise).likelihood ? former : current;
}

/** Weighs the two kinds of worker against each other, and counts the cost's load as the likelier kind does. */
function judgeTasks(cost: Cost, { tasks, weather }: Model, report: Report, skew: number): [Cost, Tasks] {
  const typicalRecords = cost.typicalLoad / loadOf(tasks, 1, tasks.skew);
  const pooled = { ...cost, typicalLoad: typicalRecords };
  const perShard = { ...cost, typicalLoad: typicalRecords * tasks.skew };
  const likelihood = (kind: Cost, load: number) =>
    fitOf(kind, { load, ms: measuredMs(report) }, weather.noise).likelihood;
  const evidence = likelihood(perShard, report.records * skew) - likelihood(pooled, report.records);
  const judged = { odds: oddsAfter(tasks, report, evidence), skew: tasks.skew };
  return [isPerShard(judged) ? perShard : pooled, judged];
}

export function modelAfter(last: Model | undefined, report: Report): Model {
  if (!last) return firstModel(report);
  const { records, batchIntervalMs } = report;
  const { noise, lean } = last.weather;
  const [ms, skew] = [measuredMs(report), skewOf(report)];

  const seen = { load: loadOf(last.tasks, records, skew), ms };
  const variableMs = timeFor(last.cost, seen.load) - last.cost.fixedMs;
  if (seen.load < TRICKLE * last.cost.typicalLoad && variableMs < TRICKLE * batchIntervalMs) {
    return { ...last, cost: withFixedTime(last.cost, seen, noise) };
  }

  const [cost, tasks] = judgeTasks(settledCost(last, seen), last, report, skew);
  const sample = { load: loadOf(tasks, records, skew), ms };
  const fit = fitOf(cost, sample, noise);
  const isJump = Math.abs(fit.surprise) > JUMP;
  const weather = weatherAfter(last.weather, fit, isJump);
  if (!isJump) {
    const typicalSkew = tasks.skew + gainOf(fit) * (skew - tasks.skew);
    return { cost: refined(cost, sample, fit), weather, tasks: { ...tasks, skew: typicalSkew } };
  }
  const trust = fit.surprise > 0 || lean < -BORNE_OUT ? 1 : FIRST_TRUST;
  const believed = { ...sample, ms: fit.expectedMs * (ms / fit.expectedMs) ** trust };
  return {
    cost: restarted(cost, believed, noise, batchIntervalMs),
    weather,
    tasks: { ...tasks, skew },
    formerCost: cost,
  };
}
