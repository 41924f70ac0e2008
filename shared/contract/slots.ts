// Slots: how the service gives `startInMs`, and how a worker obeys it.

/** How long after `now` the slot comes that lies `slot` of the way into each interval. */
export const timeToSlotMs = (slot: number, now: number, intervalMs: number): number =>
  Math.floor(((slot + 1) * intervalMs - (now % intervalMs)) % intervalMs);

/**
 * Timers and answers jitter. A slot this share of an interval too soon is still taken, or a whole interval would be
 * lost.
 */
const EARLY_SHARE = 0.1;

/** When to begin a batch that is due at `dueAt`, given that there is a slot at `slotAt` and one each interval. */
export const nextSlotTime = (slotAt: number, dueAt: number, intervalMs: number): number =>
  slotAt + intervalMs * Math.ceil((dueAt - slotAt) / intervalMs - EARLY_SHARE);
