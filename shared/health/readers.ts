// Who reads each shard. The latest report to name a shard, or to let it go, has the last word on it.
import type { Shard } from "../contract/report.ts";
import { maxBy } from "../numbers.ts";
import { lastReportOf, type Observation, type ObservedWorker, patienceMs } from "./observation.ts";

export interface Reader {
  shard: Shard;
  /** Missing for an open Kinesis shard that no worker has ever named. */
  worker?: ObservedWorker;
  /** When it was last read, or first could have been. */
  at: number;
  /** The worker has let it go. */
  isReleased?: true;
  isUnread?: boolean;
}

function lastWords({ workers, kinesis }: Observation): Map<string, Reader> {
  const readers = new Map<string, Reader>();
  const hear = (word: Reader) => {
    if (word.at >= (readers.get(word.shard.id)?.at ?? 0)) readers.set(word.shard.id, word);
  };
  for (const worker of workers) {
    const finishedAt = new Map<string, number>();
    for (const { id, at, finished } of worker.releases ?? []) {
      if (finished) finishedAt.set(id, at);
      // Without Kinesis to ask, a dropped shard cannot be told from a drained parent.
      if (!finished && kinesis && !kinesis.shards) continue;
      const shard: Shard = finished ? { id, state: "finished" } : { id };
      hear({ shard, worker, at: Math.min(at, worker.seenAt) - 1, isReleased: true });
    }
    for (const shard of worker.detail.shards) {
      const endedAt = shard.state === "finished" ? finishedAt.get(shard.id) : undefined;
      hear({ shard, worker, at: endedAt ?? lastReportOf(worker) });
    }
  }
  return readers;
}

/** Forgets the shards that need no reader any more, and adds the open ones that have never had one. */
function withKinesis(readers: Map<string, Reader>, { kinesis }: Observation, startedAt: number): void {
  const listed = kinesis?.shards;
  if (!listed) return;
  // A child need not be read while its parents are. Kinesis lists parents first.
  const dueAt = new Map<string, number>();
  for (const { id, parents, isOpen } of listed.values()) {
    const reader = readers.get(id);
    const at = reader?.at ?? Math.max(startedAt, ...parents.map((parent) => dueAt.get(parent) ?? 0));
    dueAt.set(id, at);
    if (!reader && isOpen) readers.set(id, { shard: { id, state: at > startedAt ? "waiting" : undefined }, at });
    if (!reader || reader.shard.state === "waiting") continue;
    for (const parent of parents) if ((readers.get(parent)?.at ?? Infinity) < at) readers.delete(parent);
  }
  const latestAt = maxBy([...readers.values()], ({ at }) => at);
  // A shard that is not listed has expired, unless it is newer than the list.
  for (const [id, { at }] of readers) if (!listed.has(id) && at < latestAt) readers.delete(id);
}

/** `startedAt` is when the group first reported. */
export function readersOf(observation: Observation, startedAt: number): Reader[] {
  const { now, policy, workers } = observation;
  if (workers.length === 0) return [];
  const readers = lastWords(observation);
  withKinesis(readers, observation, startedAt);
  const longestIntervalMs = maxBy(workers, ({ intervalMs }) => intervalMs);
  for (const reader of readers.values()) {
    const isOverdue = now - reader.at > patienceMs(policy, reader.worker?.intervalMs ?? longestIntervalMs);
    reader.isUnread = isOverdue && reader.shard.state !== "finished";
  }
  return [...readers.values()];
}
