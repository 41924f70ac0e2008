// Each shard counts once, by its newest reading. This finds that reading among all that the group's workers have said.
import type { Shard } from "../contract/report.ts";
import { groupBy } from "../lists.ts";
import { maxBy } from "../numbers.ts";
import { MINUTE_MS } from "../time.ts";
import { firstReportTime } from "./minutes.ts";
import { lastReportTime, type Observation, type ObservedWorker, type ShardReading } from "./observation.ts";

/** A shard's new reader goes on from what the last one knew, if it has not moved within this time of taking over. */
const HANDOVER_MS = 2 * MINUTE_MS;

/** A reading, with the figures of its batch, and when its worker began. */
export interface Reading extends ShardReading, Pick<Shard, "records" | "processingMs"> {
  readerStartedAt?: number;
}

/** A large worker's shards are up to a minute old, and any age may be an outlier. Its minutes have none. */
function workerReadings(worker: ObservedWorker, { kinesis, policy }: Observation): Reading[] {
  const { name, minutes, releases = [] } = worker;
  // Room in a batch is no sign of a stuck shard if shards are capped, or if the worker does not go by its limits.
  const canRoomShowStuck = policy.mode === "enforce" && policy.maxRatePerShard === undefined;
  const believed = worker.stragglers?.filter(({ uncountedLag }) => canRoomShowStuck || uncountedLag === undefined);
  const stragglers = new Map(believed?.map((straggler) => [straggler.id, straggler]));
  const finishedAt = new Map(releases.flatMap(({ id, at, finished }) => (finished ? [[id, at]] : [])));
  const readerStartedAt = minutes[0] && firstReportTime(minutes[0], worker.intervalMs);
  const oldestMs = minutes.findLast(({ lagMs }) => lagMs !== undefined)?.lagMs ?? 0;
  const reportedAt = lastReportTime(worker);
  const named = ({ id, state, failing, records, processingMs, lagRecords, lagMs }: Shard): Reading => ({
    id,
    at: (state === "finished" ? finishedAt.get(id) : undefined) ?? reportedAt,
    worker: name,
    readerStartedAt,
    state: worker.isDone ? "finished" : state,
    failing,
    records,
    processingMs,
    lagRecords,
    lagMs: lagMs && Math.min(lagMs, oldestMs),
    straggler: stragglers.get(id),
  });
  // While Kinesis does not answer, a dropped shard may just be a parent that was read to its end. Ignore it.
  const released = releases.filter(({ finished }) => finished || !kinesis || kinesis.shards);
  return [
    ...released.map(({ finished, at, ...release }): Reading => {
      const state = finished && "finished";
      return { ...release, at: Math.min(at, worker.seenAt) - 1, worker: name, state, isReleased: true };
    }),
    ...worker.detail.shards.map(named),
  ];
}

/** The newer reading, with what only the older one knows: the shard's lag, and how long it has been straggling. */
function continueReading(older: Reading, newer: Reading): Reading {
  if (newer.state || older.state) return newer;
  const handedOverAt = Math.max(older.at, newer.readerStartedAt ?? 0);
  const saysNothing = (newer.lagRecords ?? newer.lagMs ?? newer.failing) === undefined && !newer.records;
  if (saysNothing && newer.at - handedOverAt <= HANDOVER_MS) {
    const { lagRecords, lagMs, failing, straggler } = older;
    return { ...newer, lagRecords, lagMs, failing, straggler };
  }
  const [was, is] = [older.straggler, newer.straggler];
  if (!was || !is || was.since >= is.since || is.since - handedOverAt > HANDOVER_MS) return newer;
  const movedAt = is.movedAt > is.since ? is.movedAt : was.movedAt;
  return { ...newer, straggler: { ...is, since: was.since, records: was.records + is.records, movedAt } };
}

/** Each shard's readings, oldest first. `workers` are in order of their last report, which settles ties. */
export function readingsByShard(observation: Observation, workers: readonly ObservedWorker[]): Map<string, Reading[]> {
  const remembered: Reading[] = observation.memory?.shards ?? [];
  const all = remembered.concat(workers.flatMap((worker) => workerReadings(worker, observation)));
  const byShard = groupBy(all, ({ id }) => id);
  for (const readings of byShard.values()) if (readings.length > 1) readings.sort((a, b) => a.at - b.at);
  return byShard;
}

/** None may be left out between the first and the last, since any may show that the shard had stopped straggling. */
export const joinReadings = (readings: readonly Reading[]): Reading => readings.reduce(continueReading);

export function newestReadings(observation: Observation, workers: readonly ObservedWorker[]): Map<string, Reading> {
  const newest = new Map<string, Reading>();
  for (const [id, readings] of readingsByShard(observation, workers)) newest.set(id, joinReadings(readings));
  return newest;
}

/** Forgets the shards that need no reader any more, and adds the open ones that have never had one. */
export function reconcileWithKinesis(readings: Map<string, Reading>, { kinesis }: Observation, startedAt: number) {
  const listed = kinesis?.shards;
  if (!listed) return;
  // A child need not be read while its parents are. Kinesis lists parents first.
  const dueAt = new Map<string, number>();
  for (const { id, parents, isOpen } of listed.values()) {
    const reading = readings.get(id);
    const at = reading?.at ?? Math.max(startedAt, ...parents.map((parent) => dueAt.get(parent) ?? 0));
    dueAt.set(id, at);
    if (!reading && isOpen) readings.set(id, { id, at, state: at > startedAt ? "waiting" : undefined });
    if (!reading || reading.state === "waiting") continue;
    for (const parent of parents) if ((readings.get(parent)?.at ?? Infinity) < at) readings.delete(parent);
  }
  const latestAt = maxBy([...readings.values()], ({ at }) => at);
  // A shard that is not listed has expired, unless it is newer than the list.
  for (const [id, { at }] of readings) if (!listed.has(id) && at < latestAt) readings.delete(id);
}
