// Spark's Kafka source writes its offsets as `{ "topic": { "0": 1234 } }`. Other sources write anything at all.
import type { Shard } from "../contract/report.ts";

/** By "topic-partition", as Kafka spells it. */
type Offsets = ReadonlyMap<string, number>;

const entriesOf = (value: unknown) =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? Object.entries(value) : [];

function offsetsIn(value: unknown): Offsets {
  if (typeof value === "string") {
    // Spark's event log holds them as JSON in a string, and PySpark as a printed dict. No topic's name has a quote.
    try {
      return value.startsWith("{") ? offsetsIn(JSON.parse(value.replaceAll("'", '"'))) : new Map();
    } catch {
      return new Map();
    }
  }
  const offsets = new Map<string, number>();
  for (const [topic, partitions] of entriesOf(value)) {
    for (const [partition, offset] of entriesOf(partitions)) {
      if (!/^\d+$/.test(partition) || !Number.isSafeInteger(offset) || offset < 0) return new Map();
      offsets.set(`${topic}-${partition}`, offset);
    }
  }
  return offsets;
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
