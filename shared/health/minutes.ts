// Reports rolled up by the minute, so that findings see the same span of time whatever the batch interval.
// Minutes are stored with every report, so they are kept small: numbers are whole, and unused fields are left out.

import { hasBacklog, type Lag, lagOf } from "../contract/lag.ts";
import { isHeartbeat, type Report, type Shard } from "../contract/report.ts";
import type { Grant } from "../control/estimator.ts";
import { isSetByEstimator, type Limiter } from "../control/limiter.ts";
import { MINUTE_MS } from "../time.ts";
import { partOfInterval } from "../worker/event-driven.ts";
import { backpressureShare } from "./stages/graph.ts";

/** A batch is slow once it takes this many intervals. */
const SLOW_INTERVALS = 1.25;
/** A garbage collection or a checkpoint is blamed for a slow batch if it took this share of it. */
const BLAMED_SHARE = 0.25;
/** Lag that falls by this factor between two reports counts as a low only once the next report agrees. */
const PLUNGE_FACTOR = 10;

export interface Minute extends Lag {
  /** The time of its first report, where it stands for several old minutes. */
  from?: number;
  /** The time of the minute's last report. `lagRecords` and `lagMs` are from that report. */
  at: number;
  /** The time from the last report of the previous minute to `at`. */
  spanMs: number;
  /** A hash of the ids of the shards that its last report named, and how many of them were not finished. */
  assignment?: number;
  shardCount?: number;
  /** How many times its worker started again after a crash, under this name or another. */
  restarts?: number;
  /** The group was paused for some of it. */
  paused?: true;
  batches: number;
  failedBatches?: number;
  /** Counts only the batches that succeeded. */
  records: number;
  processingMs: number;
  /** The size and time of the smallest batch that succeeded. */
  smallRecords?: number;
  smallMs?: number;
  /** The worker's latest `maxRecords`. */
  limit: number;
  /** The sum of `maxRecords` over the minute's reports. */
  allowed: number;
  /** The sum of the changes in `maxRecords`, counting rises and falls alike. */
  swing: number;
  /** Time under backpressure: more records waited than the worker could or was allowed to read. */
  backpressuredMs: number;
  /** In observe mode: the records read less those that a cap allowed, and the last cap that was passed. */
  excess?: number;
  excessBy?: Limiter;
  /** The lowest readings, which a spike or a sawtooth does not move. */
  lowLagRecords?: number;
  lowLagMs?: number;
  lowDelayMs?: number;
  /** The highest readings of a backlog. A worker that keeps up has none. */
  highLagRecords?: number;
  highLagMs?: number;
  longestDelayMs?: number;
  fetchMs?: number;
  sinkMs?: number;
  gcMs?: number;
  /** How long the last checkpoint took, and the one before it. */
  checkpointMs?: number;
  priorCheckpointMs?: number;
  /** How many slow batches were blamed on garbage collection, and how many on a checkpoint. */
  slowByGc?: number;
  slowByCheckpoint?: number;
}

interface Context {
  /** The grant that the report's batch was read under. */
  granted: Grant;
  /** Whether the report names the same shards as the one before it. */
  keepsShards: boolean;
  /** Whether the time since the report before it was not spent at work. */
  isAfterGap: boolean;
  isObserved?: boolean;
}

type Maybe = number | undefined;

export const startOfMinute = (at: number): number => at - (at % MINUTE_MS);

const whole = (value: Maybe): Maybe => value && Math.round(value);
const plus = (a: Maybe, b: Maybe): Maybe => (a === undefined ? b : a + (b ?? 0));
const lower = (a: Maybe, b: Maybe): Maybe => (a === undefined ? b : Math.min(a, b ?? a));
export const higher = (a: Maybe, b: Maybe): Maybe => (a === undefined ? b : Math.max(a, b ?? a));

/** The sum of the ids' FNV-1a hashes, so their order does not matter. It is cut short, to be stored in few digits. */
function describeShards(shards: readonly Shard[]): Pick<Minute, "assignment" | "shardCount"> {
  const open = shards.filter(({ state }) => state !== "finished");
  let total = 0;
  for (const { id } of open) {
    let hash = 0x811c9dc5;
    for (let index = 0; index < id.length; index++) hash = Math.imul(hash ^ id.charCodeAt(index), 0x01000193);
    total += Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) >>> 12;
  }
  return { assignment: total % 1_000_000, shardCount: open.length };
}

/** The report's lag as a low reading. A plunge may be a glitch, so the reading before it stands in. */
function lowLag({ lagRecords, lagMs }: Lag, records: number, { lagRecords: lastRecords = 0, lagMs: lastMs = 0 }: Lag) {
  const hasVanished = lagRecords !== undefined && lastRecords > PLUNGE_FACTOR * (lagRecords + records + 1);
  const hasPlunged = lagMs !== undefined && lastMs > Math.max(MINUTE_MS, PLUNGE_FACTOR * lagMs);
  return { lagRecords: hasVanished ? lastRecords : lagRecords, lagMs: hasPlunged ? lastMs : lagMs };
}

/** Whether the batch was as large as its limit or the worker's speed allowed, and left more at the source. */
function wasBackpressured(report: Report, lag: Lag, limit: number): boolean {
  const { records, processingMs, schedulingDelayMs, batchIntervalMs } = report;
  const hasMore = hasBacklog(lag, records, batchIntervalMs);
  // Dividing the limit among shards may leave some of it unused. A batch far above its limit was not held by it.
  const wasAtLimit = records >= (hasMore ? 0.8 : 0.99) * limit && records <= 1.25 * limit;
  return hasMore !== false && (wasAtLimit || processingMs + schedulingDelayMs >= batchIntervalMs);
}

function reportAsMinute(
  report: Report,
  last: Minute | undefined,
  { granted, keepsShards, isAfterGap, isObserved }: Context,
): Minute {
  const { completedAt, batchIntervalMs, processingMs, failed, stages } = report;
  const limit = granted.maxRecords;
  const lag = lagOf(report.shards);
  const low = last && keepsShards ? lowLag(lag, report.records, last) : lag;
  const backlog = hasBacklog(lag, report.records, batchIntervalMs) ? lag : {};
  const { assignment, shardCount } = keepsShards && last?.assignment ? last : describeShards(report.shards);
  const isBatch = !isHeartbeat(report);
  const turnMs = Math.max(batchIntervalMs, processingMs);
  const spanMs = Math.round(last && !isAfterGap ? Math.max(0, completedAt - last.at) : turnMs);
  const part = partOfInterval(report, spanMs);
  const isBackpressured = isBatch && !report.continuous && wasBackpressured(report, lag, part * limit);
  const backpressuredMs = Math.max(
    isBackpressured ? part * turnMs : 0,
    stages ? backpressureShare(stages) * spanMs : 0,
  );
  const isCapped = isObserved && !failed && !report.continuous && !isSetByEstimator(granted.limitedBy);
  const excess = isCapped ? Math.round(report.records - (granted.rate * spanMs) / 1000) : 0;
  const isSlowBy = (pauseMs = 0) =>
    processingMs > SLOW_INTERVALS * batchIntervalMs && pauseMs >= BLAMED_SHARE * processingMs ? 1 : undefined;
  return {
    at: completedAt,
    spanMs,
    assignment,
    shardCount,
    restarts: report.started && last && !isAfterGap ? 1 : undefined,
    paused: granted.limitedBy === "paused" || undefined,
    batches: isBatch ? 1 : 0,
    failedBatches: failed ? 1 : undefined,
    records: failed ? 0 : report.records,
    processingMs: isBatch ? Math.round(processingMs) : 0,
    smallRecords: isBatch && !failed ? report.records : undefined,
    smallMs: isBatch && !failed ? Math.round(processingMs) : undefined,
    limit,
    // A heartbeat's limit counts too, since a batch that is still in the worker's queue may have been read under it.
    allowed: Math.round(part * limit),
    swing: Math.abs(limit - (last?.limit ?? limit)),
    backpressuredMs: Math.round(backpressuredMs),
    excess: excess || undefined,
    excessBy: excess > 0 ? granted.limitedBy : undefined,
    lagRecords: lag.lagRecords,
    lagMs: whole(lag.lagMs),
    lowLagRecords: low.lagRecords,
    lowLagMs: whole(low.lagMs),
    highLagRecords: backlog.lagRecords,
    highLagMs: whole(backlog.lagMs),
    lowDelayMs: isBatch ? Math.round(report.schedulingDelayMs) : undefined,
    longestDelayMs: Math.round(report.schedulingDelayMs) || undefined,
    fetchMs: whole(report.fetchMs),
    sinkMs: whole(report.sinkMs),
    gcMs: whole(report.gcMs),
    checkpointMs: whole(report.checkpointMs) || undefined,
    slowByGc: isSlowBy(report.gcMs),
    slowByCheckpoint: isSlowBy(report.checkpointMs),
  };
}

/** Sums two spans of time into one. `b` must follow `a`. */
export function mergeMinutes(a: Minute, b: Minute): Minute {
  const { smallRecords, smallMs } = (b.smallRecords ?? Infinity) <= (a.smallRecords ?? Infinity) ? b : a;
  return {
    from: a.from,
    at: Math.max(a.at, b.at),
    spanMs: a.spanMs + b.spanMs,
    assignment: b.assignment,
    shardCount: b.shardCount,
    restarts: plus(a.restarts, b.restarts),
    paused: a.paused ?? b.paused,
    batches: a.batches + b.batches,
    failedBatches: plus(a.failedBatches, b.failedBatches),
    records: a.records + b.records,
    processingMs: a.processingMs + b.processingMs,
    smallRecords,
    smallMs,
    limit: b.limit,
    allowed: a.allowed + b.allowed,
    swing: a.swing + b.swing,
    backpressuredMs: a.backpressuredMs + b.backpressuredMs,
    excess: plus(a.excess, b.excess),
    excessBy: b.excessBy ?? a.excessBy,
    lagRecords: b.lagRecords ?? a.lagRecords,
    lagMs: b.lagMs ?? a.lagMs,
    lowLagRecords: lower(a.lowLagRecords, b.lowLagRecords),
    lowLagMs: lower(a.lowLagMs, b.lowLagMs),
    // A count for other shards would be added to that of their new reader.
    highLagRecords: higher(a.assignment === b.assignment ? a.highLagRecords : undefined, b.highLagRecords),
    highLagMs: higher(a.highLagMs, b.highLagMs),
    lowDelayMs: lower(a.lowDelayMs, b.lowDelayMs),
    longestDelayMs: higher(a.longestDelayMs, b.longestDelayMs),
    fetchMs: plus(a.fetchMs, b.fetchMs),
    sinkMs: plus(a.sinkMs, b.sinkMs),
    gcMs: plus(a.gcMs, b.gcMs),
    checkpointMs: b.checkpointMs ?? a.checkpointMs,
    priorCheckpointMs: b.checkpointMs === undefined ? a.priorCheckpointMs : (b.priorCheckpointMs ?? a.checkpointMs),
    slowByGc: plus(a.slowByGc, b.slowByGc),
    slowByCheckpoint: plus(a.slowByCheckpoint, b.slowByCheckpoint),
  };
}

/** Adds a report to the latest minute, or starts a new one. */
export function rollUp(minutes: readonly Minute[], report: Report, context: Context): Minute[] {
  const last = minutes.at(-1);
  // A worker may send a heartbeat and then older batches. Drop the heartbeat's minute, so that they get their own.
  if (last?.batches === 0 && report.completedAt < last.at - MINUTE_MS) {
    return rollUp(minutes.slice(0, -1), report, context);
  }
  const minute = reportAsMinute(report, last, context);
  const isOpen = last && startOfMinute(minute.at) <= last.at;
  return isOpen ? minutes.with(-1, mergeMinutes(last, minute)) : [...minutes, minute];
}

/** When the minute's first report was made. */
export const firstReportTime = ({ from, at, spanMs }: Minute, intervalMs: number): number =>
  from ?? Math.min(at, Math.max(startOfMinute(at), at - spanMs + intervalMs));
