import { Failure, failAt, quoteInput } from "../failure.ts";
import { type CsvLayout, detectLayout, forEachCsvRow } from "../input/csv.ts";
import { detectDecimalMark } from "../input/numbers.ts";
import type { Text } from "../input/text.ts";
import { detectDateOrder } from "../input/times.ts";
import { type Column, chooseColumns, missingFields } from "./columns.ts";
import { createRowParser, type Notation, type RowCollector, unwrapCell } from "./rows.ts";

function missingHeaderFailure(head: string): Failure {
  const near = detectLayout(head, (cells) => missingFields(cells).length === 1);
  if (near) return new Failure(`row ${near.headerRow}: the header has no column ${missingFields(near.header)}`);
  const first = quoteInput(head.trimStart().split("\n", 1)[0] ?? "");
  return new Failure(`has no header with the columns records and processingMs. It starts with ${first}`);
}

/** Detects the decimal mark and the date order. The first unambiguous cell decides for the whole file. */
function detectNotation({ sample, delimiter }: CsvLayout, columns: Column[]): Notation {
  const notation: Notation = {};
  for (const cells of sample) {
    for (const { kind, index } of columns) {
      const cell = unwrapCell(cells[index] ?? "");
      if (kind === "time") notation.dates ??= detectDateOrder(cell);
      if (kind === "count" || kind === "duration") notation.decimal ??= detectDecimalMark(cell, kind === "count");
    }
  }
  return { ...notation, decimal: notation.decimal ?? (delimiter === "," ? "." : undefined) };
}

const RULE = /^[-=+:\s]+$/;
const SUMMARY = /^((grand |sub)?totals?|sum|average|avg|mean|median|min|max|count)\b:?$/i;

const isFilled = (cell = ""): boolean => cell.trim() !== "";

/** Tells a batch from a note, such as a total, and from layout, such as an empty row or a repeated header. */
function createClassifier(columns: Column[], width: number): (cells: string[]) => "batch" | "note" | "layout" {
  const workerIndex = columns.find(({ field }) => field === "worker")?.index ?? -1;
  const isRepeatedHeader = (cells: string[]) => columns.every(({ index, name }) => cells[index]?.trim() === name);
  return (cells) => {
    if (cells.length === width && /^\d/.test(cells[0] ?? "") && isFilled(cells[1])) return "batch";
    const filled = cells.filter(isFilled);
    const first = filled[0]?.trim() ?? "";
    if (filled.every((cell) => RULE.test(cell)) || isRepeatedHeader(cells)) return "layout";
    // In a table copied from Spark's UI, a row's last cell is on a line of its own.
    if (filled.length === 1) return /^\d+\/\d+/.test(first) && !first.includes(":") ? "layout" : "note";
    // "#" or "Total" marks a comment or summary row only where a figure belongs. A worker may have such a name.
    const startsWithFigure = columns.some(({ index, kind }) => kind !== "text" && cells[index] === filled[0]);
    const isComment = first.startsWith("#") && (startsWithFigure || filled.length < columns.length);
    if (isComment || (SUMMARY.test(first) && cells[workerIndex] !== filled[0])) return "note";
    if (cells.slice(width).some(isFilled)) throw new Failure(`has ${cells.length} cells, and the header ${width}`);
    return "batch";
  };
}

export const findHeader = (head: string) => detectLayout(head, (cells) => missingFields(cells).length === 0);

export async function readCsv({ head, chunks }: Text, given: Notation, collector: RowCollector): Promise<void> {
  const layout = findHeader(head);
  if (!layout) throw missingHeaderFailure(head);
  const { header } = layout;
  const columns = chooseColumns(header);
  const found = detectNotation(layout, columns);
  const parseRow = createRowParser(
    columns,
    { decimal: given.decimal ?? found.decimal, dates: given.dates ?? found.dates },
    collector,
  );
  const classify = createClassifier(columns, header.length);

  await forEachCsvRow(chunks, layout, (cells, number) => {
    try {
      const kind = classify(cells);
      const row = kind === "batch" ? parseRow(cells) : undefined;
      if (row) collector.add(row);
      else if (kind !== "layout") collector.skip(`row ${number}`);
    } catch (error) {
      failAt(`row ${number}`, error);
    }
  });
}
