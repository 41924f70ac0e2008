// Compacts departed workers into their group's memory. The status is the same afterwards, and costs less to work out.
import { HOUR_MS, MINUTE_MS } from "../time.ts";
import { joinLineage } from "./lineages.ts";
import {
  allWorkers,
  type CompactedWorker,
  type Memory,
  NO_MEMORY,
  type Observation,
  type ObservedWorker,
} from "./observation.ts";
import { downsampleMinutes, KEPT_MINUTES, REMEMBERED_MS } from "./past.ts";
import { joinReadings, type Reading, readingsByShard } from "./readings.ts";
import { groupSpeed } from "./speed.ts";
import type { View, WorkerView } from "./view.ts";

/** By the service's clock, so that a worker which is sending backdated reports is left alone. */
const REPLACED_FOR_MS = MINUTE_MS / 2;
/** A worker that nobody has replaced keeps its own item for longer, since it may well come back. */
const ABSENT_FOR_MS = HOUR_MS;
/** What is left waits for the next run. */
const MAX_COMPACTED_AT_ONCE = 1000;

export interface Compaction {
  memory: Memory;
  /** The workers whose own items can go, once the memory is stored. */
  departed: string[];
}

/** The first members of the lineage, up to the first that has not departed. */
function departedMembers({ now }: View, { members, state, silenceMs }: WorkerView): ObservedWorker[] {
  const staying = members.findIndex(({ isCompacted, seenAt }, index) => {
    const isReplaced = index < members.length - 1 || state === "replaced";
    return !isCompacted && now - seenAt <= (isReplaced ? REPLACED_FOR_MS : ABSENT_FOR_MS + silenceMs);
  });
  return staying < 0 ? members : members.slice(0, staying);
}

function compactMembers(view: View, lineage: WorkerView, members: ObservedWorker[]): CompactedWorker | [] {
  const last = members.at(-1);
  if (!last) return [];
  // A lineage that nobody continued matters only for the status's series.
  const matterMs = lineage.state === "replaced" ? KEPT_MINUTES * MINUTE_MS : REMEMBERED_MS;
  const isAwaited = lineage.state !== "replaced" && members.length === lineage.members.length;
  if (!isAwaited && (view.lastReportAt ?? 0) - last.reportedAt > matterMs) return [];
  const { name, seenAt, reportedAt, assignedAt, leftAt, isDone, intervalMs, eventDriven } = last;
  const batchAt = Math.max(...members.map((member) => member.batchAt));
  const minutes = downsampleMinutes(joinLineage(members));
  return { name, seenAt, reportedAt, batchAt, assignedAt, leftAt, isDone, intervalMs, eventDriven, minutes };
}

/** The departed workers' readings that the status would miss. */
function compactReadings(observation: Observation, view: View, departed: Set<string>): Memory["shards"] {
  if (departed.size === 0 && !observation.memory?.shards.length) return [];
  const byShard = readingsByShard(observation, allWorkers(observation));
  const remembered = new Set(observation.memory?.shards);
  const isDeparted = (reading: Reading) => remembered.has(reading) || departed.has(reading.worker ?? "");
  return view.shards.flatMap((shard) => {
    const readings = byShard.get(shard.id) ?? [];
    const past = readings.slice(0, readings.findLastIndex(isDeparted) + 1);
    if (past.length === 0) return [];
    const { id, at, worker, state, failing, isReleased, lagRecords, lagMs, straggler } = joinReadings(past);
    // Without it, an older reading that a worker still holds would count again.
    const hidesOlder = !past.every(isDeparted);
    const isInUse = state !== "finished" && (past.length === readings.length || shard.straggler);
    return hidesOlder || isInUse ? { id, at, worker, state, failing, isReleased, lagRecords, lagMs, straggler } : [];
  });
}

/** Undefined if there is nothing to compact or to forget. `view` must be that of `observation`. */
export function compactDeparted(observation: Observation, view: View): Compaction | undefined {
  const { memory: last = NO_MEMORY, workers: stored, kinesis } = observation;
  // Without the list of shards, it is not known which readings matter.
  if (kinesis && !kinesis.shards) return undefined;
  let room = MAX_COMPACTED_AT_ONCE;
  const lineages = view.workers.map((lineage) => {
    const members = departedMembers(view, lineage).filter(({ isCompacted }) => isCompacted || room-- > 0);
    return { lineage, members };
  });
  const names = (workers: ObservedWorker[]) => workers.flatMap(({ name, isCompacted }) => (isCompacted ? [] : name));
  const inView = new Set(names(view.workers.flatMap(({ members }) => members)));
  const departing = new Set(names(lineages.flatMap(({ members }) => members)));
  // A worker that is not in the view was compacted by an earlier run, which then failed to delete it.
  const departed = stored.filter(({ name }) => departing.has(name) || !inView.has(name));
  if (departed.length === 0 && last.workers.length + last.shards.length === 0) return undefined;

  const stillStored = last.compacted.filter(({ name }) => inView.has(name) && !departing.has(name));
  const memory = {
    workers: lineages.flatMap(({ lineage, members }) => compactMembers(view, lineage, members)),
    shards: compactReadings(observation, view, departing),
    compacted: [...stillStored, ...departed.map(({ name, reportedAt }) => ({ name, until: reportedAt }))],
    speed: groupSpeed(departed, last.speed),
  };
  const hasShrunk = memory.workers.length < last.workers.length || memory.shards.length < last.shards.length;
  return departed.length > 0 || hasShrunk ? { memory, departed: departed.map(({ name }) => name) } : undefined;
}
