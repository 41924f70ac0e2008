// The figures of a status.
import type { Code, Figures } from "../contract/status.ts";
import { formatLimiter } from "../control/limiter.ts";
import { roundOrNull } from "../format.ts";
import { maxBy } from "../numbers.ts";
import { abandonedLagMs, isAbandoned, oldestUnreadTime, streamRetentionMs } from "./ages.ts";
import { fetchBoundRate } from "./causes/fetch.ts";
import { learnedSinkRate } from "./causes/sink-limit.ts";
import { lagTrend, timeToCatchUpMs, totalArrivalRate, workerCapacity } from "./flow.ts";
import { maxKnown, sumKnown } from "./points.ts";
import { workersNeeded } from "./scaling.ts";
import type { View, WorkerView } from "./view.ts";

const LOW_BACKPRESSURE = 0.1;
const HIGH_BACKPRESSURE = 0.5;

/** In observe mode the limits hold nobody back, so backpressure is known only if workers report their stages. */
export const showsBackpressure = ({ isEnforced, present }: View): boolean =>
  isEnforced || present.some(({ detail }) => detail.stages);

export const limiterText = (worker: WorkerView | undefined): string | null =>
  worker?.granted ? formatLimiter(worker.granted.limitedBy) : null;

function backpressureLevel(backpressure: number | undefined): Figures["backpressureLevel"] {
  if (backpressure === undefined) return null;
  if (backpressure > HIGH_BACKPRESSURE) return "HIGH";
  return backpressure > LOW_BACKPRESSURE ? "LOW" : "OK";
}

/** A shard that nobody reads counts with its last known lag, for as long as other shards are being read. */
function lagFigures(view: View): Pick<Figures, "lagRecords" | "lagMs" | "lagTrend" | "catchUpMs"> {
  const { present, shards } = view;
  const abandoned = present.length > 0 ? shards.filter((shard) => isAbandoned(shard, view)) : [];
  const abandonedMs = abandonedLagMs(view, abandoned);
  const [worst] = present;
  const isWorstRead = worst && (abandonedMs ?? 0) <= (worst.lagMs ?? 0);
  const hasUnread = abandoned.some(({ isUnread }) => isUnread);
  // Records go on arriving at an unread shard, so a lag of 0 would be false comfort.
  const shown = (lag: number | undefined) => (hasUnread && lag === 0 ? null : roundOrNull(lag));
  return {
    lagRecords: shown(sumKnown([...present, ...abandoned], ({ lagRecords }) => lagRecords)),
    lagMs: shown(maxKnown([worst?.lagMs, abandonedMs], (ms) => ms)),
    lagTrend: isWorstRead && !hasUnread ? lagTrend(worst) : null,
    catchUpMs: hasUnread || abandonedMs !== undefined ? null : roundOrNull(maxBy(present, timeToCatchUpMs)),
  };
}

/** `found` are the codes of the group's findings. */
export function groupFigures(view: View, found: readonly Code[]): Figures {
  const { now, present } = view;
  const latest = present.flatMap(({ points }) => points.slice(-1));
  const backpressure = showsBackpressure(view) ? maxKnown(latest, ({ backpressure }) => backpressure) : undefined;
  const capacities = present.map(
    (worker) => (found.includes("slow-fetch") ? fetchBoundRate(worker) : undefined) ?? workerCapacity(worker),
  );
  const sinkRate = learnedSinkRate(view);
  const capacity = capacities.includes(undefined) ? undefined : sumKnown(capacities, (rate) => rate);
  const expiresAt = (oldestUnreadTime(view) ?? Number.NaN) + (streamRetentionMs(view) ?? Number.NaN);
  return {
    ...lagFigures(view),
    readRate: roundOrNull(sumKnown(latest, ({ readRate }) => readRate)),
    arrivalRate: roundOrNull(totalArrivalRate(present)),
    capacity: roundOrNull(capacity && Math.min(capacity, sinkRate ?? Infinity)),
    sinkRate: roundOrNull(sinkRate),
    workersNeeded: workersNeeded(view, found) ?? null,
    rate: roundOrNull(sumKnown(present, ({ granted }) => granted?.rate)),
    limitedBy: limiterText(present[0]),
    schedulingDelayMs: roundOrNull(maxKnown(latest, ({ schedulingDelayMs }) => schedulingDelayMs)),
    backpressure: roundOrNull(backpressure),
    backpressureLevel: backpressureLevel(backpressure),
    expiresInMs: roundOrNull(Math.max(0, expiresAt - now)),
  };
}
