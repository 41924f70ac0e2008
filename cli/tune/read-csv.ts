import { Failure, failAt, quoted } from "../failure.ts";
import { eachCsvRow, type Layout, layoutOf } from "../input/csv.ts";
import { decimalMarkIn } from "../input/numbers.ts";
import type { Text } from "../input/text.ts";
import { dateOrderIn } from "../input/times.ts";
import { type Column, columnsOf, missingFields } from "./columns.ts";
import { bare, type Notation, rowReader, type Sink } from "./rows.ts";

function noHeader(head: string): Failure {
  const near = layoutOf(head, (cells) => missingFields(cells).length === 1);
  if (near) return new Failure(`row ${near.headerRow}: the header has no column ${missingFields(near.header)}`);
  const first = quoted(head.trimStart().split("\n", 1)[0] ?? "");
  return new Failure(`has no header with the columns records and processingMs. It starts with ${first}`);
}

/** One cell that can be read only one way settles it for the whole file. */
function notationOf({ sample, delimiter }: Layout, columns: Column[]): Notation {
  const notation: Notation = {};
  for (const cells of sample) {
    for (const { kind, index } of columns) {
      const cell = bare(cells[index] ?? "");
      if (kind === "time") notation.dates ??= dateOrderIn(cell);
      if (kind === "count" || kind === "duration") notation.decimal ??= decimalMarkIn(cell, kind === "count");
    }
  }
  return { ...notation, decimal: notation.decimal ?? (delimiter === "," ? "." : undefined) };
}

const RULE = /^[-=+:\s]+$/;
const SUMMARY = /^((grand |sub)?totals?|sum|average|avg|mean|median|min|max|count)\b:?$/i;

export async function readCsv({ head, chunks }: Text, given: Notation, sink: Sink): Promise<void> {
  const layout = layoutOf(head, (cells) => missingFields(cells).length === 0);
  if (!layout) throw noHeader(head);
  const { header } = layout;
  const columns = columnsOf(header);
  const found = notationOf(layout, columns);
  const rowOf = rowReader(
    columns,
    { decimal: given.decimal ?? found.decimal, dates: given.dates ?? found.dates },
    sink,
  );
  const workerIndex = columns.find(({ field }) => field === "worker")?.index ?? -1;
  const isRepeatedHeader = (cells: string[]) => columns.every(({ index, name }) => cells[index]?.trim() === name);

  await eachCsvRow(chunks, layout, (cells, number) => {
    const filled = cells.filter((cell) => cell.trim() !== "");
    const first = filled[0]?.trim() ?? "";
    if (filled.every((cell) => RULE.test(cell)) || isRepeatedHeader(cells)) return;
    // A name or a label may be any text. Only in place of a figure does "#" or "Total" make the row a note.
    const startsWithFigure = columns.some(({ index, kind }) => kind !== "text" && cells[index] === filled[0]);
    const isComment = first.startsWith("#") && (startsWithFigure || filled.length < columns.length);
    const isNote = filled.length === 1 || isComment || (SUMMARY.test(first) && cells[workerIndex] !== filled[0]);
    try {
      if (!isNote && cells.slice(header.length).some((cell) => cell.trim() !== "")) {
        throw new Failure(`has ${cells.length} cells, and the header ${header.length}`);
      }
      const row = isNote ? undefined : rowOf(cells);
      if (row) sink.add(row);
      else sink.skip(`row ${number}`);
    } catch (error) {
      failAt(`row ${number}`, error);
    }
  });
}
