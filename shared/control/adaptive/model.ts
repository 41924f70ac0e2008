// All that is known of a worker's speed, and how a batch that succeeded changes it.
//
// Ordinary batches go to the IMM filter. An outlier is kept from it, as a jump, until the next batch shows whether it
// was a pause or a lasting change. Meanwhile the forecast assumes that it will last: waiting would cost a late batch.
import type { Report } from "../../contract/report.ts";
import type { LearnedCost } from "../cost.ts";
import { CHOSEN, TUNED } from "./constants.ts";
import { type CostCurve, timeForLoad } from "./cost-curve.ts";
import {
  type CostFilter,
  costCurve,
  firstFilter,
  fixedTimeError,
  innovation,
  type Measurement,
  predictMeasurement,
  updateFixedTime,
} from "./cost-filter.ts";
import { combine, type Imm, mapFilters, startImm, stepImm } from "./imm.ts";
import { followJump } from "./jumps.ts";
import { firstNoise, hasDiverged, type Noise, updateNoise } from "./noise.ts";
import { isPauseDue, NO_PAUSES, type Pauses, updatePauses } from "./pauses.ts";
import {
  firstTasks,
  hasTaskPerShard,
  loadPerRecord,
  measureSkew,
  type Tasks,
  updateOdds,
  updateSkew,
} from "./tasks.ts";
import { findSlowdown, isTinyBatch, startTinyBatches, type TinyBatches, updateTinyBatches } from "./tiny-batches.ts";

export interface Model {
  imm: Imm;
  noise: Noise;
  tasks: Tasks;
  pauses: Pauses;
  /** The last batch, if it was an outlier. The filters have not taken it in. */
  jump?: Measurement;
  /** Present during a run of tiny batches. */
  tinyBatches?: TinyBatches;
}

/** The cost curve that the next batch is expected to follow. */
export interface Forecast extends CostCurve {
  /** The standard error of `fixedMs`. */
  fixedErrorMs: number;
  /** The standard deviation of a typical batch's time, as a share of it. */
  deviation: number;
}

function measure({ records, processingMs, batchIntervalMs, elastic }: Report, tasks: Tasks, skew: number): Measurement {
  // Clocks count whole milliseconds, so a time of 0 stands for less than one.
  const ms = Math.max(processingMs, Math.min(1, batchIntervalMs / 100));
  return { load: records * loadPerRecord(tasks, skew), ms, intervalMs: batchIntervalMs, isElastic: elastic };
}

export function firstModel(report: Report, tasks = firstTasks(report)): Model {
  const noise = firstNoise();
  const batch = measure(report, tasks, tasks.skew);
  return { imm: startImm(firstFilter(batch, noise.deviation), batch.intervalMs), noise, tasks, pauses: NO_PAUSES };
}

/** A model that starts from a cost that tiny batches have shown, as if a batch of `load` had just confirmed it. */
function modelFromCost(cost: LearnedCost, load: number, intervalMs: number, tasks: Tasks): Model {
  const noise = firstNoise();
  const batch = { load, ms: cost.fixedMs + cost.perRecordMs * load, intervalMs };
  const filter = firstFilter(batch, noise.deviation, cost.fixedMs);
  return { imm: startImm(filter, intervalMs), noise, tasks, pauses: NO_PAUSES };
}

/**
 * Decides what the last batch's jump was. Unless the batch after it clearly fits the changed curve better, it was a
 * pause.
 */
function resolveJump(model: Model, batch: Measurement): Model {
  const { imm, noise, tasks, pauses, jump } = model;
  if (!jump) return model;
  const former = combine(imm);
  const changed = followJump(former, jump, noise.deviation);
  const logLikelihood = (filter: CostFilter) => innovation(filter, batch, noise.deviation).logLikelihood;
  if (logLikelihood(changed) - logLikelihood(former) > CHOSEN.changeOdds) {
    return { imm: startImm(changed, jump.intervalMs, imm.driftChance), noise, tasks, pauses: updatePauses(pauses) };
  }
  return { imm, noise, tasks, pauses: updatePauses(pauses, jump.ms - timeForLoad(costCurve(former), jump.load)) };
}

/** Weighs pooled shards against a task per shard, and counts the filters' typical load as the likelier kind does. */
function weighTasks(model: Model, report: Report, skew: number): Pick<Model, "imm" | "tasks"> {
  const { imm, noise, tasks: last } = model;
  const recount = ({ mean, covariance, typicalLoad, bend }: CostFilter, kind: Tasks): CostFilter => ({
    mean,
    covariance,
    typicalLoad: (typicalLoad * loadPerRecord(kind)) / loadPerRecord(last),
    bend,
  });
  // At the usual skew, both kinds explain a batch equally well.
  const logLikelihood = (kind: Tasks) =>
    skew === last.skew
      ? 0
      : innovation(recount(combine(imm), kind), measure(report, kind, skew), noise.deviation).logLikelihood;
  const tasks = updateOdds(last, report, logLikelihood);
  const isSameKind = hasTaskPerShard(tasks) === hasTaskPerShard(last);
  return { tasks, imm: isSameKind ? imm : mapFilters(imm, (filter) => recount(filter, tasks)) };
}

function takeTinyBatch({ imm, noise, tasks, pauses, tinyBatches: last }: Model, batch: Measurement): Model {
  const combined = combine(imm);
  const tinyBatches = updateTinyBatches(last ?? startTinyBatches(combined), batch);
  const slower = findSlowdown(tinyBatches, combined, batch.intervalMs);
  if (slower) return modelFromCost(slower, tinyBatches.meanLoad, batch.intervalMs, tasks);
  const updated = mapFilters(imm, (filter) => updateFixedTime(filter, batch, noise.deviation));
  return { imm: updated, noise, tasks, pauses: updatePauses(pauses), tinyBatches };
}

export function updateModel(last: Model, report: Report): Model {
  const skew = measureSkew(report);
  const resolved = resolveJump(last, measure(report, last.tasks, skew));
  const { noise, pauses, tinyBatches } = resolved;
  const { imm, tasks } = weighTasks(resolved, report, skew);
  const batch = measure(report, tasks, skew);
  const combined = combine(imm);
  const surprise = innovation(combined, batch, noise.deviation);

  if (surprise.deviations > TUNED.jumpDeviations && isPauseDue(pauses)) {
    return { imm, noise, tasks, pauses: updatePauses(pauses, batch.ms - surprise.expectedMs) };
  }
  if (isTinyBatch(combined, batch)) return takeTinyBatch({ imm, noise, tasks, pauses, tinyBatches }, batch);
  const nextNoise = updateNoise(noise, surprise);
  if (hasDiverged(nextNoise)) return firstModel(report, { ...tasks, skew });
  if (Math.abs(surprise.deviations) > TUNED.jumpDeviations)
    return { imm, noise: nextNoise, tasks, pauses, jump: batch };
  return {
    imm: stepImm(imm, batch, noise.deviation),
    noise: nextNoise,
    tasks: updateSkew(tasks, skew, batch.load / combined.typicalLoad),
    pauses: updatePauses(pauses),
  };
}

/** A jump counts in full if the batch was slow, and only in part if it was fast: it may be a miscount. */
function assumeJumpLasts(filter: CostFilter, jump: Measurement, noise: number, isCredible: boolean): CostFilter {
  const expectedMs = timeForLoad(costCurve(filter), jump.load);
  if (jump.ms > expectedMs) return followJump(filter, jump, noise);
  if (!isCredible) return filter;
  const speedUp = Math.min(CHOSEN.maxSpeedUp, (expectedMs / jump.ms) ** TUNED.speedUpShare);
  return followJump(filter, { ...jump, ms: expectedMs / speedUp }, noise);
}

/** If the last report is not credible, a speed-up that it shows must wait for a second one. */
export function forecastCost({ imm, noise, jump }: Model, isCredible = true): Forecast {
  const filter = jump ? assumeJumpLasts(combine(imm), jump, noise.deviation, isCredible) : combine(imm);
  const { deviation } = predictMeasurement(filter, filter.typicalLoad, noise.deviation);
  const { fixedMs, typicalMs, typicalLoad, bend } = costCurve(filter);
  return { fixedMs, typicalMs, typicalLoad, bend, fixedErrorMs: fixedTimeError(filter), deviation };
}
