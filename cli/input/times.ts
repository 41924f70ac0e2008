// Points in time, as logs and spreadsheets write them. One without a zone is taken as UTC.
import { parse } from "date-fns/parse";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { Failure, quoteInput } from "../failure.ts";
import { parseNumber } from "./numbers.ts";

export type DateOrder = "dmy" | "mdy";

const MAX_LENGTH = 80;
const MAX_ZONE_HOURS = 14;
const DATE_AND_TIME =
  /^(.+?)(?:T|,?\s+(?:at )?|_)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?\s*(?:Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?)?$/i;
const NAMED_MONTHS = ["d MMMM yy", "MMMM d yy", "d MMMM yyyy", "MMMM d yyyy"];
const FORMATS = { dmy: ["d M yy", "d M yyyy"], mdy: ["M d yy", "M d yyyy"] };

function parseMidnight(date: string, order: DateOrder): number | undefined {
  const words = date
    .replace(/^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /i, "")
    .replace(/(?<=\d)(st|nd|rd|th)\b/, "")
    .replace(/[\s,./-]+/g, " ");
  const formats = /^\d{4}/.test(words) ? ["yyyy M d", "yyyyMMdd", "yyyy MMMM d"] : [...FORMATS[order], ...NAMED_MONTHS];
  const day = formats.map((format) => parse(words, format, new Date(2050, 0))).find((each) => !Number.isNaN(+each));
  return day && Date.UTC(day.getFullYear(), day.getMonth(), day.getDate());
}

/** The order of day and month, if the text makes sense in only one. */
export function detectDateOrder(text: string): DateOrder | undefined {
  const [, first, separator, second] = /^(\d\d?)([./-])(\d\d?)\2\d/.exec(text) ?? [];
  if (Number(second) > 12) return "mdy";
  return Number(first) > 12 || separator === "." ? "dmy" : undefined;
}

const SPREADSHEET_EPOCH = Date.UTC(1899, 11, 30);

const PACKED_TIME = /^(20\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(?:(\d\d)(\d{3})?)?$/;

function parsePackedTime([text, year, month, day, hour, minute, second = "00", ms = "000"]: RegExpExecArray): number {
  const iso = `${year}-${month}-${day}T${hour}:${minute}:${second}.${ms}Z`;
  const time = Date.parse(iso);
  if (Number.isNaN(time) || new Date(time).toISOString() !== iso) throw notATime(text);
  return time;
}

/**
 * Converts nano-, micro- or milliseconds, seconds or spreadsheet days to epoch milliseconds. For any time in this
 * century, the size of the number shows its unit.
 */
export function toEpochMs(count: number): number {
  // As a count, a date such as 20260331140000 would be centuries away.
  const digits = PACKED_TIME.exec(String(count));
  if (digits) return parsePackedTime(digits);
  if (count > 1e18) return Math.round(count / 1e6);
  if (count > 1e15) return Math.round(count / 1e3);
  if (count > 1e11) return Math.round(count);
  return Math.round(count > 1e6 ? count * SECOND_MS : SPREADSHEET_EPOCH + count * DAY_MS);
}

const notATime = (text: string) =>
  new Failure(`${quoteInput(text)} is not a date and time, such as 2026-03-31 14:05:09`);

function parseNumericTime(text: string): number {
  if (/^\d[.,]\d{0,8}e\+?\d+$/i.test(text)) {
    throw new Failure(
      `${quoteInput(text)} was rounded by a spreadsheet. Format the column as a number and save it again`,
    );
  }
  // A comma in a time is taken as the decimal mark: as a thousands separator, it would appear more than once.
  return toEpochMs(parseNumber(text, text.includes(",") ? "," : "."));
}

/** Creates a parser from text to epoch milliseconds. It caches the last date, because parsing one is slow. */
export function createTimeParser(order: DateOrder | undefined): (text: string) => number {
  let last = { date: "", midnight: 0 };

  function parseDay(date: string, text: string): number {
    const [dayFirst, monthFirst] = [parseMidnight(date, order ?? "dmy"), parseMidnight(date, order ?? "mdy")];
    if (dayFirst !== undefined && monthFirst !== undefined && dayFirst !== monthFirst) {
      throw new Failure(`${quoteInput(text)} could start with the day or the month. Say which with --dates dmy or mdy`);
    }
    return dayFirst ?? monthFirst ?? Number.NaN;
  }

  return (text) => {
    if (!text.includes(":") && /^\d[\d\s.,'’_]*(e\+?\d+)?$/i.test(text) && !detectDateOrder(text))
      return parseNumericTime(text);
    const match = text.length > MAX_LENGTH ? null : DATE_AND_TIME.exec(text);
    if (!match) throw notATime(text);
    const { 1: date = "", 2: hour, 3: minute, 4: second = "0", 5: half } = match;
    const { 6: sign, 7: zoneHours = 0, 8: zoneMinutes = 0 } = match;
    if (Number(zoneHours) > MAX_ZONE_HOURS || Number(zoneMinutes) > 59) {
      throw new Failure(`${quoteInput(text)} has a time zone that does not exist`);
    }
    if (date !== last.date) last = { date, midnight: parseDay(date, text) };
    const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
    const seconds = Number(second.replace(",", "."));
    const zoneMs = (sign === "-" ? -1 : 1) * (Number(zoneHours) * HOUR_MS + Number(zoneMinutes) * MINUTE_MS);
    const time =
      last.midnight + hours * HOUR_MS + Number(minute) * MINUTE_MS + Math.round(seconds * SECOND_MS) - zoneMs;
    if (Number.isNaN(time) || hours > 23 || Number(minute) > 59 || seconds >= 61) throw notATime(text);
    return time;
  };
}
