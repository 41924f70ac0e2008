// Reads a history in JSON: reports, pages of GET /history, lists from Spark's REST API, or Spark's progress events.
import { LRUCache } from "lru-cache";
import * as z from "zod";
import { lagOf } from "../../shared/contract/lag.ts";
import { parse } from "../../shared/contract/problem.ts";
import { reportSchema } from "../../shared/contract/report.ts";
import { count } from "../../shared/contract/values.ts";
import { Failure, failAt } from "../failure.ts";
import { forEachJsonValue, isObject } from "../input/json.ts";
import type { Text } from "../input/text.ts";
import { chooseColumns, missingFields } from "./columns.ts";
import { progressRow } from "./progress-row.ts";
import { createRowParser, type Notation, type Row, type RowCollector } from "./rows.ts";

const detailSchema = z.object({ shards: reportSchema.shape.shards, stages: reportSchema.shape.stages });

function parseDetail({ shards, stages }: { shards?: unknown; stages?: unknown }): Partial<Row> {
  if (shards == null && stages == null) return {};
  const detail = parse(detailSchema, { shards: shards ?? undefined, stages: stages ?? undefined });
  return Object.assign(detail, lagOf(detail.shards ?? []));
}

/** An entry of Spark's REST list whose records have been read, but not yet processed. */
const isQueued = (batch: Record<string, unknown>): batch is { inputSize: number } =>
  (batch.status === "QUEUED" || batch.status === "PROCESSING") && count.safeParse(batch.inputSize).success;

/** How many row parsers to cache, one for each list of field names. A file that needs more is only read more slowly. */
const MAX_LAYOUTS = 100;

interface LayoutParser {
  names: string[];
  /** Missing if an object with these fields is not a batch. */
  read?: ReturnType<typeof createRowParser>;
}

export async function readJson({ chunks }: Text, notation: Notation, collector: RowCollector): Promise<void> {
  const createParser = (names: string[]) =>
    missingFields(names).length === 0
      ? createRowParser(chooseColumns(names), { ...notation, decimal: notation.decimal ?? "." }, collector)
      : undefined;
  const readers = new LRUCache<string, LayoutParser>({ max: MAX_LAYOUTS });
  let last: LayoutParser = { names: [] };

  function plainRow(object: Record<string, unknown>): Row | undefined {
    const names = Object.keys(object);
    // Nearly every row has the fields of the one before.
    if (names.length !== last.names.length || names.some((name, index) => name !== last.names[index])) {
      const layout = JSON.stringify(names);
      last = readers.get(layout) ?? { names, read: createParser(names) };
      readers.set(layout, last);
    }
    const row = last.read?.(Object.values(object));
    return row && Object.assign(row, parseDetail(object));
  }

  function take(value: unknown, place: string): void {
    try {
      if (!isObject(value)) throw new Failure("is not a JSON object");
      const isProgress = isObject(value.progress) || isObject(value.durationMs);
      // An idle event, or a line of Spark's event log that is about something else.
      if (!isProgress && ("Event" in value || ("runId" in value && !("numInputRows" in value)))) return;
      const row = isProgress ? progressRow(value) : plainRow(value);
      if (row) collector.add(row);
      else if (isQueued(value)) collector.queue(value.inputSize);
      else collector.skip(place);
    } catch (error) {
      failAt(place, error);
    }
  }

  await forEachJsonValue(chunks, (value, line) => {
    const list = isObject(value) ? value.batches : value;
    if (!Array.isArray(list)) return take(value, `line ${line}`);
    for (const [index, item] of list.entries()) take(item, `item ${index + 1} of the list at line ${line}`);
  });
}
