// What a worker's failures say about the size of its batches. A batch fails for one of three reasons:
//
//   chance      a batch of the same size soon succeeds. A cut would only add to the loss
//   its size    it was larger than any that has lately succeeded, and fails for longer than chance explains
//   an outage   a size that was good fails for as long. Or the sink can take less now: the next success will tell
import type { Report } from "../../contract/report.ts";
import { CHOSEN } from "./constants.ts";

export interface Failures {
  /** Failures since the last success. */
  streak: number;
  /** How many failures have lately come by chance before each success. */
  meanStreak: number;
  /** How many intervals those failures have left unused, by being refused at once. */
  meanIdle: number;
  /** The largest batch that has lately succeeded. */
  goodRecords: number;
  /** The last failures at one size, until a batch as large has succeeded and so shown that they came by chance. */
  unexplained: { streak: number; records: number; idle: number };
}

const EXPLAINED = { streak: 0, records: 0, idle: 0 };

export const NO_FAILURES: Failures = { streak: 0, meanStreak: 0, meanIdle: 0, goodRecords: 0, unexplained: EXPLAINED };

const isAsLarge = (records: number, than: { records: number }): boolean => CHOSEN.grownFactor * records >= than.records;

export const hasGrown = ({ goodRecords }: Failures, records: number): boolean =>
  records > CHOSEN.grownFactor * goodRecords;

/** Whether the streak is too long for chance. It takes less to blame a batch that has grown. */
export function isBeyondChance({ streak, meanStreak, unexplained }: Failures, isGrown: boolean): boolean {
  const failedShare = Math.min(CHOSEN.maxFailedShare, meanStreak / (1 + meanStreak));
  const { worked, refused } = CHOSEN.leastTries;
  const leastTries = isGrown ? 1 : Math.round(worked + (refused - worked) * unexplained.idle);
  return streak >= leastTries && failedShare ** streak < CHOSEN.unlikelyStreak[isGrown ? "grown" : "good"];
}

/** Whether this batch ended a streak that was too long for chance, at a much smaller size than was good before. */
export const endsOutage = (last: Failures, { records, failed }: Report): boolean =>
  !failed && isBeyondChance(last, false) && records > 0 && records < CHOSEN.smallBatchShare * last.goodRecords;

function noteFailure(last: Failures, { records, processingMs, batchIntervalMs }: Report): Failures {
  const { streak, goodRecords, unexplained } = last;
  const idle = Math.max(0, 1 - processingMs / batchIntervalMs);
  const isNewSize = streak === 0 || !isAsLarge(records, unexplained);
  return {
    ...last,
    streak: streak + 1,
    // A worker's first batch is a modest one, so its failure is likelier an outage than a matter of size.
    goodRecords: goodRecords || records,
    unexplained: isNewSize ? { streak: 1, records, idle } : { ...unexplained, streak: unexplained.streak + 1 },
  };
}

/** The good size is tried again at once. */
function noteRecovery(last: Failures, records: number): Failures {
  const { streak, meanStreak, goodRecords, unexplained } = last;
  const recovered = { ...last, streak: 0, unexplained: EXPLAINED };
  // It was the cut that helped, so the sink may take less now.
  if (!isAsLarge(records, unexplained)) return { ...recovered, goodRecords: Math.max(records, goodRecords / 2) };
  // Even this size was refused. If that happens again soon, there is more to be said for waiting than for cutting.
  const counted = unexplained.idle * Math.min(streak, CHOSEN.longestCountedStreak);
  return { ...recovered, meanStreak: meanStreak + CHOSEN.streakGain * Math.max(0, counted - meanStreak) };
}

/** Takes in a batch, whether it failed or not. */
export function updateFailures(last: Failures, report: Report): Failures {
  if (report.failed) return noteFailure(last, report);
  const { records } = report;
  if (endsOutage(last, report)) return noteRecovery(last, records);
  const { meanStreak, meanIdle, goodRecords, unexplained } = last;
  const isExplained = isAsLarge(records, unexplained);
  const counted = isExplained ? Math.min(unexplained.streak, CHOSEN.longestCountedStreak) : 0;
  return {
    streak: 0,
    meanStreak: meanStreak + CHOSEN.streakGain * (counted - meanStreak),
    meanIdle: meanIdle + CHOSEN.streakGain * (counted * unexplained.idle - meanIdle),
    goodRecords: Math.max(records, CHOSEN.goodMemory * goodRecords),
    unexplained: isExplained ? EXPLAINED : unexplained,
  };
}
