// All that a group is judged from. The store, a replayed log and the simulator each supply one.
import type { Lag } from "../contract/lag.ts";
import type { Policy } from "../contract/policy.ts";
import type { Shard } from "../contract/report.ts";
import type { Stage } from "../contract/stages.ts";
import type { Control } from "../control/control.ts";
import type { Grant } from "../control/estimator.ts";
import type { Guard } from "../guard/guard.ts";
import type { KinesisShard } from "../kinesis/shards.ts";
import { maxBy } from "../numbers.ts";
import type { Lease } from "../sharing/lease.ts";
import type { Member } from "../sink/member.ts";
import type { Activity } from "../worker/activity.ts";
import type { ShardSet } from "../worker/name-clash.ts";
import type { Release } from "./releases.ts";
import type { GroupSpeed } from "./speed.ts";
import type { Straggler } from "./stragglers.ts";

/** What a group keeps of a worker that has departed. Its minutes include those of the workers that it replaced. */
export interface CompactedWorker
  extends Pick<
    Activity,
    "seenAt" | "reportedAt" | "batchAt" | "assignedAt" | "leftAt" | "isDone" | "intervalMs" | "minutes"
  > {
  name: string;
  eventDriven?: true;
}

export interface ObservedWorker extends Activity, CompactedWorker {
  control?: Control;
  granted?: Grant;
  sink?: Member;
  leases?: Lease[];
  detail: { shards: Shard[]; stages?: Stage[] };
  releases?: readonly Release[];
  continuous?: true;
  sourceFault?: { reason: string; since: number };
  clock?: { offsetMs: number };
  shardSets?: ShardSet[];
  /** It comes from the group's memory. */
  isCompacted?: true;
}

/** What one worker last said of a shard. */
export interface ShardReading extends Lag, Pick<Shard, "id" | "state" | "failing"> {
  at: number;
  /** Missing for an open Kinesis shard that no worker has ever named. `at` is then when it first needed a reader. */
  worker?: string;
  /** The worker has stopped naming it. */
  isReleased?: true;
  straggler?: Straggler;
}

/** What a group keeps of its departed workers, once the watcher has compacted them. */
export interface Memory {
  workers: CompactedWorker[];
  /** Their readings that still matter. */
  shards: ShardReading[];
  /** Workers whose own items may not have been deleted yet. Their reports up to `until` are already in this memory. */
  compacted: { name: string; until: number }[];
  speed?: GroupSpeed;
}

export const NO_MEMORY: Memory = { workers: [], shards: [], compacted: [] };

/** When a group last reported, and when its oldest unread record was written. */
export interface LastSeen {
  at: number;
  unreadSince: number;
}

export interface Observation {
  now: number;
  /** The policy at `now`, with any active windows applied. */
  policy: Policy;
  /** Missing for a group that has never reported. */
  firstReportAt?: number;
  workers: readonly ObservedWorker[];
  memory?: Memory;
  /** All that format 1 kept of a group whose workers' items had expired. */
  lastSeen?: LastSeen;
  /** Those of its budget. */
  guards?: Guard[];
  /** The other groups on its budget, busiest first. They are looked up only while the budget holds it back. */
  neighbours?: { name: string; priority: number; readRate: number }[];
  /** For a Kinesis stream. Each field is missing while Kinesis does not answer. */
  kinesis?: { shards?: ReadonlyMap<string, KinesisShard>; retentionMs?: number };
}

const SILENT_INTERVALS = 3;
const SILENT_BATCHES = 2;

/** How long a worker may go without reporting, if its batches keep to their interval. */
export const scheduledSilenceMs = ({ alarms }: Policy, intervalMs: number): number =>
  Math.max(alarms.silentMs, SILENT_INTERVALS * intervalMs);

/** How long its batches have lately taken, with their fetch. */
export const latestBatchMs = ({ minutes }: Pick<Activity, "minutes">): number =>
  Math.max(
    0,
    maxBy(minutes.slice(-3), ({ batches, processingMs, fetchMs = 0 }) => (processingMs + fetchMs) / (batches || 1)),
  );

/** How long a worker may go without reporting, or its shards without a reader. It reports only when a batch ends. */
export const silenceThresholdMs = (policy: Policy, worker: Pick<Activity, "minutes" | "intervalMs">): number =>
  Math.max(scheduledSilenceMs(policy, worker.intervalMs), SILENT_BATCHES * latestBatchMs(worker));

/** The last report's own date, or its arrival if the worker's clock is ahead. */
export const lastReportTime = ({ reportedAt, seenAt }: CompactedWorker): number => Math.min(reportedAt, seenAt);

/**
 * The workers with items of their own and those in the memory, with no report in both. In order of their last report.
 */
export function allWorkers({ workers, memory = NO_MEMORY }: Observation): ObservedWorker[] {
  const compactedUntil = new Map(memory.compacted.map(({ name, until }) => [name, until]));
  const uncompacted = workers.map((worker) => {
    const until = compactedUntil.get(worker.name);
    return until ? { ...worker, minutes: worker.minutes.filter(({ at }) => at > until) } : worker;
  });
  const compacted = memory.workers.map((worker) => ({ ...worker, detail: { shards: [] }, isCompacted: true as const }));
  return [...compacted, ...uncompacted]
    .filter(({ minutes }) => minutes.length > 0)
    .sort((a, b) => lastReportTime(a) - lastReportTime(b));
}
