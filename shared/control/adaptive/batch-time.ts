// How long the next batch may take: the interval, less some headroom, less the time that it will wait.
//
// Headroom buys punctuality with throughput. So it follows how much noise there is to absorb, and how much the
// throughput is needed.
import type { Report } from "../../contract/report.ts";
import { clamp } from "../../numbers.ts";
import type { Arrivals } from "./arrivals.ts";
import { CHOSEN, TUNED } from "./constants.ts";
import type { Failures } from "./failures.ts";
import type { Forecast } from "./model.ts";
import { expectedPauseMs } from "./pauses.ts";
import { expectedWaitMs, type Queue } from "./queue.ts";
import type { LearnedState } from "./state.ts";

export interface BatchTime {
  /** How long a batch should take if it does not wait. */
  targetMs: number;
  /** How long the next batch will wait, behind a queue or a pause. */
  waitMs: number;
  /** How long it may then take. */
  leftMs: number;
}

/** The part of an interval that is left for records. */
export const roomForRecordsMs = ({ fixedMs }: Forecast, intervalMs: number): number =>
  Math.max(intervalMs - fixedMs, CHOSEN.minWorkShare * intervalMs);

function headroomMs(cost: Forecast, { pressure, spare, backlog }: Arrivals, intervalMs: number): number {
  const noiseMs = cost.deviation * intervalMs;
  const roomMs = roomForRecordsMs(cost, intervalMs);
  const wantedMs = TUNED.headroomDeviations * noiseMs;
  // Where the curve bends upward, time given up costs fewer records.
  const affordableMs = TUNED.maxLossShare * roomMs * (1 + cost.bend);
  // A smooth minimum of the two.
  const usualMs = 1 / Math.hypot(1 / wantedMs, 1 / affordableMs);
  const extraMs = clamp(TUNED.spareUsedShare * spare * roomMs, 0, TUNED.spareDeviations * noiseMs);

  // Noise and headroom cost a share of the capacity. Where arrivals lie within that share, or close to it, this cost
  // decides whether the worker falls behind.
  const lostMs = Math.min(usualMs + noiseMs / 2, roomMs / 2);
  const lostShare = lostMs / roomMs;
  const distance = pressure - clamp(pressure, 1 - lostShare, 1);
  const closeness = Math.exp(-((distance / Math.min(CHOSEN.closeShare, lostShare)) ** 2));
  const catchUpMs = TUNED.catchUpShare * lostMs * closeness * Math.min(1, backlog / CHOSEN.catchUpBatches);
  return usualMs + extraMs - catchUpMs;
}

/** If even an empty batch is late, shrinking gains nothing. Records then get as much time as the fixed part does. */
function shortestUsefulMs({ fixedMs, fixedErrorMs, bend }: Forecast, queue: Queue, intervalMs: number): number {
  const overrunShare = (fixedMs - fixedErrorMs / 2) / intervalMs - 1;
  // A poll loop's overrun delays no other batch, so it has given up its deadline by the time that others start to.
  const givenUp = clamp(overrunShare / CHOSEN.giveUpShare + (queue.isPollLoop ? 1 : 0), 0, 1);
  return fixedMs + (givenUp * fixedMs) / (1 + bend) + CHOSEN.minWorkShare * intervalMs;
}

/**
 * Where an overrun delays nothing, a batch takes long enough for the time that it costs whatever its size to be a small
 * part of it. That is its fixed time, and the time that is lost to calls that are refused by chance.
 */
function stretchedMs({ fixedMs, fixedErrorMs }: Forecast, { meanIdle }: Failures, intervalMs: number): number {
  const overheadMs = Math.max(0, fixedMs - fixedErrorMs) + meanIdle * intervalMs;
  return Math.min(CHOSEN.stretch.overheads * overheadMs, CHOSEN.stretch.intervals * intervalMs);
}

export function planBatchTime(
  { queue, model, arrivals, failures }: LearnedState,
  cost: Forecast,
  { batchIntervalMs: intervalMs, elastic }: Report,
  targetUtilization: number | undefined,
): BatchTime {
  const safeMs = Math.max(
    intervalMs - headroomMs(cost, arrivals, intervalMs),
    shortestUsefulMs(cost, queue, intervalMs),
    elastic ? stretchedMs(cost, failures, intervalMs) : 0,
  );
  const targetMs = targetUtilization
    ? Math.max(targetUtilization * intervalMs, Math.min(safeMs, cost.fixedMs * (1 + CHOSEN.minTargetWorkShare)))
    : safeMs;
  const waitMs = expectedWaitMs(queue, cost, intervalMs) + expectedPauseMs(model.pauses, queue.batches);
  // The time that a low target leaves idle absorbs a wait first.
  return { targetMs, waitMs, leftMs: Math.max(safeMs, targetMs) - waitMs };
}
