// Parses and validates the cells of one row, from CSV or JSON.
import * as z from "zod";
import { parse } from "../../shared/contract/problem.ts";
import { batchTotalsSchema, type Shard, shardSchema } from "../../shared/contract/report.ts";
import type { Stage } from "../../shared/contract/stages.ts";
import { instant, intervalMs, workerId } from "../../shared/contract/values.ts";
import { Failure, failAt, quoteInput } from "../failure.ts";
import { type DecimalMark, parseDuration, parseNumber, roundToMicroseconds } from "../input/numbers.ts";
import { createTimeParser, type DateOrder, toEpochMs } from "../input/times.ts";
import type { Column, Field } from "./columns.ts";

/** How a file writes numbers and dates, as far as that is known. */
export interface Notation {
  decimal?: DecimalMark;
  dates?: DateOrder;
}

const rowSchema = z.object({
  ...batchTotalsSchema.omit({ bytes: true }).shape,
  completedAt: instant.optional(),
  readAt: instant.optional(),
  batchIntervalMs: intervalMs.optional(),
  lagRecords: shardSchema.shape.lagRecords,
  lagMs: shardSchema.shape.lagMs,
  worker: workerId.optional(),
});

/** One batch, as the file has it. */
export interface Row extends z.output<typeof rowSchema> {
  shards?: Shard[];
  stages?: Stage[];
  /** Set only for a row made from a Spark progress event. */
  sinceLastTriggerMs?: number;
}

/** The batches that were still waiting when a history was saved. They tell of arrivals, but not of cost. */
export interface Queued {
  batches: number;
  records: number;
}

/** Receives the results of reading a file. */
export interface RowCollector {
  add(row: Row): void;
  /** Counts a batch that still waits to be processed. */
  queue(records: number): void;
  /** Counts any other row that is not a finished batch. */
  skip(place: string): void;
  /** Notes a guess about the file, which the user sees as a caveat. */
  assume(assumption: string): void;
}

const isBlank = (cell: unknown): boolean =>
  cell == null || (typeof cell === "string" && /^\s*(?:(?:[-–—]|#?n\/?a|nan|null|none|\\N)\s*)?$/i.test(cell));

/** Strips padding, and the quotes or `="…"` that people add to keep a spreadsheet from changing a cell. */
export function unwrapCell(cell: string): string {
  const text = cell.trim();
  return /^["'=]/.test(text) ? text.replace(/^=?"(.*)"$|^'(.*?)'?$/, "$1$2") : text;
}

function parseFlag(text: string): boolean {
  if (/^(true|t|yes|y|[1-9]\d*)$/i.test(text)) return true;
  if (/^(false|f|no|n|0)$/i.test(text)) return false;
  throw new Failure(`${quoteInput(text)} is neither true nor false`);
}

function createCellParser({ kind, name, unitMs }: Column, { decimal, dates }: Notation, collector: RowCollector) {
  const parseTime = createTimeParser(dates);
  const assumption = `${quoteInput(name)} names no unit, so it was read as milliseconds.`;
  function withoutUnit(ms: number): number {
    if (!Number.isInteger(ms)) throw new Failure(`${ms} has no unit. End the column's name in "ms" or "s"`);
    collector.assume(assumption);
    return ms;
  }
  const fromNumber = (value: number) => {
    if (kind === "time") return toEpochMs(value);
    if (kind === "duration") return unitMs ? roundToMicroseconds(value * unitMs) : withoutUnit(value);
    return kind === "count" ? value : fromText(String(value));
  };
  const fromText = (text: string): unknown => {
    if (text.includes("\ufffd")) throw new Failure(`${quoteInput(text)} is not in UTF-8. Save the file as CSV UTF-8`);
    if (kind === "time") return parseTime(text);
    if (kind === "count") return parseNumber(text.replace(/\s?(records?|events?|rows?)$/i, ""), decimal, true);
    if (kind === "duration")
      return /[\p{L}]$|:/u.test(text) ? parseDuration(text, decimal) : fromNumber(parseNumber(text, decimal));
    return kind === "flag" ? parseFlag(text) : text;
  };
  return (cell: unknown): unknown => {
    if (typeof cell === "number") return fromNumber(cell);
    if (typeof cell === "string" && kind !== "text" && /^\d{1,15}$/.test(cell)) return fromNumber(Number(cell));
    if (isBlank(cell)) return undefined;
    return typeof cell === "string" ? fromText(unwrapCell(cell)) : cell;
  };
}

/** Creates a parser for rows with these columns. It returns undefined for a row that lacks a required cell. */
export function createRowParser(columns: Column[], notation: Notation, collector: RowCollector) {
  const readers = columns.map((column) => ({ ...column, read: createCellParser(column, notation, collector) }));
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
