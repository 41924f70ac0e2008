// How fast a group's workers have proved to be, for a new worker to start from.
import type { Control, Learned } from "../control/control.ts";
import { maxBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";

/** What was learned of one worker. */
export interface GroupSpeed extends Learned {
  intervalMs: number;
  /** When that worker last finished a batch. */
  at: number;
}

/** A speed that is this much older than the latest is left out. */
const RECENT_MS = 5 * MINUTE_MS;

/** The median of the latest speeds, or the lower of two. Undefined if no worker has learned one. */
export function groupSpeed(
  workers: readonly { control?: Control; intervalMs: number; batchAt: number }[],
  remembered?: GroupSpeed,
): GroupSpeed | undefined {
  const speeds = workers.flatMap(({ control, intervalMs, batchAt: at }): GroupSpeed | [] => {
    if (!control?.rate || at === 0) return [];
    const { estimator, state, stateVersion, rate } = control;
    return { estimator, state, stateVersion, rate, intervalMs, at };
  });
  if (remembered) speeds.push(remembered);
  const latestAt = maxBy(speeds, ({ at }) => at);
  const recent = speeds.filter(({ at }) => latestAt - at <= RECENT_MS).sort((a, b) => a.rate - b.rate);
  return recent[(recent.length - 1) >> 1];
}
