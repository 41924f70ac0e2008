// The only source of time and of chance, for the client and the service alike. A simulation hands in its own, so that a
// seed replays a run exactly.

export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Calls `wake` once, after `ms`. Returns a function that cancels the timer. */
  setTimer(wake: () => void, ms: number): () => void;
}

/** Draws a number from 0 up to 1, as `Math.random` does. */
export type Draw = () => number;

/** Node fires a longer timer at once. Callers check the time when they wake, so an early wake-up is harmless. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  setTimer(wake, ms) {
    const timer = setTimeout(wake, Math.min(Math.ceil(ms), LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

export const sleep = (clock: Pick<Clock, "setTimer">, ms: number): Promise<void> =>
  new Promise((wake) => clock.setTimer(wake, ms));
