// Foresees regular pauses, such as a checkpoint every tenth batch. Once two gaps between pauses have been equal, the
// batch that will meet the next pause is cut, so that records wait at the source and not behind the pause.
import { CHOSEN } from "./constants.ts";

export interface Pauses {
  /** Batches since the last pause. */
  since: number;
  /** Batches between the last two pauses. */
  gap: number;
  /** How long the last pause took. */
  ms: number;
  isRegular: boolean;
}

export const NO_PAUSES: Pauses = { since: 0, gap: 0, ms: 0, isRegular: false };

export const isPauseDue = ({ since, gap, isRegular }: Pauses): boolean => isRegular && since + 1 === gap;

export const batchesBeforePause = ({ since, gap, isRegular }: Pauses): number =>
  isRegular ? gap - since - 1 : Infinity;

/** Counts one batch, which stood still for `pauseMs` if that is above zero. */
export function updatePauses(last: Pauses, pauseMs = 0): Pauses {
  const since = last.since + 1;
  if (pauseMs <= 0) return { since, gap: last.gap, ms: last.ms, isRegular: last.isRegular && !isPauseDue(last) };
  return { since: 0, gap: since, ms: pauseMs, isRegular: since === last.gap && since >= CHOSEN.minPauseGap };
}

/** The pause that the next batch to be read will meet or wait behind, with `queued` batches ahead of it. */
export const expectedPauseMs = ({ since, gap, ms, isRegular }: Pauses, queued: number): number =>
  isRegular && since + queued + 1 >= gap ? ms : 0;
