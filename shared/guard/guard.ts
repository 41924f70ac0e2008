// A guard: a gauge, its maximum, and what follows from them for the budget at a given time.
import { minBy } from "../numbers.ts";
import { MINUTE_MS, SECOND_MS } from "../time.ts";
import { delayMs, hasRoom, isCutIneffective, lastSafeRate, type Steering, steer, type Usage } from "./controller.ts";
import { addReading, type Gauge, lastHeardAt, NEW_GAUGE, type Reading, worstValue } from "./gauge.ts";

/** What is stored of a guard. It exists from its first reading on. */
export interface GuardState {
  name: string;
  gauge: Gauge;
  steering: Steering;
  /** The worst reading of each of the last few minutes, for the timeline. */
  peaks: [minuteAt: number, value: number][];
}

/** `over` is being cut for. `unmet` has stayed over its maximum although the rate was cut. */
export const GUARD_CONDITIONS = ["ok", "over", "unmet", "silent"] as const;

export interface Guard {
  name: string;
  max: number;
  condition: (typeof GUARD_CONDITIONS)[number];
  /** When that condition began, if it is not `ok` and that is known. */
  since?: number;
  /** Missing until there is a reading. */
  value?: number;
  readAt?: number;
  periodMs?: number;
  /** Records a second that it allows. Missing until the budget has been used. */
  rate?: number;
  /** The gauge is well under its maximum, or has never been heard of. */
  hasRoom: boolean;
}

/** A guard is silent after this many periods without a reading, within these times. */
const SILENCE = { periods: 4, leastMs: 30 * SECOND_MS, afterOneReadingMs: 300 * SECOND_MS };
/** A shorter breach is not worth a finding, however fast the gauge is. */
const SHORTEST_UNMET_MS = 20 * SECOND_MS;

const KEPT_PEAKS = 5;

export function takeReading(last: GuardState | undefined, name: string, max: number, reading: Reading, usage: Usage) {
  const gauge = addReading(last?.gauge ?? NEW_GAUGE, reading, max);
  const minuteAt = reading.at - (reading.at % MINUTE_MS);
  const peaks = new Map(last?.peaks);
  peaks.set(minuteAt, Math.max(reading.value, peaks.get(minuteAt) ?? -Infinity));
  const steering = steer(last?.steering, gauge, max, usage, reading.at);
  return { name, gauge, steering, peaks: [...peaks].slice(-KEPT_PEAKS) } satisfies GuardState;
}

export function viewGuard(name: string, max: number, state: GuardState | undefined, now: number): Guard {
  if (!state) return { name, max, condition: "silent", hasRoom: true };
  const { gauge, steering } = state;
  const { periodMs } = gauge;
  const { breach } = steering;
  const [value, readAt = 0, delay] = [worstValue(gauge), lastHeardAt(gauge), delayMs(gauge, steering)];
  const known = { name, max, value, readAt, periodMs, rate: steering.rate, hasRoom: false };
  const silenceMs = periodMs === undefined ? SILENCE.afterOneReadingMs : SILENCE.periods * periodMs;
  if (now - readAt > Math.max(silenceMs, SILENCE.leastMs)) {
    return { ...known, condition: "silent", since: readAt, rate: lastSafeRate(steering, delay) };
  }
  if (value <= max) return { ...known, condition: "ok", hasRoom: hasRoom(steering) };
  const isUnmet = breach && readAt - breach.at > SHORTEST_UNMET_MS && isCutIneffective(breach, readAt, delay);
  return { ...known, condition: isUnmet ? "unmet" : "over", since: breach?.at };
}

/** The guard that allows the least. */
export function tightestGuard(guards: readonly Guard[]): Guard | undefined {
  const least = minBy(guards, ({ rate = Infinity }) => rate);
  return guards.find(({ rate = Infinity }) => rate === least);
}
