// A group's timeline: its recorder, and the chunks, incidents and policy changes that the recorder has handed on.
//
// Those are written first, and then the recorder, on condition that it is still as it was read. Each is keyed by its
// own time and never changed, so a write that is late or repeated can only store a second copy.
import type { PolicyChange } from "../contract/timeline.ts";
import type { GroupRef } from "../contract/values.ts";
import { digest } from "../digest.ts";
import { HOUR_MS } from "../time.ts";
import type { RecordedIncident } from "../timeline/incidents.ts";
import type { Period } from "../timeline/points.ts";
import { type Additions, COARSE, FINE, type Recorder } from "../timeline/recorder.ts";
import type { StoredType } from "./formats/format.ts";
import { storedChanges, storedIncident, storedPeriods, storedRecorder } from "./formats/timeline.ts";
import type { GroupState } from "./group-state.ts";
import { decodeItem, type Item, itemKey, newItem } from "./item.ts";
import { policyChangesPartition, recorderKey, timelinePartition } from "./layout.ts";
import { partitionQuery, type Table } from "./table.ts";

/** One life of a group. Its first report's time is in every key, so a deleted group's timeline cannot come back. */
export type TimelineRef = GroupRef & { firstReportAt: number };

export interface StoredRecorder {
  /** Missing until the watcher has seen the group. */
  recorder?: Recorder;
  /** When the run that stored it judged the group. */
  judgedAt: number;
  /** For the condition of the next write. */
  tag?: string;
}

/** The recorder is in the group's partition, so it comes with the group's state at no further call. */
export function findRecorder(ref: TimelineRef, { items }: Pick<GroupState, "items">): StoredRecorder {
  const { sk } = recorderKey(ref);
  const item = items.find((each) => itemKey(each).sk === sk);
  const stored = decodeItem(storedRecorder, item, 0);
  const tag = item?.tag?.S;
  if (stored?.firstReportAt !== ref.firstReportAt) return { judgedAt: 0, tag };
  const { firstReportAt: _firstReportAt, judgedAt, ...recorder } = stored;
  return { recorder, judgedAt, tag };
}

export const timeKey = (at: number): string => String(Math.max(0, Math.floor(at))).padStart(15, "0");

/**
 * An item outlives its level of detail by this much, so that no gap opens where one level takes over from the other.
 */
const OVERLAP_MS = HOUR_MS;

/** A chunk is keyed by its last period. */
function chunkItems(pk: string, periods: Period[], keptMs: number): Item[] {
  const toItem = ({ at }: Period) =>
    newItem({ pk, sk: timeKey(at) }, storedPeriods.encode(periods), at + keptMs + OVERLAP_MS);
  return periods.slice(-1).map(toItem);
}

function incidentItems(ref: TimelineRef, incident: RecordedIncident | undefined): Item[] {
  if (!incident) return [];
  const { start, end = start } = incident;
  const key = { pk: timelinePartition(ref, "incidents"), sk: timeKey(start) };
  return [newItem(key, storedIncident.encode(incident), end + COARSE.keptMs)];
}

/** The changes must all be of one time. */
function changeItems(table: Table, pk: string, changes: PolicyChange[]): Item[] {
  return changes.slice(-1).map(({ at }) => {
    const key = { pk, sk: `${timeKey(at)}#${table.newId()}` };
    return newItem(key, storedChanges.encode(changes), at + COARSE.keptMs + OVERLAP_MS);
  });
}

/** If another run has stored the recorder since `previous` was read, that run's recorder stands. */
export async function writeRecording(
  table: Table,
  ref: TimelineRef,
  previous: StoredRecorder,
  { next, added, judgedAt }: { next: Recorder; added: Additions; judgedAt: number },
): Promise<void> {
  await table.putAll([
    ...chunkItems(timelinePartition(ref, "fine"), added.fine, FINE.keptMs),
    ...chunkItems(timelinePartition(ref, "coarse"), added.coarse, COARSE.keptMs),
    ...incidentItems(ref, added.incident),
    ...changeItems(table, policyChangesPartition(ref), added.changes),
  ]);
  const data = storedRecorder.encode({ ...next, firstReportAt: ref.firstReportAt, judgedAt });
  await table.replace(newItem(recorderKey(ref), data), digest(data), previous.tag);
}

/** `pk` is the partition of a group's changes, or of a budget's. */
export const writeChanges = (table: Table, pk: string, changes: PolicyChange[]): Promise<void> =>
  table.putAll(changeItems(table, pk, changes));

/** A policy can be set before any report, so its changes have no first report in their key, and must be deleted. */
export async function deletePolicyChanges(table: Table, ref: GroupRef): Promise<void> {
  const query = { ...partitionQuery(policyChangesPartition(ref)), ProjectionExpression: "pk, sk" };
  await table.deleteAll(await table.queryAll(query));
}

export interface TimeRange {
  from: number;
  to: number;
}

/** The periods of every chunk that overlaps the range. They may repeat, and may reach beyond it. */
export async function readPeriods(
  table: Table,
  ref: TimelineRef,
  level: "fine" | "coarse",
  range: TimeRange,
  now: number,
) {
  const periods: Period[] = [];
  if (range.from > range.to) return periods;
  const query = partitionQuery(timelinePartition(ref, level), { where: "sk >= :sk", sk: timeKey(range.from) });
  for await (const item of table.query(query)) {
    const chunk = decodeItem(storedPeriods, item, now) ?? [];
    periods.push(...chunk);
    if (chunk.some(({ at }) => at > range.to)) break;
  }
  return periods;
}

const PAGE_ITEMS = 250;

/** The values whose key is no later than `to`, newest first. */
async function* readBackwards<Value>(table: Table, pk: string, type: StoredType<Value>, to: number, now: number) {
  const query = partitionQuery(pk, { where: "sk < :sk", sk: timeKey(to + 1) });
  for await (const item of table.query({ ...query, ScanIndexForward: false, Limit: PAGE_ITEMS })) {
    const value = decodeItem(type, item, now);
    if (value) yield value;
  }
}

/** The latest `limit` incidents that overlap the range, oldest first. */
export async function readIncidents(table: Table, ref: TimelineRef, range: TimeRange & { limit: number }, now: number) {
  const incidents: RecordedIncident[] = [];
  for await (const incident of readBackwards(
    table,
    timelinePartition(ref, "incidents"),
    storedIncident,
    range.to,
    now,
  )) {
    if ((incident.end ?? now) < range.from || incidents.push(incident) === range.limit) break;
  }
  return incidents.reverse();
}

/** This keeps an answer far within the 6 MB that Lambda allows. */
export const MAX_CHANGES = 1000;

/** The latest changes within the range, oldest first. It stops reading once it has `limit`. */
export async function readChanges(table: Table, pk: string, range: TimeRange & { limit: number }, now: number) {
  const changes: PolicyChange[] = [];
  for await (const some of readBackwards(table, pk, storedChanges, range.to, now)) {
    if (some.some(({ at }) => at < range.from) || changes.unshift(...some) >= range.limit) break;
  }
  return changes;
}
