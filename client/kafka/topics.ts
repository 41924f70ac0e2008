// Sees to it that each topic is still the one whose offsets the worker holds.
import { SECOND_MS } from "../../shared/time.ts";
import type { SourceContext } from "../source.ts";
import type { Cluster } from "./cluster.ts";
import { TopicGoneError } from "./gap.ts";
import type { Partition } from "./partition.ts";

/** A broker that has just started may not know of a topic yet. */
const MISSING_FOR_MS = 10 * SECOND_MS;

export const isMadeAnew = (heldId: string | undefined, id: string | undefined): boolean =>
  heldId !== undefined && id !== undefined && heldId !== id;

/** Returns a function that gives the partitions whose topic has been made anew. It throws once one has been deleted. */
export function watchTopics(cluster: Cluster, { clock }: SourceContext) {
  let foundAt = clock.now();
  return async (partitions: Partition[]): Promise<Partition[]> => {
    const topics = await cluster.describeTopics();
    const missing = cluster.topics.find((name) => !topics.has(name));
    if (missing === undefined) foundAt = clock.now();
    else if (clock.now() - foundAt > MISSING_FOR_MS) throw TopicGoneError.deleted(missing);
    for (const partition of partitions) partition.topicId ??= topics.get(partition.topic)?.id;
    return partitions.filter(({ topic, topicId }) => isMadeAnew(topicId, topics.get(topic)?.id));
  };
}
