// How amounts, percentages, durations and times are written: in findings, in the terminal and on the dashboard.
import prettyMs from "pretty-ms";
import { MINUTE_MS, SECOND_MS } from "./time.ts";

/** Null or missing where it is unknown. */
export type Figure = number | null | undefined;

/** Extends a format to unknown figures, which it writes as `placeholder`. */
export const withPlaceholder =
  (format: (value: number) => string, placeholder: string) =>
  (value: Figure): string =>
    value == null ? placeholder : format(value);

/** 1234.5 becomes 1235, and 0.12345 becomes 0.123: a whole number from 100 up, three digits below. */
export const roundFigure = (value: number): number =>
  Math.abs(value) >= 100 || Number.isInteger(value) ? Math.round(value) : Number(value.toPrecision(3));

/** Rounds a figure for the API, where null stands for unknown. */
export const roundOrNull = (value: Figure): number | null =>
  value != null && Number.isFinite(value) ? roundFigure(value) : null;

/** Built on first use, so that loading this module adds nothing to a cold start. */
function numberFormat(options: Intl.NumberFormatOptions): (value: number) => string {
  let format: Intl.NumberFormat | undefined;
  return (value) => {
    format ??= new Intl.NumberFormat("en", options);
    return format.format(value);
  };
}

/** "12,300": three digits, for a sentence. */
export const amount = numberFormat({ maximumSignificantDigits: 3 });

/** "12,345.6" or "0.0004": for a count or a setting. */
export const exactAmount = numberFormat({
  maximumFractionDigits: 3,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
});

/** "12,346" or "0.123": for a table. */
export const tableAmount = (value: number): string => (value < 100 ? amount(value) : exactAmount(Math.round(value)));

const compact = numberFormat({ notation: "compact", maximumSignificantDigits: 3 });

/** "12.3k": for a tile or a chart's axis. */
export const compactAmount = (value: number): string => compact(value).replace("K", "k");

/** "1 worker", "1,200 workers". */
export const plural = (count: number, one: string, many = `${one}s`): string =>
  `${exactAmount(count)} ${count === 1 ? one : many}`;

/** 0.256 is "26%". */
export const percent = (share: number): string => `${Math.round(100 * share)}%`;

/** "250ms", "1.2s", "3m 20s". */
export const duration = (ms: number): string =>
  prettyMs(Math.round(ms), { unitCount: 2, secondsDecimalDigits: ms < MINUTE_MS ? 1 : 0 });

/** "0.25ms", "1.25s", "3m 20s": keeps three digits below a minute, so that a chart's ticks differ. */
export function preciseDuration(ms: number): string {
  if (ms === 0) return "0";
  if (ms < SECOND_MS) return `${amount(ms)}ms`;
  return ms < MINUTE_MS ? `${amount(ms / SECOND_MS)}s` : duration(ms);
}

/** "1h 30m 15s": for a setting, which must not be rounded. */
export const exactDuration = (ms: number): string =>
  prettyMs(ms, { secondsDecimalDigits: 3, millisecondsDecimalDigits: ms % 1 && 3 });

/** "2027-03-06 02:00:00 UTC". */
export const utcTime = (at: number): string => `${new Date(at).toISOString().slice(0, 19).replace("T", " ")} UTC`;

/** "just now", "3m ago". */
export const timeAgo = (elapsedMs: number): string =>
  elapsedMs < SECOND_MS ? "just now" : `${prettyMs(elapsedMs, { compact: true })} ago`;
