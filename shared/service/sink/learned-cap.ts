// What a worker's plan in its sink's search means for its limits.

import type { Policy } from "../../contract/policy.ts";
import type { Shard } from "../../contract/report.ts";
import { timeToSlotMs } from "../../contract/slots.ts";
import type { Bound } from "../../control/allowance.ts";
import { learnsSink, plannedRate } from "../../sink/member.ts";
import { isOnTurn } from "../../sink/turns.ts";
import { isOneProcess, type MaybeEventDriven } from "../../worker/event-driven.ts";
import { countProcesses } from "../../worker/name-clash.ts";
import type { Worker } from "../../worker/state.ts";

export type SinkWorker = Pick<Worker, "intervalMs" | "shardSets" | "sink"> & MaybeEventDriven;

/** Undefined if the worker is under no learned cap. With `turnShares`, its next batch is for that many intervals. */
export function learnedCap(worker: SinkWorker, policy: Policy, shards: Shard[], now: number) {
  const { sink, intervalMs } = worker;
  const rate = sink?.plan && learnsSink(policy) ? plannedRate(sink.plan, sink.lastSpeed) : undefined;
  if (rate === undefined) return undefined;

  const readable = Math.max(1, shards.filter(({ state }) => !state).length);
  // A floor that was set by hand outranks what was learned. And only a batch can show how the sink is doing.
  const floor = Math.max(policy.minRate, (policy.minRatePerShard ?? 0) * readable, 1000 / intervalMs);
  const processes = countProcesses(worker);
  const cap: Bound = { rate: Math.max(rate / processes, floor), limiter: "sink" };
  // Only one process that reads on a clock can keep to a slot. One whose batches overrun would only idle until the
  // next.
  const canKeepSlot = isOneProcess(worker) && processes === 1 && sink && sink.usualMs < intervalMs;
  const slot = canKeepSlot ? sink.plan?.slot : undefined;
  const turnAt = canKeepSlot && sink.isBehind ? sink.plan?.turnAt : undefined;
  const turnShares = sink && turnAt !== undefined ? 2 * Number(isOnTurn(turnAt, sink, now, intervalMs)) : undefined;
  return { cap, turnShares, startInMs: slot && timeToSlotMs(slot, now, intervalMs) };
}
