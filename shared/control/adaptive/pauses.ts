// Pauses that come round, as checkpoints and snapshots do. Once two gaps between them have been alike, the batch
// that will meet the next one is cut, so that records wait at the source and not behind the pause.

/** What comes more often than this is part of the cost. */
const MIN_GAP = 4;

export interface Pauses {
  /** Batches since the last pause, and between the last two. */
  since: number;
  gap: number;
  ms: number;
  /** 1 while the gap repeats. Otherwise 0. */
  isRegular: number;
}

export const NO_PAUSES: Pauses = { since: 0, gap: 0, ms: 0, isRegular: 0 };

export const isDue = ({ since, gap, isRegular }: Pauses): boolean => isRegular > 0 && since + 1 === gap;

/** After the next batch, which either stood still for `ms` or did not pause. */
export function pausesAfter(last: Pauses, ms?: number): Pauses {
  const since = last.since + 1;
  if (ms !== undefined) return { since: 0, gap: since, ms, isRegular: Number(since === last.gap && since >= MIN_GAP) };
  return { since, gap: last.gap, ms: last.ms, isRegular: isDue(last) ? 0 : last.isRegular };
}

/** The pause that the next batch to be read will meet or wait behind, with `queued` batches ahead of it. */
export const expectedPauseMs = ({ since, gap, ms, isRegular }: Pauses, queued: number): number =>
  isRegular && since + queued + 1 >= gap ? ms : 0;
