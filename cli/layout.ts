// Figures, tables and lists for a terminal.
import Table from "cli-table3";
import type { Finding } from "../shared/contract/status.ts";
import { duration as durationInWords } from "../shared/health/words.ts";
import { printable } from "./terminal.ts";

type Figure = number | null | undefined;

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const fine = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const amount = (value: Figure): string => (value == null ? "-" : (value < 100 ? fine : whole).format(value));
export const duration = (ms: Figure): string => (ms == null ? "-" : durationInWords(ms));
export const moment = (time: number): string => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

const BORDERS =
  "top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid";
const chars = { ...Object.fromEntries(BORDERS.split(" ").map((border) => [border, ""])), middle: "  " };
/** The library's time grows with the square of a table's length, so a long one is drawn in parts. */
const ROWS_AT_ONCE = 100;

export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widest = (cells[0] ?? []).map((_, column) =>
    cells.reduce((most, { [column]: cell = "" }) => (cell.length > most.length ? cell : most), ""),
  );
  const lines: string[] = [];
  for (let from = 0; from < cells.length; from += ROWS_AT_ONCE) {
    const part = new Table({ chars, style: { "padding-left": 0, "padding-right": 0, head: [], border: [] } });
    part.push(widest, ...cells.slice(from, from + ROWS_AT_ONCE));
    lines.push(...part.toString().split("\n").slice(1));
  }
  return lines.map((line) => line.trimEnd());
}

/** Nothing if there are no lines. */
export const section = (title: string, lines: string[]): string[] =>
  lines.length === 0 ? [] : ["", title, ...lines.map((line) => `  ${line}`)];

export const bullets = (lines: string[]): string[] => lines.map((line) => `- ${line}`);

export const findingLines = ({ severity, code, summary, remedy }: Finding, when = ""): string[] => [
  `${severity} ${code}${when}: ${summary}`,
  `  ${remedy}`,
];

/** Nested fields under dotted names. */
export const fieldsOf = (object: object): [name: string, value: unknown][] =>
  Object.entries(object).flatMap(([name, value]): [string, unknown][] =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? fieldsOf(value).map(([inner, innerValue]) => [`${name}.${inner}`, innerValue])
      : [[name, value]],
  );

export const valueText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
