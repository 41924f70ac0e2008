// Symptoms of a worker that reports, but makes no progress: on any of its shards, or on one of them.
import { amount, duration, plural } from "../../format.ts";
import { MINUTE_MS } from "../../time.ts";
import { scheduledSilenceMs } from "../observation.ts";
import { type Point, RECENT_MS } from "../points.ts";
import { detectFirst, listNames, quote, type Rule, troubleSince, who } from "../rule.ts";
import type { ShardView, View, WorkerView } from "../view.ts";

/** A shard is given this much longer than a worker, so that a stop which is just short of silence does not count. */
const STUCK_GRACE_MS = MINUTE_MS;
/** A shard whose worker says that it keeps failing is stuck after this long. */
const FAILING_FOR_MS = MINUTE_MS;

/** How long a worker may wait for `minRecordsPerBatch`. */
const waitMs = ({ policy }: View): number => (policy.minRecordsPerBatch ? policy.maxWaitMs : 0);

export const SINK_DOWN_REMEDY =
  "Check the sink, and read a worker's log for its error. The records wait in the stream and are retried, so skip none.";

/** Whether nothing is being stored, and too much fails for one record to be the reason. */
export function isSinkDown({ present, shards }: View): boolean {
  const latest = present.map(({ minutes }) => minutes.at(-1));
  if (latest.some((minute) => minute?.records)) return false;
  const failing = present.filter(({ minutes }) => minutes.slice(-2).some(({ failedBatches }) => failedBatches));
  const isStill = ({ straggler, failing }: ShardView) => straggler || failing;
  return failing.length > 1 || (failing.length > 0 && shards.filter(isStill).length > 1);
}

function stallRemedy(view: View, { recent, lagRecords }: WorkerView): string {
  if (isSinkDown(view)) return SINK_DOWN_REMEDY;
  const remedy =
    "Look in its log for a record that it cannot get past or a call that hangs. Take a thread dump, then restart it.";
  const doubt =
    " But if the producer has stopped, there may be nothing to read: a reader must then report an age of 0, and not that of its last record.";
  return lagRecords === undefined && !recent.failedBatches ? remedy + doubt : remedy;
}

/** The points in which the worker finished nothing, though it had work and was allowed to do it. */
function stalledPoints({ remembered: { minutes, points } }: WorkerView, isEnforced: boolean): Set<Point> {
  let shownAt = -Infinity;
  const stalled = points.filter(({ at, lagMs, lowLagMs = 0, lowLagRecords }, index) => {
    const { records, failedBatches, limit = 0, swing = 0 } = minutes[index] ?? {};
    // A bare heartbeat, such as a restarted worker's first, shows nothing either way.
    if (records === 0 && !failedBatches && lagMs === undefined) return at - shownAt <= RECENT_MS;
    const wasAllowed = !isEnforced || limit + swing > 0;
    // A falling age is progress, because Kinesis returns empty pages while a reader crosses a gap in a shard.
    const isAgeing = lowLagMs > 0 && (lagMs ?? 0) >= (points[index - 1]?.lagMs ?? 0);
    const hasWork = lowLagRecords === undefined ? isAgeing : lowLagRecords > 0;
    const isStalled = records === 0 && (failedBatches !== undefined || (wasAllowed && hasWork));
    shownAt = isStalled ? at : -Infinity;
    return isStalled;
  });
  return new Set(stalled);
}

export const detectStall: Rule = (view) =>
  detectFirst(view.present, (worker) => {
    const { now, policy, isEnforced } = view;
    const { recent, lagRecords, lagMs = 0 } = worker;
    if (worker.state === "paused" || worker.minutes.at(-1)?.records) return undefined;
    const stalled = stalledPoints(worker, isEnforced);
    const isFailing = recent.failedBatches !== undefined;
    // Failed batches are no excuse, however long they take.
    const patienceMs = isFailing ? scheduledSilenceMs(policy, worker.intervalMs) : worker.silenceMs;
    const since = troubleSince(view, worker, patienceMs + waitMs(view), (point) => stalled.has(point));
    const isReal = isFailing || lagRecords !== undefined || (lagMs > policy.alarms.lagMs && !worker.ageOutlier);
    if (since === undefined || !isReal) return undefined;
    const waiting = lagRecords === undefined ? `it is ${duration(lagMs)} behind` : `${amount(lagRecords)} records wait`;
    const replaced = worker.members.length > 1 ? ", like those that it replaced," : "";
    return {
      summary: `${who(worker)} reports, but${replaced} has finished no record for ${duration(now - since)}: ${isFailing ? "every batch fails" : waiting}.`,
      since,
      evidence: { worker: worker.name, stalledMs: now - since, lagRecords, lagMs: worker.lagMs },
      remedy: stallRemedy(view, worker),
    };
  });

/** Whether all that waits for this worker is standing still. Then it is the worker that has stalled, not a shard. */
const hasStoppedWhole = ({ shards }: View, { minutes, stragglers = [] }: WorkerView): boolean =>
  minutes.slice(-2).every(({ records }) => records === 0) &&
  minutes.slice(-2).some(({ failedBatches }) => failedBatches || shards.length === 1 || stragglers.length > 1);

export function isStuck(view: View, { straggler, reader, at, failing, lagRecords, lagMs = 0 }: ShardView): boolean {
  if (!straggler || !reader?.isPresent) return false;
  const stillMs = at - straggler.movedAt;
  if (failing) return stillMs >= FAILING_FOR_MS && !isSinkDown(view);
  const hasWork = lagRecords !== undefined || lagMs > view.policy.alarms.lagMs;
  return hasWork && stillMs >= reader.silenceMs + waitMs(view) + STUCK_GRACE_MS && !hasStoppedWhole(view, reader);
}

/** Completes a sentence about a shard whose worker reports `failing`. */
export const describeFailure = ({ position, attempts }: NonNullable<ShardView["failing"]>): string =>
  `${position === undefined ? "one record" : `the record at position ${quote(position)}`} has failed ${plural(attempts, "time")}`;

export const FAILING_RECORD_REMEDY =
  "Read its worker's log for the error. If it is the record's fault, mend the handler, or set the record aside with isPermanent and deadLetter.";

export const detectStuckShard: Rule = (view) => {
  const stillSince = ({ straggler }: ShardView) => straggler?.movedAt ?? 0;
  const [first, ...others] = view.shards
    .filter((shard) => isStuck(view, shard))
    .sort((a, b) => stillSince(a) - stillSince(b));
  if (!first) return undefined;
  const { id, worker, failing, lagRecords, lagMs, straggler } = first;
  const since = stillSince(first);
  const backlog =
    lagRecords === undefined ? `it is ${duration(lagMs ?? 0)} behind` : `${amount(lagRecords)} records wait`;
  const isCounted = straggler?.uncountedLag === undefined;
  const sign = isCounted
    ? "none of its records has been finished"
    : "its lag has only grown, in batches with room for more,";
  const doubt = isCounted ? "" : " It may just be slow to fetch: report each shard's records to tell.";
  const also = others.length > 0 ? ` Also stuck: ${listNames(others.map((shard) => shard.id))}.` : "";
  return {
    summary: `Shard ${quote(id)} is stuck. Worker ${quote(worker ?? "")} has it, but ${sign} for ${duration(view.now - since)}: ${failing ? describeFailure(failing) : backlog}.${also}`,
    since,
    evidence: { shard: id, worker, stuckShards: 1 + others.length, lagRecords, lagMs, ...failing },
    remedy: failing
      ? FAILING_RECORD_REMEDY
      : `Look in the worker's log for a record that it cannot get past, a partition that it paused and never resumed, or a broker that does not answer. More workers will not help.${doubt}`,
  };
};

/** A worker that reads nothing and knows no lag would otherwise look like one with nothing to read. */
export const detectFailingSource: Rule = ({ present }) =>
  detectFirst(present, (worker) => {
    const { reason = "", since = Infinity } = worker.sourceFault ?? {};
    if (worker.seenAt - since < FAILING_FOR_MS) return undefined;
    return {
      summary: `${who(worker)} has had trouble with its source for ${duration(worker.seenAt - since)}: ${quote(reason)}`,
      since,
      evidence: { worker: worker.name, reason },
      remedy: "Check the brokers, the network between, and the worker's permissions. More workers will not help.",
    };
  });
