// Takes one report into the estimator's state. Planning the next batch comes afterwards, in adaptive.ts.
import { isHeartbeat, type Report } from "../../contract/report.ts";
import type { PublicGrant } from "../estimator.ts";
import { firstArrivals, type Progress, updateArrivals } from "./arrivals.ts";
import { roomForRecordsMs } from "./batch-time.ts";
import { answerFailure, answerSuccess, findProvenLoad } from "./ceiling.ts";
import { CHOSEN } from "./constants.ts";
import { loadForTime } from "./cost-curve.ts";
import { updateFailures } from "./failures.ts";
import { type Forecast, firstModel, forecastCost, type Model, updateModel } from "./model.ts";
import { growUncertainty } from "./probes.ts";
import { updateQueue } from "./queue.ts";
import type { LearnedState, State } from "./state.ts";
import { hasTaskPerShard, loadPerRecord, measureSkew } from "./tasks.ts";
import { planTrial } from "./trials.ts";

/** A state with a cost to plan by. */
export interface Observed {
  state: LearnedState;
  cost: Forecast;
  /** The batch's load, if it used its limit and succeeded. A count above the limit proves only the limit. */
  provenLoad?: number;
}

function learnSpeed(last: Model | undefined, report: Report): Model | undefined {
  if (report.records === 0 || report.failed) return last;
  return last ? updateModel(last, report) : firstModel(report);
}

export function observe(last: State, report: Report, granted: PublicGrant): Observed | { state: State } {
  const { records, failed, batchIntervalMs: intervalMs } = report;
  const model = learnSpeed(last.model, report);
  const load = model && records > 0 ? records * loadPerRecord(model.tasks, measureSkew(report)) : records;
  const queue = updateQueue(last.queue, report, load, granted.maxRecords);
  const failures = isHeartbeat(report) ? last.failures : updateFailures(last.failures, report);
  const ceiling = failed
    ? answerFailure(last.ceiling, failures, report, granted)
    : answerSuccess(last.ceiling, last.failures, report);
  if (!model) return { state: { ceiling, queue, failures } };

  const cost = forecastCost(model, records <= CHOSEN.credibleOverread * granted.maxRecords);
  const progress: Progress = {
    report,
    doneLoad: failed ? 0 : load,
    fullLoad: loadForTime(cost, cost.fixedMs + roomForRecordsMs(cost, intervalMs)),
    elapsedMs: report.processingMs + Math.max(0, -last.queue.overrunMs),
    queue,
    isPerShard: hasTaskPerShard(model.tasks),
  };
  const arrivals = last.arrivals ? updateArrivals(last.arrivals, progress) : firstArrivals(progress);
  const proven = findProvenLoad(report, load, granted);
  if (proven === undefined) return { state: { ceiling, queue, failures, model, arrivals }, cost };

  const tasks = planTrial(model, report, progress.fullLoad);
  const planned = growUncertainty({ ...model, tasks }, cost, report);
  const state = { ceiling, queue, failures, model: planned, arrivals };
  // A batch that waited in a queue was read before the limit was cut to drain that queue.
  const limitWhenRead = last.queue.batches > 0 ? (last.ceiling.rate * intervalMs) / 1000 : 0;
  return { state, cost, provenLoad: Math.min(proven, Math.max(1, granted.maxRecords, limitWhenRead)) };
}
