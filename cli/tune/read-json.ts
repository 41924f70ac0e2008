// Reports, pages of our history, lists from Spark's REST API, and Spark's progress events.
import { LRUCache } from "lru-cache";
import * as z from "zod";
import { lagOf } from "../../shared/contract/lag.ts";
import { parse } from "../../shared/contract/problem.ts";
import { reportSchema } from "../../shared/contract/report.ts";
import { batchOf, sinceLastTriggerMs, sparkProgressSchema } from "../../shared/spark/progress.ts";
import { Failure, failAt } from "../failure.ts";
import { eachJsonValue, isObject } from "../input/json.ts";
import type { Text } from "../input/text.ts";
import { columnsOf, missingFields } from "./columns.ts";
import { type Notation, type Row, rowReader, type Sink } from "./rows.ts";

const detailSchema = z.compile(reportSchema.pick({ shards: true, stages: true }));
const eventSchema = z.compile(sparkProgressSchema);

function detailOf({ shards, stages }: { shards?: unknown; stages?: unknown }): Partial<Row> {
  if (shards == null && stages == null) return {};
  const detail = parse(detailSchema, { shards: shards ?? undefined, stages: stages ?? undefined });
  return Object.assign(detail, lagOf(detail.shards ?? []));
}

function progressRow(event: unknown): Row {
  const progress = parse(eventSchema, event);
  const { shards, completedAt, records, processingMs, checkpointMs } = batchOf(progress);
  return {
    completedAt,
    records,
    processingMs,
    checkpointMs,
    schedulingDelayMs: 0,
    worker: progress.name ?? progress.id,
    sinceLastTriggerMs: sinceLastTriggerMs(progress),
    shards: shards.length > 0 ? shards : undefined,
    lagRecords: lagOf(shards).lagRecords,
  };
}

/** Files hold few layouts of fields. One that holds more is read all the same, only more slowly. */
const MAX_LAYOUTS = 100;

interface Reader {
  names: string[];
  /** Missing where such an object is no batch. */
  read?: ReturnType<typeof rowReader>;
}

export async function readJson({ chunks }: Text, notation: Notation, sink: Sink): Promise<void> {
  const readerFor = (names: string[]) =>
    missingFields(names).length === 0
      ? rowReader(columnsOf(names), { ...notation, decimal: notation.decimal ?? "." }, sink)
      : undefined;
  const readers = new LRUCache<string, Reader>({ max: MAX_LAYOUTS });
  let last: Reader = { names: [] };

  function plainRow(object: Record<string, unknown>): Row | undefined {
    const names = Object.keys(object);
    // Nearly every row has the fields of the one before.
    if (names.length !== last.names.length || names.some((name, index) => name !== last.names[index])) {
      const layout = JSON.stringify(names);
      last = readers.get(layout) ?? { names, read: readerFor(names) };
      readers.set(layout, last);
    }
    const row = last.read?.(Object.values(object));
    return row && Object.assign(row, detailOf(object));
  }

  function take(value: unknown, place: string): void {
    try {
      if (!isObject(value)) throw new Failure("is not a JSON object");
      const isProgress = isObject(value.progress) || isObject(value.durationMs);
      // An idle event, or a line of Spark's event log that is about something else.
      if (!isProgress && ("Event" in value || ("runId" in value && !("numInputRows" in value)))) return;
      const row = isProgress ? progressRow(value) : plainRow(value);
      if (row) sink.add(row);
      else sink.skip(place);
    } catch (error) {
      failAt(place, error);
    }
  }

  await eachJsonValue(chunks, (value, line) => {
    const list = isObject(value) ? value.batches : value;
    if (!Array.isArray(list)) return take(value, `line ${line}`);
    for (const [index, item] of list.entries()) take(item, `item ${index + 1} of the list at line ${line}`);
  });
}
