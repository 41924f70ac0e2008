// From the cells of a row, whether of CSV or JSON, to checked figures.
import * as z from "zod";
import { parse } from "../../shared/contract/problem.ts";
import { batchTotalsSchema, type Shard, type Stage, shardSchema } from "../../shared/contract/report.ts";
import { instant, intervalMs, workerId } from "../../shared/contract/values.ts";
import { Failure, failAt, quoted } from "../failure.ts";
import { type DecimalMark, durationOf, numberOf } from "../input/numbers.ts";
import { type DateOrder, epochMsOf, timeReader } from "../input/times.ts";
import type { Column, Field } from "./columns.ts";

/** How a file writes numbers and dates, as far as that is known. */
export interface Notation {
  decimal?: DecimalMark;
  dates?: DateOrder;
}

// Compiled, since it runs for each of a million rows.
const rowSchema = z.compile(
  z.object({
    ...batchTotalsSchema.omit({ bytes: true }).shape,
    completedAt: instant.optional(),
    readAt: instant.optional(),
    batchIntervalMs: intervalMs.optional(),
    lagRecords: shardSchema.shape.lagRecords,
    lagMs: shardSchema.shape.lagMs,
    worker: workerId.optional(),
  }),
);

/** One batch, as the file has it. */
export interface Row extends z.output<typeof rowSchema> {
  shards?: Shard[];
  stages?: Stage[];
  /** Of a Spark progress event. */
  sinceLastTriggerMs?: number;
}

/** Where a reader puts what it finds. */
export interface Sink {
  add(row: Row): void;
  /** For a row that is no finished batch. */
  skip(place: string): void;
  assume(assumption: string): void;
}

const isBlank = (cell: unknown): boolean =>
  cell == null || (typeof cell === "string" && /^\s*(?:(?:[-–—]|#?n\/?a|nan|null|none|\\N)\s*)?$/i.test(cell));

/** Without the padding, quotes or `="…"` that keep a spreadsheet from changing it. */
export function bare(cell: string): string {
  const text = cell.trim();
  return /^["'=]/.test(text) ? text.replace(/^=?"(.*)"$|^'(.*?)'?$/, "$1$2") : text;
}

function flagOf(text: string): boolean {
  if (/^(true|t|yes|y|1)$/i.test(text)) return true;
  if (/^(false|f|no|n|0)$/i.test(text)) return false;
  throw new Failure(`${quoted(text)} is neither true nor false`);
}

function cellReader({ kind, name, unitMs }: Column, { decimal, dates }: Notation, sink: Sink) {
  const timeOf = timeReader(dates);
  const assumption = `${quoted(name)} names no unit, so it was read as milliseconds.`;
  function withoutUnit(ms: number): number {
    if (!Number.isInteger(ms)) throw new Failure(`${ms} has no unit. End the column's name in "ms" or "s"`);
    sink.assume(assumption);
    return ms;
  }
  const fromNumber = (value: number) => {
    if (kind === "time") return epochMsOf(value);
    if (kind === "duration") return unitMs ? Math.round(value * unitMs * 1000) / 1000 : withoutUnit(value);
    return kind === "count" ? value : fromText(String(value));
  };
  const fromText = (text: string): unknown => {
    if (text.includes("\ufffd")) throw new Failure(`${quoted(text)} is not in UTF-8. Save the file as CSV UTF-8`);
    if (kind === "time") return timeOf(text);
    if (kind === "count") return numberOf(text.replace(/\s?(records?|events?|rows?)$/i, ""), decimal, true);
    if (kind === "duration")
      return /[\p{L}]$|:/u.test(text) ? durationOf(text, decimal) : fromNumber(numberOf(text, decimal));
    return kind === "flag" ? flagOf(text) : text;
  };
  return (cell: unknown): unknown => {
    if (typeof cell === "number") return fromNumber(cell);
    if (typeof cell === "string" && kind !== "text" && /^\d{1,15}$/.test(cell)) return fromNumber(Number(cell));
    if (isBlank(cell)) return undefined;
    return typeof cell === "string" ? fromText(bare(cell)) : cell;
  };
}

/** A function that gives a row's figures, or nothing if it lacks its size, its processing time or its time. */
export function rowReader(columns: Column[], notation: Notation, sink: Sink) {
  const readers = columns.map((column) => ({ ...column, read: cellReader(column, notation, sink) }));
  const isTimed = columns.some(({ kind }) => kind === "time");
  return (cells: readonly unknown[]): Row | undefined => {
    const values: Partial<Record<Field, unknown>> = {};
    for (const { field, name, index, read } of readers) {
      try {
        const value = read(cells[index]);
        if (value !== undefined) values[field] = value;
      } catch (error) {
        failAt(name, error);
      }
    }
    const lacksTime = isTimed && (values.completedAt ?? values.readAt) === undefined;
    if (lacksTime || values.records === undefined || values.processingMs === undefined) return undefined;
    return parse(rowSchema, values);
  };
}
