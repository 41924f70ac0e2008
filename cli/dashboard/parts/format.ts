// The shared formats with a dash for an unknown figure, and times in the reader's time zone.
import {
  compactAmount,
  exactAmount,
  exactDuration,
  type Figure,
  percent as knownPercent,
  preciseDuration,
  timeAgo,
  withPlaceholder,
} from "../../../shared/format.ts";

import type { Unit } from "../../../shared/series/figures.ts";
import { DAY_MS } from "../../../shared/time.ts";

export type Format = (value: Figure) => string;

const UNKNOWN = "–";

export const amount = withPlaceholder(compactAmount, UNKNOWN);
export const exact = withPlaceholder(exactAmount, UNKNOWN);
export const rate = withPlaceholder((value) => `${compactAmount(value)}/s`, UNKNOWN);
export const exactRate = withPlaceholder((value) => `${exactAmount(value)}/s`, UNKNOWN);
export const percent = withPlaceholder(knownPercent, UNKNOWN);
export const duration = withPlaceholder(preciseDuration, UNKNOWN);

/** How each unit is written: briefly on an axis, and in full where the reader points. */
export const UNITS: Record<Unit, { brief: Format; full: Format }> = {
  recordsPerSecond: { brief: rate, full: exactRate },
  amount: { brief: amount, full: exact },
  count: { brief: exact, full: exact },
  ms: { brief: duration, full: duration },
  share: { brief: percent, full: percent },
};

export const ago = (at: Figure, now: number): string => (at == null ? "never" : timeAgo(now - at));

/** Built on first use, since each is slow to build and a page needs only some. */
function timeFormat(options: Intl.DateTimeFormatOptions): (at: number) => string {
  let format: Intl.DateTimeFormat | undefined;
  return (at) => {
    format ??= new Intl.DateTimeFormat("en", { hourCycle: "h23", ...options });
    return format.format(at);
  };
}

const DAY = { month: "short", day: "numeric" } as const;
const MINUTE = { hour: "2-digit", minute: "2-digit" } as const;
const SECOND = { ...MINUTE, second: "2-digit" } as const;

export const day = timeFormat(DAY);
export const minute = timeFormat(MINUTE);
export const second = timeFormat(SECOND);
export const dayAndMinute = timeFormat({ ...DAY, ...MINUTE });
export const dateAndTime = timeFormat({ year: "numeric", ...DAY, ...MINUTE, timeZoneName: "short" });
const minuteAndZone = timeFormat({ ...MINUTE, timeZoneName: "short" });
const today = timeFormat({ ...SECOND, timeZoneName: "short" });
const anotherDay = timeFormat({ ...DAY, ...SECOND, timeZoneName: "short" });
const anotherYear = timeFormat({ year: "numeric", ...DAY, ...SECOND, timeZoneName: "short" });

/** A time in the reader's time zone, with its date unless that is today, and its year unless that is this one. */
export function moment(at: number): string {
  const [then, now] = [new Date(at), new Date()];
  if (then.toDateString() === now.toDateString()) return today(at);
  return (then.getFullYear() === now.getFullYear() ? anotherDay : anotherYear)(at);
}

/** The time of a point or, if it stands for a longer time, its period. */
export function pointTime({ at, stepMs }: { at: number; stepMs?: number }): string {
  if (!stepMs) return moment(at);
  const from = at - (at % stepMs);
  return `${dayAndMinute(from)} to ${(stepMs < DAY_MS ? minuteAndZone : dateAndTime)(from + stepMs)}`;
}

/** A finding's evidence is rounded. A setting must not be. */
export const ROUNDED = { plain: amount, duration, percent, time: moment };
export const EXACT = {
  plain: exact,
  duration: withPlaceholder(exactDuration, UNKNOWN),
  percent: withPlaceholder((share) => `${exactAmount(100 * share)}%`, UNKNOWN),
  time: dateAndTime,
};

/** Formats a field of an API response in the unit that its name implies, such as a duration for `lagMs`. */
export function formatField(field: string, value: unknown, { plain, duration, percent, time } = ROUNDED): string {
  if (typeof value !== "number") return String(value);
  if (field.endsWith("Ms")) return duration(value);
  if (/(At|Until|^from|^until)$/.test(field)) return time(value);
  if (/(share|utilization|^busy|^backpressure|cpuLoad|PoolUsage)$/i.test(field)) return percent(value);
  return /^rate|Rate|[cC]apacity$/.test(field) ? `${plain(value)}/s` : plain(value);
}
