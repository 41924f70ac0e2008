// A reading that cannot be true is an outlier, and is rejected until a second one confirms it. This corrects a report before any rule
// sees it. History still gets the report as it was sent.
import { lagOf, USUAL_LAG_BATCHES } from "../contract/lag.ts";
import type { Report, Shard } from "../contract/report.ts";
import { sumBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import type { Minute } from "./minutes.ts";

/** An age may jump by this much, since producers' clocks differ. */
const AGE_SLACK_MS = 2 * MINUTE_MS;
/** A count is impossible if it is this many times the grant, at this many times the worker's speed. */
const COUNT_FACTOR = 10;

/** What was impossible in a worker's last report. */
export interface PendingOutliers {
  hasCountOutlier?: true;
  ageOutlier?: { claimedMs: number; possibleMs: number };
}

function checkCount(report: Report, last: PendingOutliers, minutes: readonly Minute[], limit: number) {
  const { records, processingMs, shards } = report;
  const usual = minutes.findLast((minute) => minute.records > 0);
  const isTooMany = usual && records > COUNT_FACTOR * Math.max(limit, usual.records / usual.batches);
  if (!isTooMany || records * usual.processingMs < COUNT_FACTOR * usual.records * processingMs) return { report };
  if (last.hasCountOutlier) return { report, hasCountOutlier: true as const };
  const share = usual.records / usual.batches / records;
  const scale = (count: number) => Math.ceil(count * share);
  const scaled = shards.map((shard) => ({ ...shard, records: shard.records && scale(shard.records) }));
  return { report: { ...report, records: scale(records), shards: scaled }, hasCountOutlier: true as const };
}

const hasAge = ({ lagMs }: Minute): boolean => lagMs !== undefined;

function possibleAgeMs(known: Minute | undefined, at: number): number {
  const grownMs = known ? Math.max(known.lagMs ?? 0, known.lowLagMs ?? 0) + at - known.at : 0;
  return Math.max(0, grownMs) + AGE_SLACK_MS;
}

/**
 * A new worker's minutes, without the age of its only batch if its predecessor's last minute rules that out. If that
 * minute's age was an outlier too, this one confirms it: in a crash loop no worker lives to give a second.
 */
export function rejectFirstAgeOutlier(before: readonly Minute[], own: readonly Minute[]): readonly Minute[] {
  const hasOneAge = own.length <= 2 && own.some(hasAge) && sumBy(own, ({ batches }) => batches) <= 1;
  const known = before.at(-1);
  if (!hasOneAge || !known || !hasAge(known)) return own;
  return own.map((minute) =>
    (minute.lagMs ?? 0) > possibleAgeMs(known, minute.at)
      ? { ...minute, lagMs: undefined, lowLagMs: undefined }
      : minute,
  );
}

/**
 * An age cannot grow faster than the clock. One that has is confirmed by the next reading, if that comes with records or
 * is no lower. An age that falls while nothing is read is a Kinesis reader crossing a quiet stretch, and is no lag.
 */
function checkAge(report: Report, { ageOutlier: pending }: PendingOutliers, minutes: readonly Minute[]) {
  const claimedMs = lagOf(report.shards).lagMs;
  if (claimedMs === undefined) return { report, ageOutlier: pending };
  const known = minutes.findLast(hasAge);
  const possibleMs = pending?.possibleMs ?? possibleAgeMs(known, report.completedAt);
  if (claimedMs <= possibleMs) return { report };

  const wasRead = (shard: Shard) => (shard.records ?? report.records) > 0;
  const isOldestRead = report.shards.some((shard) => shard.lagMs === claimedMs && wasRead(shard));
  const isConfirmed = pending ? isOldestRead || claimedMs >= pending.claimedMs : isOldestRead && !known;
  if (isConfirmed) return { report };
  const ageOutlier = { claimedMs, possibleMs };
  // Nothing contradicts a worker's first reading, so it stands until the next.
  if (!known && !pending) return { report, ageOutlier };
  const isOutlier = (shard: Shard) => (shard.lagMs ?? 0) > possibleMs && !(pending && wasRead(shard));
  const shards = report.shards.map((shard) => (isOutlier(shard) ? { ...shard, lagMs: undefined } : shard));
  return { report: { ...report, shards }, ageOutlier };
}

/** Records that are dated in the future have an age of 0, however many of them wait. Then only their count tells. */
function withoutFalseAges(report: Report): Report {
  const { lagMs, lagRecords = 0 } = lagOf(report.shards);
  if (lagMs !== 0 || lagRecords <= USUAL_LAG_BATCHES * report.records + report.shards.length) return report;
  return { ...report, shards: report.shards.map((shard) => ({ ...shard, lagMs: undefined })) };
}

/** The report without its outliers. `limit` is the `maxRecords` that its batch was read under. */
export function rejectOutliers(last: PendingOutliers & { minutes: readonly Minute[] }, sent: Report, limit: number) {
  const { report: counted, hasCountOutlier } = checkCount(sent, last, last.minutes, limit);
  const { report, ageOutlier } = checkAge(withoutFalseAges(counted), last, last.minutes);
  return { report, hasCountOutlier, ageOutlier };
}
