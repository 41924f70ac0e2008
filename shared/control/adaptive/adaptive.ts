// The default estimator: feed-forward from a learned cost, and feedback on scheduling delay.
//
//   time = fill - expected wait        fill.ts, queue.ts
//   load = what takes that long        cost.ts, learned in model.ts
//   rate = min(ceiling, load / T)      ceiling.ts
import type { Policy } from "../../contract/policy.ts";
import { isHeartbeat, type Report } from "../../contract/report.ts";
import type { Control } from "../control.ts";
import type { Estimate, Estimator, Grant } from "../estimator.ts";
import { firstCeiling, halved, raised, usesLimit, wary } from "./ceiling.ts";
import { type Cost, type LearnedCost, loadFor } from "./cost.ts";
import { backlogOf, demandAfter, firstDemand } from "./demand.ts";
import { fillMs, roomMs } from "./fill.ts";
import { type Model, modelAfter, type Outlook, outlookOf } from "./model.ts";
import { expectedPauseMs } from "./pauses.ts";
import { EMPTY_QUEUE, expectedWaitMs, type Queue, queueAfter } from "./queue.ts";
import { pack, type State, type Stored, unpack } from "./state.ts";
import { isPerShard, loadOf, skewOf, slownessOf, trialOf } from "./tasks.ts";

/** The share of the usual rate that is kept while a queue drains. */
const DRAINING_SHARE = 0.1;
/** With a fixed time over this share of the interval, even small batches keep a queue from draining: none is read. */
const HEAVY_FIXED = 0.35;
/** A target leaves records at least this share of the fixed time, or it would starve the worker. */
const MIN_TARGET_WORK = 0.25;
/** Record counts are rounded down, which would cost a worker with very small batches much of its throughput. */
const ROUND = 0.3;
const CAUTION = 0.5;

/** The rate at which the next batch takes `ms`. */
function rateFor(cost: Cost, ms: number, intervalMs: number): number {
  // A fixed time that is overrated makes growth look cheap, so growth counts on less of it.
  const doubtMs = ms > cost.typicalMs ? CAUTION * cost.fixedErrorMs : 0;
  const load = loadFor({ ...cost, fixedMs: Math.max(0, cost.fixedMs - doubtMs) }, ms) + ROUND;
  return load < 1 ? 0 : (load / intervalMs) * 1000;
}

/** The rate for a batch that has only `ms` left, behind a queue or a pause. */
function rateBehind(queue: Queue, cost: Cost, ms: number, usualRate: number, intervalMs: number): number {
  const isHeavy = cost.fixedMs - cost.fixedErrorMs > HEAVY_FIXED * intervalMs;
  const keptRate = isHeavy ? 0 : DRAINING_SHARE * usualRate;
  // With no queue, only a batch can bring news, so one record is always read.
  const leastRate = queue.batches === 0 ? 1000 / intervalMs : 0;
  return Math.min(
    usualRate,
    Math.max(rateFor(cost, ms, intervalMs), keptRate < 1000 / intervalMs ? 0 : keptRate, leastRate),
  );
}

function explain({ tasks, jump }: Model, cost: Outlook, plannedMs: number, waitMs: number): string {
  const perSecond = Math.round((cost.typicalLoad / (cost.typicalMs - cost.fixedMs)) * 1000);
  return (
    `${jump ? "speed jumped: " : ""}a batch costs ${Math.round(cost.fixedMs)} ms, then ${perSecond} a second` +
    `${isPerShard(tasks) ? " in a task per shard" : ""}, give or take ${Math.round(100 * cost.deviation)}%; ` +
    `aiming at ${Math.round(plannedMs)} ms, with a wait of ${Math.round(waitMs)} ms expected`
  );
}

function estimate(last: State, report: Report, policy: Policy, granted: Grant): Estimate<State> {
  const { records, failed, batchIntervalMs: intervalMs } = report;
  const succeeded = records > 0 && !failed;
  let model = succeeded ? modelAfter(last.learned?.model, report) : last.learned?.model;
  let ceiling = failed ? halved(last.ceiling, granted, intervalMs) : last.ceiling;
  const load = model && records > 0 ? loadOf(model.tasks, records, skewOf(report)) : records;
  const queue = queueAfter(last.queue, report, load, granted.maxRecords);
  if (!model) return { state: { ceiling, queue }, rate: ceiling.rate, reason: "no batch has succeeded yet" };

  const { tasks, pauses } = model;
  const cost = outlookOf(model);
  const fullLoad = loadFor(cost, cost.fixedMs + roomMs(cost.fixedMs, intervalMs));
  const reading = { report, load: succeeded ? load : 0, fullLoad, queue, isPerShard: isPerShard(tasks) };
  const elapsedMs = report.processingMs + Math.max(0, -last.queue.overrunMs);
  const demand = last.learned ? demandAfter(last.learned.demand, reading, elapsedMs) : firstDemand(reading);

  const safeMs = fillMs(cost, demand, backlogOf(demand, reading), intervalMs, pauses.since);
  const plannedMs = policy.targetUtilization
    ? Math.max(policy.targetUtilization * intervalMs, Math.min(safeMs, cost.fixedMs * (1 + MIN_TARGET_WORK)))
    : safeMs;
  const wantedRate = rateFor(cost, plannedMs, intervalMs) || 1000 / intervalMs;
  if (succeeded && usesLimit(load, granted)) {
    ceiling = raised(
      model.jump || plannedMs > intervalMs ? wary(ceiling) : ceiling,
      (load / intervalMs) * 1000,
      wantedRate,
    );
    const trial = trialOf(tasks, report, fullLoad);
    if (trial) {
      ceiling.rate = Math.min(ceiling.rate, trial.share * wantedRate);
      model = { ...model, tasks: trial.tasks };
    }
  }

  const usualRate = Math.min(wantedRate, ceiling.rate);
  const waitMs = expectedWaitMs(queue, cost, intervalMs) + expectedPauseMs(pauses, queue.batches);
  const leftMs = Math.max(safeMs, plannedMs) - waitMs;
  const rate = waitMs > 0 ? rateBehind(queue, cost, leftMs, usualRate, intervalMs) : usualRate;
  const reason = failed ? "the batch failed" : explain(model, cost, plannedMs, waitMs);
  return { state: { ceiling, queue, learned: { model, demand } }, rate, reason };
}

export const adaptive: Estimator<Stored> = {
  // Low enough to mean an empty batch, at any usual interval.
  minRate: 0.001,

  estimate(stored, report, policy, granted) {
    if (!stored && isHeartbeat(report)) return { state: stored, reason: "nothing to learn from" };
    const last = stored ? unpack(stored) : { ceiling: firstCeiling(granted), queue: EMPTY_QUEUE };
    const shards = report.shards.filter((shard) => !shard.state || shard.records);
    const { state, rate, reason } = estimate(last, { ...report, shards }, policy, granted);
    // All that a heartbeat can show is that a queue has drained.
    const isIdle = isHeartbeat(report) && last.queue.batches === 0;
    return isIdle ? { state: pack(state), reason: "nothing to learn from" } : { state: pack(state), rate, reason };
  },

  shardRates(stored, shards, rate) {
    const tasks = unpack(stored).learned?.model.tasks;
    return tasks && isPerShard(tasks) && !tasks.isOnTrial
      ? slownessOf(shards).map((slowness) => rate / shards.length / slowness)
      : undefined;
  },
};

/** What `adaptive` has learned of a worker. Nothing under another estimator, or before a batch has succeeded. */
export function learnedCost({ estimator, state }: Pick<Control, "estimator" | "state">): LearnedCost | undefined {
  const model = estimator === "adaptive" && state ? unpack(state as Stored).learned?.model : undefined;
  if (!model) return undefined;
  const { fixedMs, typicalMs, typicalLoad } = outlookOf(model);
  return { fixedMs, perRecordMs: loadOf(model.tasks, (typicalMs - fixedMs) / typicalLoad, model.tasks.skew) };
}
