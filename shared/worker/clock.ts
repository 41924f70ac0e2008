// A worker dates its reports by its own clock, which may be wrong. This turns those stamps into the service's time, and
// tells a new report from a repeat.
//
// A report's lead is its stamp minus the time at which it arrived. A lead that fits the known offset is just delay. Any
// other is unconfirmed until later reports show the same lead: that is a wrong clock, since reports that are merely
// backdated arrive faster than their stamps advance. Meanwhile a stamp in the future counts as now.
import { SECOND_MS } from "../time.ts";

/** A clock that is off by less than this is left alone. */
const TOLERANCE_MS = 10 * SECOND_MS;
/** Two leads are the same if they differ by at most this share of the time between them. */
const DRIFT_SHARE = 0.1;

export interface WorkerClock {
  /** The worker's clock minus the service's. */
  offsetMs: number;
  /** The latest stamp of any of its reports, and of one that was not a heartbeat. */
  reportStamp: number;
  batchStamp: number;
  /** The first of a run of reports whose leads agree with each other, but not with the offset. */
  unconfirmed?: { stamp: number; leadMs: number };
}

export const NEW_CLOCK: WorkerClock = { offsetMs: 0, reportStamp: 0, batchStamp: 0 };

const isNear = (a: number, b: number): boolean => Math.abs(a - b) <= TOLERANCE_MS;

/** The worker's own time now, as far as is known. */
export const workerTime = ({ offsetMs }: WorkerClock, now: number): number => now + offsetMs;

/** A clock that has stepped back. Only stamps up to `lastStamp` are now old. */
const stepBack = (offsetMs: number, lastStamp: number): WorkerClock => ({
  offsetMs,
  reportStamp: lastStamp,
  batchStamp: lastStamp,
});

/** Learns from a request's latest stamp. `seenAt` is when the last counted report arrived. */
export function observeStamp(clock: WorkerClock, stamp: number, now: number, seenAt: number): WorkerClock {
  const { offsetMs, unconfirmed, reportStamp, batchStamp } = clock;
  const leadMs = stamp - now;
  // After stamps from the future, one that fits the known offset or the service's own clock is believed at once.
  for (const likelyOffsetMs of [offsetMs, 0]) {
    const lastArrival = seenAt + likelyOffsetMs;
    // A stamp that is only a little older than the latest may be a late repeat, unless the latest was itself unconfirmed.
    const isStepBack = stamp < reportStamp - (unconfirmed?.stamp === reportStamp ? 0 : TOLERANCE_MS);
    if (isStepBack && reportStamp > lastArrival + TOLERANCE_MS && isNear(leadMs, likelyOffsetMs)) {
      return stepBack(likelyOffsetMs, Math.min(lastArrival, stamp) - 1);
    }
  }
  if (isNear(leadMs, offsetMs)) return unconfirmed ? { offsetMs, reportStamp, batchStamp } : clock;
  if (stamp === reportStamp || stamp === unconfirmed?.stamp) return clock;

  if (!unconfirmed || !isNear(leadMs, unconfirmed.leadMs)) return { ...clock, unconfirmed: { stamp, leadMs } };
  if (Math.abs(leadMs - unconfirmed.leadMs) > DRIFT_SHARE * (stamp - unconfirmed.stamp)) return clock;
  const newOffsetMs = isNear(leadMs, 0) ? 0 : leadMs;
  return stamp < reportStamp - TOLERANCE_MS
    ? stepBack(newOffsetMs, stamp - 1)
    : { offsetMs: newOffsetMs, reportStamp, batchStamp };
}

/** What to take from each stamp of a request, whose latest is `stamp`, to give the service's time. */
export const stampShiftMs = ({ offsetMs }: WorkerClock, stamp: number, now: number): number =>
  stamp - offsetMs > now + TOLERANCE_MS ? stamp - now : offsetMs;

/** False for a repeat, or a report that is out of date. A heartbeat never makes a batch out of date. */
export const isNewStamp = (clock: WorkerClock, stamp: number, isHeartbeat: boolean): boolean =>
  stamp > (isHeartbeat ? clock.reportStamp : clock.batchStamp);

export const countStamp = (clock: WorkerClock, stamp: number, isHeartbeat: boolean): WorkerClock => ({
  ...clock,
  reportStamp: Math.max(clock.reportStamp, stamp),
  batchStamp: isHeartbeat ? clock.batchStamp : stamp,
});
