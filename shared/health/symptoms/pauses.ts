// The consumer stands still: for garbage collection, or for checkpoints.
import { sumBy } from "../../numbers.ts";
import { MINUTE_MS } from "../../time.ts";
import { merge, startOfMinute } from "../minutes.ts";
import { type Found, firstIn, isBehind, type Rule } from "../rule.ts";
import { lastingSince } from "../trends.ts";
import type { View } from "../view.ts";
import { duration, percent, plural, who } from "../words.ts";

const GC_FOR_MS = 5 * MINUTE_MS;
/** Lag is found sooner than that, and must not be put down to too few workers meanwhile. */
const GC_AS_CAUSE_FOR_MS = 2 * MINUTE_MS;
/** Slow batches are a pattern, and no accident, once there are this many in different minutes of the last ten. */
const MIN_SLOW_BATCHES = 3;
const SLOW_WITHIN_MINUTES = 10;

function slowBatches({ now, present }: View, field: "slowByGc" | "slowByCheckpoint", pause: string, remedy: string) {
  return firstIn(present, (worker): Found | undefined => {
    const affected = worker.minutes.slice(-SLOW_WITHIN_MINUTES).filter((minute) => minute[field]);
    const count = sumBy(affected, (minute) => minute[field] ?? 0);
    if (count < MIN_SLOW_BATCHES || !affected[0] || affected.length === 1) return undefined;
    const since = startOfMinute(affected[0].at);
    return {
      summary: `${who(worker)} has overrun its interval ${plural(count, "time")} in ${duration(now - since)}, each time during ${pause}.`,
      since,
      evidence: { worker: worker.name, slowBatches: count, batchIntervalMs: worker.intervalMs },
      remedy,
    };
  });
}

const GC_REMEDY = "Give the worker more heap or keep less in it, and lower maxRecordsPerBatch if batches fill it.";

export const gcPressure: Rule = (view, earlier) =>
  firstIn(view.subjects.toReversed(), (subject) => {
    const threshold = view.policy.alarms.gcShare;
    const forMs = isBehind(earlier) ? GC_AS_CAUSE_FOR_MS : GC_FOR_MS;
    const since = lastingSince(subject.points, forMs, ({ gcShare }) => gcShare > threshold);
    if (since === undefined) return undefined;
    const share = subject.points.at(-1)?.gcShare ?? 0;
    return {
      summary: `${who(subject)} spends ${percent(share)} of its time collecting garbage, and has been over ${percent(threshold)} for ${duration(view.now - since)}.`,
      since,
      evidence: { share, threshold, worker: subject.name },
      remedy: GC_REMEDY,
    };
  }) ?? slowBatches(view, "slowByGc", "a long garbage collection", GC_REMEDY);

const CHECKPOINT_REMEDY =
  "Check the store that checkpoints go to. Make them incremental or asynchronous, or keep less state.";

export const checkpointSlow: Rule = (view) =>
  firstIn(view.present, (worker) => {
    const thresholdMs = view.policy.alarms.checkpointMs;
    const { checkpointMs = 0, priorCheckpointMs = 0 } = worker.minutes.reduce(merge);
    if (Math.min(checkpointMs, priorCheckpointMs) <= thresholdMs) return undefined;
    const lastQuick = worker.minutes.findLastIndex((minute) => (minute.checkpointMs ?? Infinity) <= thresholdMs);
    return {
      summary: `${who(worker)} took ${duration(priorCheckpointMs)} and ${duration(checkpointMs)} over its last two checkpoints, against a threshold of ${duration(thresholdMs)}.`,
      since: worker.minutes.find((minute, index) => index > lastQuick && minute.checkpointMs)?.at,
      evidence: { worker: worker.name, checkpointMs, priorCheckpointMs, thresholdMs },
      remedy: CHECKPOINT_REMEDY,
    };
  }) ?? slowBatches(view, "slowByCheckpoint", "a checkpoint", CHECKPOINT_REMEDY);
