// Reports, pages of our history, lists from Spark's REST API, and Spark's progress events.
import { lagOf } from "../../shared/contract/lag.ts";
import { parse } from "../../shared/contract/problem.ts";
import { reportSchema } from "../../shared/contract/report.ts";
import { batchOf, sinceLastTriggerMs, sparkProgressSchema } from "../../shared/spark/progress.ts";
import { Failure, failAt } from "../failure.ts";
import { eachJsonValue, isObject } from "../input/json.ts";
import type { Text } from "../input/text.ts";
import { columnsOf, missingFields } from "./columns.ts";
import { type Notation, type Row, rowReader, type Sink } from "./rows.ts";

const detailSchema = reportSchema.pick({ shards: true, stages: true });

function detailOf({ shards, stages }: { shards?: unknown; stages?: unknown }): Partial<Row> {
  if (shards == null && stages == null) return {};
  const detail = parse(detailSchema, { shards: shards ?? undefined, stages: stages ?? undefined });
  return { ...detail, ...lagOf(detail.shards ?? []) };
}

function progressRow(event: unknown): Row {
  const progress = parse(sparkProgressSchema, event);
  const { shards, completedAt, records, processingMs, checkpointMs } = batchOf(progress);
  return {
    completedAt,
    records,
    processingMs,
    checkpointMs,
    schedulingDelayMs: 0,
    worker: progress.name ?? undefined,
    sinceLastTriggerMs: sinceLastTriggerMs(progress),
    ...detailOf({ shards }),
  };
}

/** Files hold few layouts of fields. One that holds more is read all the same, only more slowly. */
const MAX_LAYOUTS = 100;

export async function readJson({ chunks }: Text, notation: Notation, sink: Sink): Promise<void> {
  const readers = new Map<string, ReturnType<typeof rowReader> | undefined>();

  function plainRow(object: Record<string, unknown>): Row | undefined {
    const names = Object.keys(object);
    const layout = names.join("\n");
    if (!readers.has(layout)) {
      if (readers.size === MAX_LAYOUTS) readers.clear();
      const isBatch = missingFields(names).length === 0;
      readers.set(
        layout,
        isBatch ? rowReader(columnsOf(names), { ...notation, decimal: notation.decimal ?? "." }, sink) : undefined,
      );
    }
    const row = readers.get(layout)?.(Object.values(object));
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
