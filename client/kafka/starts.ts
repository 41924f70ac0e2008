// Where a partition is read from when the worker gains it.
import type { TopicPartition } from "@confluentinc/kafka-javascript";
import type { SourceContext } from "../source.ts";
import { type Cluster, shardId, type Topic } from "./cluster.ts";
import { formatNotes, parseNotes } from "./commit-notes.ts";
import { TopicGoneError } from "./gap.ts";
import type { ResolvedOptions } from "./options.ts";
import { Partition } from "./partition.ts";
import { isMadeAnew } from "./topics.ts";

/**
 * "latest" holds only for a group that is new to the topic, and is then stored for all its partitions at once. So a
 * partition with no offset beside others that have one was added since, and none of its records is too old to read.
 * Returns the offsets that are now in force.
 */
async function startAtLatest(cluster: Cluster, { name, id, partitionCount }: Topic, { emit }: SourceContext) {
  const all = Array.from({ length: partitionCount }, (_, partition) => ({ topic: name, partition }));
  const committed = await cluster.findCommitted(all);
  if (committed.size > 0) return committed;
  const ends = await cluster.findOffsets(all, "latest");
  const offsets = [...ends.values()].map((end) => ({ ...end, metadata: formatNotes({ topicId: id }) }));
  // If this fails, maintenance commits the worker's own partitions, and the others are read from their oldest records.
  await cluster.commitAndWait(offsets).catch((error) => emit({ type: "commit-failed", error }));
  return ends;
}

/** For partitions with no committed offset. One that is left out begins at its oldest record. */
async function findFirsts(
  cluster: Cluster,
  fresh: TopicPartition[],
  topics: Topic[],
  start: ResolvedOptions["start"],
  context: SourceContext,
) {
  // A partition with no record as late as the date begins at its end.
  if (start instanceof Date)
    return [...(await cluster.findOffsets(fresh, "latest")), ...(await cluster.findOffsets(fresh, start))];
  if (start === "oldest") return [];
  const wanted = topics.filter(({ name }) => fresh.some(({ topic }) => topic === name));
  const starts = await Promise.all(wanted.map((topic) => startAtLatest(cluster, topic, context)));
  return starts.flatMap((offsets) => [...offsets]);
}

export async function openPartitions(
  cluster: Cluster,
  gained: TopicPartition[],
  options: ResolvedOptions,
  context: SourceContext,
) {
  const topics = await cluster.describeTopics();
  const committed = await cluster.findCommitted(gained);
  const fresh = gained.filter((each) => !committed.has(shardId(each)));
  const firsts = new Map(await findFirsts(cluster, fresh, [...topics.values()], options.start, context));
  // One partition whose leader is away must not keep those that have an offset from being read.
  const oldest = await cluster.findOffsets(gained, "oldest").catch(() => cluster.findOffsets(fresh, "oldest"));

  return gained.map((each) => {
    const [shard, topicId] = [shardId(each), topics.get(each.topic)?.id];
    const [stored, logStart] = [committed.get(shard), oldest.get(shard)?.offset];
    const notes = parseNotes(stored?.metadata);
    const isAnew = isMadeAnew(notes.topicId, topicId);
    if (isAnew && options.onGap !== "skip") throw TopicGoneError.madeAnew(each.topic);
    // A commit often points at a transaction's marker. Once that has expired, nothing can tell it from a record.
    const lacksOneOffset = stored?.offset === (logStart ?? 0) - 1;
    if (isAnew || lacksOneOffset) context.emit({ type: "gap-skipped", shard, gapRecords: isAnew ? undefined : 1 });
    const offset = (isAnew || lacksOneOffset ? undefined : (stored ?? firsts.get(shard))?.offset) ?? logStart;
    if (offset === undefined) throw new Error(`Kafka gave no offset for ${shard}.`);
    const partition = new Partition(shard, each, offset);
    return Object.assign(partition, {
      topicId: topicId ?? notes.topicId,
      safeRate: notes.safeRate,
      committed: isAnew ? undefined : stored?.offset,
    });
  });
}
