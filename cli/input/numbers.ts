// Numbers and durations, as people and spreadsheets write them.
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { Failure, quoted } from "../failure.ts";

export type DecimalMark = "." | ",";

const MAX_LENGTH = 64;
const WITH_POINT = /^[+-]?(\d+|[1-9]\d{0,2}(,\d\d)*(,\d{3})+|(?=\.\d))(\.\d*)?(e[+-]?\d+)?$/i;
const SPACED_THOUSANDS = /(?<=\d)[\s'’_](?=\d{3}(?!\d))/g;

const withPoint = (text: string) => (WITH_POINT.test(text) ? Number(text.replaceAll(",", "")) : undefined);

/** What the text means under each decimal mark, if anything. */
function readingsOf(text: string, isWhole: boolean): Record<DecimalMark, number | undefined> {
  const plain = text.length > MAX_LENGTH ? "" : text.normalize("NFKC").replace(SPACED_THOUSANDS, "").replace("−", "-");
  const swapped = plain.replace(/[.,]/g, (mark) => (mark === "." ? "," : "."));
  const fitting = (value: number | undefined) =>
    (isWhole ? Number.isInteger : Number.isFinite)(value) ? value : undefined;
  return { ".": fitting(withPoint(plain)), ",": fitting(withPoint(swapped)) };
}

/** The decimal mark, if the text makes sense with only one. */
export function decimalMarkIn(text: string, isWhole: boolean): DecimalMark | undefined {
  const readings = readingsOf(text.slice(0, 2 * MAX_LENGTH).replace(/\s?[a-z]+$/i, ""), isWhole);
  if ((readings["."] === undefined) === (readings[","] === undefined)) return undefined;
  return readings["."] === undefined ? "," : ".";
}

export function numberOf(text: string, mark: DecimalMark | undefined, isWhole = false): number {
  if (/^\d{1,19}$/.test(text)) return Number(text);
  const readings = readingsOf(text, isWhole);
  const { ".": point = readings[","], ",": comma = readings["."] } = readings;
  if (point === undefined || comma === undefined) {
    throw new Failure(`${quoted(text)} is not a ${isWhole ? "whole number" : "number"}`);
  }
  if (point === comma || mark) return mark === "," ? comma : point;
  throw new Failure(`${quoted(text)} could be ${point} or ${comma}. Say which with --decimal point or --decimal comma`);
}

const UNITS: [spellings: RegExp, ms: number][] = [
  [/^(ns|nanos|nanoseconds?)$/, 1e-6],
  [/^([uµμ]s|micros|microseconds?)$/, 1e-3],
  [/^(ms|msecs?|millis|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND_MS],
  [/^(m|mins?|minutes?)$/, MINUTE_MS],
  [/^(h|hrs?|hours?)$/, HOUR_MS],
  [/^(d|days?)$/, DAY_MS],
];

export const unitMsOf = (unit: string): number | undefined =>
  UNITS.find(([spellings]) => spellings.test(unit.toLowerCase()))?.[1];

// To the microsecond, so that 1.021 s is 1021 ms and not 1020.9999999999999.
const tidy = (ms: number) => Math.round(ms * 1000) / 1000;

/** Milliseconds, from "1.5 s", "1 min 30 s", "0:01:30" or, given `bareUnitMs`, a number alone. */
export function durationOf(text: string, mark: DecimalMark | undefined, bareUnitMs?: number): number {
  const refuse = () => new Failure(`${quoted(text)} is not a duration, such as 500ms or 5s`);
  if (text.length > MAX_LENGTH) throw refuse();
  const clock = /^(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)$/.exec(text);
  if (clock) {
    const [, hours = 0, minutes, seconds = ""] = clock;
    return tidy(Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS + Number(seconds.replace(",", ".")) * SECOND_MS);
  }
  if (bareUnitMs !== undefined && !/\p{L}$/u.test(text)) return tidy(numberOf(text, mark) * bareUnitMs);

  const parts = text.split(/(\p{L}+)/u);
  if (parts.length === 1 || parts.pop() !== "") throw refuse();
  let ms = 0;
  for (let index = 0; index < parts.length; index += 2) {
    const [amount = "", unit = ""] = parts.slice(index, index + 2);
    const unitMs = unitMsOf(unit);
    if (unitMs === undefined || !/\d/.test(amount)) throw refuse();
    ms += numberOf(amount.trim(), mark) * unitMs;
  }
  return tidy(ms);
}
