// Spark's Kafka source writes its offsets as `{ "topic": { "0": 1234 } }`. Other sources write anything at all.
import * as z from "zod";
import type { Shard } from "../contract/report.ts";

/** By "topic-partition", as Kafka spells it. */
type Offsets = ReadonlyMap<string, number>;

const byTopic = z.record(z.string(), z.record(z.string().regex(/^\d+$/), z.int().min(0)));

function offsetsIn(value: unknown): Offsets {
  if (typeof value === "string") {
    // Spark's event log holds them as JSON in a string, and PySpark as a printed dict. No topic's name has a quote.
    try {
      return value.startsWith("{") ? offsetsIn(JSON.parse(value.replaceAll("'", '"'))) : new Map();
    } catch {
      return new Map();
    }
  }
  const topics = (typeof value === "object" && value !== null && byTopic.safeParse(value).data) || {};
  return new Map(
    Object.entries(topics).flatMap(([topic, partitions]) =>
      Object.entries(partitions).map(([partition, offset]) => [`${topic}-${partition}`, offset]),
    ),
  );
}

const distance = (from: number | undefined, to: number | undefined) =>
  from === undefined || to === undefined ? undefined : Math.max(0, to - from);

/** None if the source is not Kafka. A query's first batch has no start, and Spark before 3.2 gives no latest. */
export function partitionsOf(source: { startOffset?: unknown; endOffset?: unknown; latestOffset?: unknown }): Shard[] {
  const start = offsetsIn(source.startOffset);
  const latest = offsetsIn(source.latestOffset);
  return Array.from(offsetsIn(source.endOffset), ([id, end]) => ({
    id,
    records: distance(start.get(id), end),
    lagRecords: distance(end, latest.get(id)),
  }));
}
