// Asks the brokers where each partition's log begins and ends. A paused partition is not told otherwise.
import type { SourceContext } from "../source.ts";
import type { Cluster } from "./cluster.ts";
import { OffsetOutOfRangeError } from "./gap.ts";
import type { ResolvedOptions } from "./options.ts";
import type { Partition } from "./partition.ts";

/** Gives each partition its end. If one is out of range, it throws, or under "skip" announces the gap. */
export async function checkLogs(
  cluster: Cluster,
  partitions: Partition[],
  { onGap }: ResolvedOptions,
  { clock, emit }: SourceContext,
): Promise<void> {
  // Only under "skip" does the library leave a range by itself. Any other jump is due to compaction or a transaction.
  const wantedOffset = ({ jumpedFrom, fetched }: Partition) => (onGap === "skip" ? jumpedFrom : undefined) ?? fetched;
  // An offset that is read after the request could be past an end that is merely out of date.
  const wantedBefore = new Map(partitions.map((partition) => [partition, wantedOffset(partition)]));
  // These come first, so that they are past the ends only for a transaction, and not for records that have just
  // arrived.
  const highWatermarks = await cluster.findHighWatermarks(partitions);
  const ends = await cluster.findOffsets(partitions, "latest");
  for (const partition of partitions) {
    const end = ends.get(partition.id)?.offset;
    if (end !== undefined) partition.noteEnd(end, clock.wallTime(), highWatermarks.get(partition.id)?.offset);
  }

  const unfinished = partitions.filter((partition) => wantedBefore.get(partition) !== ends.get(partition.id)?.offset);
  const starts = await cluster.findOffsets(unfinished, "oldest");
  for (const partition of unfinished) {
    const [start, end] = [starts.get(partition.id)?.offset, ends.get(partition.id)?.offset];
    const offset = wantedOffset(partition);
    if (start === undefined || end === undefined || !partition.isHeld) continue;
    partition.jumpedFrom = undefined;
    const isPastEnd = offset > end && offset === wantedBefore.get(partition);
    if (offset >= start && !isPastEnd) continue;
    if (onGap !== "skip") throw new OffsetOutOfRangeError({ shard: partition.id, offset, start, end });
    emit({ type: "gap-skipped", shard: partition.id, gapRecords: Math.max(0, start - offset) });
    if (partition.fetched < start || partition.fetched === offset) partition.fetched = start;
  }
}
