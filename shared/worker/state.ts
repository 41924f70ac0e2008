// What the service knows of one worker between two of its reports.
import type { HistoryEntry } from "../contract/history.ts";
import type { Policy, Settings } from "../contract/policy.ts";
import type { Shard } from "../contract/report.ts";
import type { Stage } from "../contract/stages.ts";
import { type Control, NEW_CONTROL } from "../control/control.ts";
import type { Grant } from "../control/estimator.ts";
import { digest } from "../digest.ts";
import { sumBy } from "../numbers.ts";
import type { Lease } from "../sharing/lease.ts";
import type { Member } from "../sink/member.ts";
import { type Activity, NO_ACTIVITY } from "./activity.ts";
import { NEW_CLOCK, type WorkerClock } from "./clock.ts";
import type { ShardSet } from "./name-clash.ts";

/** A report's figures by shard and by stage. */
export interface Detail {
  shards: Shard[];
  stages?: Stage[];
}

/** Points to a detail that is too large for the worker's own item, and is stored apart once a minute. */
export interface Snapshot {
  /** The `completedAt` of the report that it was taken from. */
  at: number;
  parts: number;
  /** By this a report can tell that the worker's shards are unchanged, without reading the snapshot. */
  shardsDigest: string;
}

export interface Worker extends Activity {
  /** Random, and part of the key of the worker's history, so that a deleted group's history never comes back. */
  historyId: string;
  /** Random. It tells a repeat of one write from an identical write by another request. */
  writeId: string;
  /** Whether a report gave `intervalMs`, as opposed to the policy. */
  ownInterval?: true;
  /** Its last report said that it cannot obey limits. */
  observes?: true;
  /** Its last report said that it runs only when records arrive. */
  eventDriven?: true;
  /** For such a worker, or one that has read beyond its limit: when its rate will have covered the batches that it has reported. */
  paidUntil?: number;
  /** Its last report was of a job that has no batches. */
  continuous?: true;
  /** What its last report said was wrong with its source, and since when something has been. */
  sourceFault?: { reason: string; since: number };
  clock: WorkerClock;
  /** Read it through `countProcesses`. */
  shardSets?: ShardSet[];
  control: Control;
  granted?: Grant;
  /** Records a second that it has lately been reading. */
  usage?: number;
  /** The mean size of its records, if it reports bytes. */
  recordBytes?: number;
  /** A copy of what was set through the API, and when it must be taken again. */
  settings: Settings;
  settingsUntil: number;
  leases: Lease[];
  /** Its part in learning what its sink can take. */
  sink?: Member;
  /** From its last report, if that was small enough. Otherwise there is a snapshot. */
  detail?: Detail;
  snapshot?: Snapshot;
  /** Its latest batches, oldest first, and how many earlier ones have moved to history. */
  batches: HistoryEntry[];
  archived: number;
}

/** A worker before its first report. */
export const newWorker = (historyId: string): Worker => ({
  ...NO_ACTIVITY,
  historyId,
  writeId: "",
  clock: NEW_CLOCK,
  control: NEW_CONTROL,
  settings: {},
  settingsUntil: 0,
  leases: [],
  batches: [],
  archived: 0,
});

/** Of the alarms, a worker's copy of the settings keeps only the one that bounds how long it may hold its reports. */
export const settingsForWorker = ({ alarms, ...settings }: Settings): Settings =>
  alarms?.silentMs === undefined ? settings : { ...settings, alarms: { silentMs: alarms.silentMs } };

/** Limits are only advice to workers that cannot obey them, whatever mode the policy sets. */
export const policyForWorkers = (policy: Policy, workers: readonly Pick<Worker, "observes">[]): Policy =>
  workers.length > 0 && workers.every(({ observes }) => observes) ? { ...policy, mode: "observe" } : policy;

const MAX_INLINE_ROWS = 24;

export const fitsInWorkerItem = ({ shards, stages = [] }: Detail): boolean =>
  shards.length + sumBy(stages, (stage) => 1 + (stage.subtasks?.length ?? 0)) <= MAX_INLINE_ROWS;

/** Of the shards' ids and states, in any order. */
export const shardsDigest = (shards: readonly Shard[]): string =>
  digest(
    shards
      .map(({ id, state = "" }) => `${id}\n${state}`)
      .sort()
      .join("\n"),
  );
