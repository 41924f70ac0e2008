// An observation, with what several rules need worked out once.
import type { WorkerStatus } from "../contract/status.ts";
import { maxBy, minBy } from "../numbers.ts";
import { SECOND_MS } from "../time.ts";
import type { Minute } from "./minutes.ts";
import { lastReportOf, type Observation, type ObservedWorker, patienceMs } from "./observation.ts";
import { type Reader, readersOf } from "./readers.ts";
import { combine, type Point, pointsOf, RECENT_MS, stretch } from "./timeline.ts";
import { pointsWith } from "./trends.ts";

/** What a rule over time looks at: one worker, or the group as a whole. */
export interface Subject {
  name?: string;
  intervalMs: number;
  points: Point[];
}

export interface WorkerView extends ObservedWorker, Subject {
  name: string;
  state: WorkerStatus["state"];
  /** Active or paused. */
  isPresent: boolean;
  lastReportAt: number;
  /** Its last few minutes as one. */
  recent: Minute;
  /** Its last known lag. */
  lagMs?: number;
  lagRecords?: number;
}

export interface View extends Observation {
  workers: WorkerView[];
  /** Furthest behind first. */
  present: WorkerView[];
  readers: Reader[];
  group: Subject;
  /** The group, whose history outlasts its workers, and then each of them, whose trouble a total would hide. */
  subjects: Subject[];
  lastReportAt?: number;
  /** Whether the workers are bound by their limits, as opposed to advised. */
  isEnforced: boolean;
}

/** Two workers may name the same shard. One has replaced the other only once it has reported this much later. */
const takeoverMs = (intervalMs: number) => Math.max(30 * SECOND_MS, 3 * intervalMs);

function stateOf(worker: ObservedWorker, { now, policy }: Observation, isNeeded: boolean, latestAt: number) {
  const { leftAt, intervalMs, granted, detail } = worker;
  const lastReportAt = lastReportOf(worker);
  const isOverdue = now - lastReportAt > patienceMs(policy, intervalMs);
  const isOutlived = latestAt - lastReportAt > (leftAt ? 0 : takeoverMs(intervalMs));
  if (!isNeeded && isOutlived && (leftAt || isOverdue || detail.shards.length > 0)) return "replaced";
  if (leftAt) return "left";
  if (isOverdue) return "silent";
  return granted?.rate === 0 && policy.mode === "enforce" ? "paused" : "active";
}

export function viewOf(observation: Observation): View {
  const { now, policy, firstReportAt = now, lastSeen } = observation;
  const firstKeptAt = minBy(observation.workers, ({ minutes: [first] }) => (first ? first.at - first.spanMs : now));
  const startedAt = Math.min(firstReportAt, firstKeptAt);
  const readers = readersOf(observation, startedAt);
  const needed = new Set(readers.map(({ worker, isReleased }) => (isReleased ? undefined : worker)));
  const latestAt = maxBy(observation.workers, lastReportOf);

  const workers = observation.workers.flatMap((worker): WorkerView | [] => {
    const recent = stretch(worker.minutes, RECENT_MS);
    if (!recent) return [];
    const state = stateOf(worker, observation, needed.has(worker), latestAt);
    const points = pointsOf(worker, startedAt);
    const { lagMs, lagRecords } = pointsWith(points, "lagMs").at(-1) ?? {};
    const isPresent = state === "active" || state === "paused";
    return { ...worker, state, isPresent, lastReportAt: lastReportOf(worker), points, recent, lagMs, lagRecords };
  });
  const present = workers.filter(({ isPresent }) => isPresent).sort((a, b) => (b.lagMs ?? 0) - (a.lagMs ?? 0));
  const only = workers.length === 1 ? workers[0] : undefined;
  const group = {
    intervalMs: maxBy(present, ({ intervalMs }) => intervalMs),
    points: only?.points ?? combine(workers),
  };
  return {
    ...observation,
    workers,
    present,
    readers,
    group,
    subjects: present.length === 0 ? [] : [group, ...(only ? [] : present)],
    lastReportAt: workers.length > 0 ? latestAt : lastSeen?.at,
    isEnforced: policy.mode === "enforce",
  };
}
