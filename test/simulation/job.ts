// What one simulated worker is given to do, and the steps that workers with and without Headgate have in common.
import type { KinesisHandler, WorkerOptions } from "../../client/index.ts";
import { type Clock, sleep } from "../../shared/clock.ts";
import { sumBy } from "../../shared/numbers.ts";
import type { Random } from "../../shared/simulation/random.ts";
import type { VirtualClock } from "./clock.ts";
import { createMapping, eventRecord } from "./event-source-mapping.ts";
import type { Shard } from "./shard.ts";
import type { Group } from "./world.ts";

export interface Job {
  group: Group;
  /** Its place among the world's workers. */
  index: number;
  shards: Shard[];
  /** Its `clock` stands still once the worker has been killed. */
  options: WorkerOptions & Required<Pick<WorkerOptions, "clock" | "stream" | "group" | "worker" | "batchIntervalMs">>;
  worldClock: VirtualClock;
  random: Random;
  /** Asks for a clean stop. */
  signal: AbortSignal;
  write(records: number): Promise<void>;
}

/** Runs one worker until its signal aborts. */
export type Runner = (job: Job) => Promise<void>;

/** Writes up to `most` of the waiting records in one call, and commits them if it succeeds. */
export async function storeWaiting({ shards, options: { clock }, write }: Job, most: number, store = write) {
  const startedAt = clock.now();
  let room = Math.floor(most);
  const parts = shards
    .toSorted((a, b) => b.lag - a.lag)
    .map((shard) => {
      const count = Math.min(room, shard.lag);
      room -= count;
      return { shard, count, end: shard.committed + count };
    });
  const records = sumBy(parts, ({ count }) => count);
  let failed = false;
  try {
    if (records > 0) await store(records);
    for (const { shard, end } of parts) shard.committed = Math.max(shard.committed, end);
  } catch {
    failed = true;
  }
  return { records, processingMs: clock.now() - startedAt, failed };
}

/** As a queue's subscriber does: one chunk after another, with a short rest when there is none or one has failed. */
export async function pushChunks(job: Job, store: Job["write"]): Promise<void> {
  const { group, options, signal, random } = job;
  while (!signal.aborted) {
    const { records, failed } = await storeWaiting(job, group.chunk ?? Infinity, store);
    const isDrained = records < (group.chunk ?? Infinity);
    if (failed || isDrained) await sleep(options.clock, options.batchIntervalMs * random.between(0.2, 0.4));
  }
}

export async function deliverEvents(job: Job, newHandler: (clock: Clock) => KinesisHandler): Promise<void> {
  const { group, options, shards, worldClock, random, signal } = job;
  const timeoutMs = 60 * options.batchIntervalMs;
  const mapping = createMapping(worldClock, random, newHandler, { batchSize: group.chunk, timeoutMs, coldShare: 0.01 });
  const pollers = shards.map((shard) => {
    const toEvent = (record: number) => eventRecord(shard.id, record, "", shard.arrivalTime(record));
    const first = (length: number) => Array.from({ length }, (_, index) => toEvent(shard.committed + index));
    const remove = (count: number) => {
      shard.committed += count;
    };
    return mapping.poll({ count: () => shard.lag, first, remove }, signal);
  });
  await Promise.all(pollers);
}
