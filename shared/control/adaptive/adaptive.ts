// The default estimator. An interacting-multiple-model Kalman filter learns what a batch costs (model.ts), and then:
//
//   time = interval - headroom - expected wait     batch-time.ts
//   load = what takes that long, at that cost      batch-load.ts
//   rate = min(ceiling, load / interval)           ceiling.ts
import type { Policy } from "../../contract/policy.ts";
import { isHeartbeat, type Report } from "../../contract/report.ts";
import type { Estimate, Estimator } from "../estimator.ts";
import { planBatchLoad } from "./batch-load.ts";
import { type BatchTime, planBatchTime } from "./batch-time.ts";
import { raiseCeiling } from "./ceiling.ts";
import { forecastCost } from "./model.ts";
import { type Observed, observe } from "./observe.ts";
import { batchesBeforePause } from "./pauses.ts";
import { startState } from "./start.ts";
import { firstState, type State } from "./state.ts";
import { packState, STATE_VERSION, unpackState, upgradeState } from "./stored-state.ts";
import { hasTaskPerShard, loadPerRecord } from "./tasks.ts";
import { batchesBeforeTrialChange, evenRates } from "./trials.ts";

/**
 * Only a batch can bring news, so the smallest that the worker can make is always allowed. If that is a piece of work
 * that cannot be cut, a lower limit would not make it smaller, but only leave the worker idle between pieces.
 */
function leastRate({ pieceRecords, records, processingMs, batchIntervalMs }: Report): number {
  if (!pieceRecords) return 1000 / batchIntervalMs;
  return (1000 * pieceRecords) / Math.max(batchIntervalMs, (processingMs * pieceRecords) / Math.max(1, records));
}

function estimate(observed: Observed, report: Report, policy: Policy): Required<Estimate<State>> {
  const { state, cost, provenLoad } = observed;
  const { queue, failures, model, arrivals } = state;
  const intervalMs = report.batchIntervalMs;
  const toRate = (load: number) => (load * 1000) / intervalMs;

  const time = planBatchTime(state, cost, report, policy.targetUtilization);
  const load = planBatchLoad(model, cost, time, report);
  const ceiling = provenLoad ? raiseCeiling(state.ceiling, toRate(provenLoad), toRate(load.usual)) : state.ceiling;
  const rate = Math.min(ceiling.rate, toRate(load.next));

  return {
    state: { ceiling, queue, failures, model, arrivals },
    rate,
    reason: report.failed ? "the batch failed" : explain(observed, time),
  };
}

function explain({ state: { model }, cost }: Observed, { targetMs, waitMs }: BatchTime): string {
  const perSecond = Math.round((cost.typicalLoad / (cost.typicalMs - cost.fixedMs)) * 1000);
  return (
    `${model.jump ? "speed jumped: " : ""}a batch costs ${Math.round(cost.fixedMs)} ms, then ${perSecond} a second` +
    `${hasTaskPerShard(model.tasks) ? " in a task per shard" : ""}, give or take ${Math.round(100 * cost.deviation)}%; ` +
    `aiming at ${Math.round(targetMs)} ms, with a wait of ${Math.round(waitMs)} ms expected`
  );
}

/** Shards that are waiting or finished took no part in the batch. */
function withoutIdleShards(report: Report): Report {
  const shards = report.shards.filter((shard) => !shard.state || shard.records);
  return shards.length === report.shards.length ? report : { ...report, shards };
}

export const adaptive: Estimator<string> = {
  // Low enough to mean an empty batch, at any usual interval.
  minRate: 0.001,
  stateVersion: STATE_VERSION,
  upgradeState,

  start({ rate, state: stored }, intervalMs) {
    const state = startState(rate, stored === undefined ? undefined : unpackState(stored), intervalMs);
    return { state: packState(state), rate: state.ceiling.rate, reason: "starting from what the group knows" };
  },

  estimate(stored, fullReport, policy, granted) {
    if (!stored && isHeartbeat(fullReport)) return { state: stored, reason: "nothing to learn from" };
    const last = stored ? unpackState(stored) : firstState(granted.rate);
    const report = withoutIdleShards(fullReport);
    const observed = observe(last, report, granted);
    const { state, rate, reason } =
      "cost" in observed
        ? estimate(observed, report, policy)
        : { state: observed.state, rate: observed.state.ceiling.rate, reason: "no batch has succeeded yet" };

    // All that a heartbeat can show is that a queue has drained.
    const isIdle = isHeartbeat(report) && last.queue.batches === 0 && granted.maxRecords > 0;
    if (isIdle) return { state: packState(state), reason: "nothing to learn from" };
    return { state: packState(state), rate: Math.max(rate, state.queue.batches === 0 ? leastRate(report) : 0), reason };
  },

  shardRates(stored, shards, rate) {
    const tasks = unpackState(stored).model?.tasks;
    return tasks && evenRates(tasks, shards, rate);
  },

  steadyBatches(stored) {
    const { model } = unpackState(stored);
    return model && Math.max(1, Math.min(batchesBeforePause(model.pauses), batchesBeforeTrialChange(model.tasks)));
  },

  cost(stored) {
    const { model } = unpackState(stored);
    if (!model) return undefined;
    const { fixedMs, typicalMs, typicalLoad } = forecastCost(model);
    return { fixedMs, perRecordMs: ((typicalMs - fixedMs) / typicalLoad) * loadPerRecord(model.tasks) };
  },
};
