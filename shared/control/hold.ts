// How long a worker may hold its reports, and what would be news. A report is worth a request only if it could change
// the worker's limits, so the thresholds are drawn around the batch that those limits expect.
import type { Hold } from "../contract/limits.ts";
import type { Report } from "../contract/report.ts";
import { SECOND_MS } from "../time.ts";
import { type Control, learnedCost, steadyBatches } from "./control.ts";
import type { Estimators, Grant } from "./estimator.ts";
import { isSetByEstimator } from "./limiter.ts";

/** A worker is heard from at least this often, so that a change of policy reaches it within 30 s. */
export const LONGEST_GAP_MS = 28 * SECOND_MS;
const LONGEST_HOLD_MS = 25 * SECOND_MS;
const MAX_REPORTS = 100;
/** The most figures of shards in one request, so that it stays small however many shards a worker reads. */
const MAX_SHARD_ROWS = 2000;

// The next three trade requests against lateness and throughput: see `npm run bench -- holding`.
/** A limit that has moved by more than this share is still on its way. */
const STEADY_SHARE = 0.08;
/** A batch is late once it overruns by this share of the interval. */
const LATE_SHARE = 0.07;
/** A batch that was cut is fast below this share of its expected time. */
const FAST_SHARE = 0.88;

/** A batch is slow at this multiple of its expected time, plus a share of the interval for jitter. */
const SLOW_FACTOR = 2;
const JITTER_SHARE = 0.1;

export interface HoldSituation {
  /** The worker's latest report, the grant that answers it, and the grant before. */
  report: Report;
  granted: Grant;
  lastGranted: Grant;
  control: Control;
  estimators: Estimators;
  /** How soon something else needs the next report, such as a lease to renew. */
  dueInMs: number;
  /** Whether the limits are a share that met the worker's demand. If they cut a batch, it has come to want more. */
  isShareEnough?: boolean;
}

/** Whether the last batch came near its limit. Limits far above the batches can change without any effect. */
const isLimitInUse = ({ report, granted, lastGranted }: HoldSituation): boolean =>
  report.records >= Math.min(granted.maxRecords, lastGranted.maxRecords) / 2;

/** Whether the next report is needed whatever it says. */
function needsNextReport(situation: HoldSituation): boolean {
  const { report, granted, lastGranted } = situation;
  const isMoving = Math.abs(granted.maxRecords - lastGranted.maxRecords) > STEADY_SHARE * lastGranted.maxRecords;
  // Whoever paused the group is waiting to hear of the first interval without a batch.
  const isStopping = granted.limitedBy === "paused" && report.records > 0;
  // With less than a record for each shard, the shards take turns, and only a report moves the turn on.
  const recordsPerBatch = Math.min(granted.maxRecords, (granted.rate * report.batchIntervalMs) / SECOND_MS);
  const takesTurns =
    granted.rate > 0 && recordsPerBatch < Math.max(1, report.shards.filter(({ state }) => !state).length);
  // The thresholds are drawn around a batch that keeps to its limit.
  const hasOverread = report.records > 2 * Math.max(1, lastGranted.maxRecords) && granted.limitedBy === "estimate";
  return Boolean(report.failed) || hasOverread || (isMoving && isLimitInUse(situation)) || isStopping || takesTurns;
}

const lateThresholdMs = ({ report }: HoldSituation, fullMs: number): number =>
  Math.ceil(Math.max(report.batchIntervalMs, fullMs) * (1 + LATE_SHARE));

/** A batch that was cut by its limit is news if it took less than this. `fullMs` is what such a batch should take. */
function fastThresholdMs(situation: HoldSituation, fullMs: number): number {
  const { granted, control, isShareEnough } = situation;
  // These limits were not expected to cut a batch at all.
  if (!isLimitInUse(situation) || isShareEnough) return lateThresholdMs(situation, fullMs);
  // Under a cap, or where the policy sets the rate, a fast batch would not raise the limits.
  const canRise = control.estimator !== "fixed" && isSetByEstimator(granted.limitedBy);
  return canRise ? FAST_SHARE * fullMs : 0;
}

/** Undefined if the worker is to post its next report. */
export function planHold(situation: HoldSituation): Hold | undefined {
  const { report, granted, control, estimators, dueInMs } = situation;
  const intervalMs = report.batchIntervalMs;
  const forMs = Math.floor(Math.min(LONGEST_HOLD_MS, LONGEST_GAP_MS - intervalMs, dueInMs));
  if (forMs <= 0 || needsNextReport(situation)) return undefined;

  const costOfLimit = { fixedMs: 0, perRecordMs: intervalMs / Math.max(1, granted.maxRecords) };
  const { fixedMs, perRecordMs } = learnedCost(control, estimators) ?? costOfLimit;
  const isInUse = isLimitInUse(situation);
  // A worker may be unable to fill its limit, as when one shard holds all the lag. Then it goes on as it did.
  const fullMs = fixedMs + perRecordMs * Math.min(granted.maxRecords, isInUse ? report.records : Infinity);
  const fittingReports = Math.ceil(MAX_SHARD_ROWS / Math.max(1, report.shards.length));
  return {
    forMs,
    maxReports: Math.min(MAX_REPORTS, fittingReports, isInUse ? steadyBatches(control, estimators) : Infinity),
    lateMs: lateThresholdMs(situation, fullMs),
    slowMs: Math.ceil(SLOW_FACTOR * fixedMs + JITTER_SHARE * intervalMs),
    slowMsPerRecord: Number((SLOW_FACTOR * perRecordMs).toPrecision(3)),
    fastMs: Math.floor(fastThresholdMs(situation, fullMs)),
  };
}
