// The cause in the amount of work: there are too few workers for it.
import { amount, duration, percent, plural } from "../../format.ts";
import { sumBy } from "../../numbers.ts";
import { limiterText } from "../figures.ts";
import { catchUpRate, isCaughtUp, totalArrivalRate, utilization, workerCapacity } from "../flow.ts";
import { BUSY_SHARE } from "../load.ts";
import { mergeMinutes } from "../minutes.ts";
import { recordsPerSecond } from "../points.ts";
import type { Rule } from "../rule.ts";
import { countShards, findLimitedWorker, workersNeeded, workersToCatchUp } from "../scaling.ts";
import { findSlowdown } from "../usual.ts";
import type { View, WorkerView } from "../view.ts";

/** With fewer recent batches, a worker has only just begun. */
const MIN_BATCHES = 3;

function describeBusy(busy: number, spare: number): string {
  const verbs = busy === 1 ? "is busy, and reads" : "are busy, and read";
  if (spare > 0) return `${busy} of the ${busy + spare} workers ${verbs}`;
  return `${["The only worker", "Both workers"][busy - 1] ?? `All ${busy} workers`} ${verbs}`;
}

/** `needed` is the status's own figure, so the two cannot disagree. */
function adviseWorkers(view: View, needed: number): string {
  const [running, wanted, shards] = [view.present.length, workersToCatchUp(view), countShards(view)];
  const limited = findLimitedWorker(view);
  if (limited) return `More workers will help only once the limit "${limiterText(limited)}" has room for them.`;
  const going = `Go from ${plural(running, "worker")} to ${needed}`;
  if (wanted <= needed) return `${going} to catch up in 30 minutes.`;
  const most = needed > running ? `${going}, one for each shard.` : "Each shard already has a worker of its own.";
  return `${most} To catch up in 30 minutes would take ${wanted} workers, and as many shards in place of ${shards}.`;
}

export const detectTooFewWorkers: Rule = (view, consulted) => {
  // A worker with quiet shards may have time to spare, which is of no use to those that are behind.
  const isBusy = (worker: WorkerView) => utilization(worker) >= BUSY_SHARE;
  const present = view.present.filter((worker) => isBusy(worker) || !isCaughtUp(worker));
  if (!present.some(isBusy) || !present.every((worker) => isBusy(worker) || worker.recent.batches < MIN_BATCHES))
    return undefined;
  if (present.every(isCaughtUp) && !consulted.has("scheduling-delay")) return undefined;
  const readRate = sumBy(present, ({ recent }) => recordsPerSecond(recent));
  const arrivalRate = totalArrivalRate(present);
  const neededRate = catchUpRate(present);
  if (readRate === 0 || (neededRate ?? Infinity) <= readRate) return undefined;

  const spare = view.present.length - present.length;
  const needed = workersNeeded(view, ["under-provisioned"]);
  const slowdown = present[0] && findSlowdown(present[0], "processingMs");
  const { sinkMs = 0, processingMs } = present.map(({ recent }) => recent).reduce(mergeMinutes);
  const slower = slowdown
    ? ` For ${duration(view.now - slowdown.since)}, records have taken ${amount(slowdown.factor)} times as long as usual.`
    : "";
  const arrivals = arrivalRate === undefined ? ", with more waiting" : ` while ${amount(arrivalRate)} arrive`;
  const isGaining = arrivalRate !== undefined && arrivalRate < readRate;
  return {
    summary: `${describeBusy(present.length, spare)} ${amount(readRate)} records a second${arrivals}${isGaining ? ": too small a lead to clear the backlog soon" : ""}.${slower}`,
    evidence: {
      workers: view.present.length,
      workersNeeded: neededRate && needed,
      readRate,
      arrivalRate,
      capacity: sumBy(present, (worker) => workerCapacity(worker) ?? 0),
    },
    remedy: [
      neededRate && needed
        ? adviseWorkers(view, needed)
        : "Add workers. How many will show once its lag has been reported for a minute or two.",
      sinkMs > processingMs / 2
        ? ` The sink takes ${percent(sinkMs / processingMs)} of the time: check that it can take more.`
        : "",
    ].join(""),
  };
};
