// A group's whole status: the verdict, and the detail to look into it with.
import {
  MAX_LISTED_SHARDS,
  type SeriesPoint,
  type ShardStatus,
  type StageStatus,
  type Status,
  type WorkerStatus,
} from "../contract/status.ts";
import { bottleneckIn, sharesOf } from "./causes/pipeline.ts";
import { hotShards } from "./causes/uneven.ts";
import { figuresOf, orNull, showsBackpressure } from "./figures.ts";
import { judge } from "./judge.ts";
import type { Observation } from "./observation.ts";
import { shareOf, totalOf } from "./timeline.ts";
import { type View, viewOf, type WorkerView } from "./view.ts";
import { rounded } from "./words.ts";

/** A fleet of containers leaves many behind. */
const MAX_LISTED_REPLACED = 20;

export function verdictOf(view: View) {
  const { now, policy, lastReportAt = null } = view;
  const { mutedUntil = 0 } = policy.alarms;
  return {
    judgedAt: now,
    ...judge(view),
    mutedUntil: mutedUntil > now ? mutedUntil : null,
    lastReportAt,
    figures: figuresOf(view),
  };
}
export type Verdict = ReturnType<typeof verdictOf>;

const seriesOf = (view: View): SeriesPoint[] =>
  view.group.points.map((point) => ({
    at: point.at,
    lagRecords: orNull(point.lagRecords),
    lagMs: orNull(point.lagMs),
    readRate: rounded(point.readRate),
    rate: rounded(point.allowedRate),
    batchMs: orNull(point.batchMs),
    schedulingDelayMs: orNull(point.lowDelayMs),
    backpressure: showsBackpressure(view) ? rounded(point.heldShare) : 0,
  }));

function workerStatusOf(worker: WorkerView): WorkerStatus {
  // What an absent worker last said would pass for current.
  const current = worker.isPresent ? worker : undefined;
  const point = current?.points.at(-1);
  return {
    worker: worker.name,
    state: worker.state,
    lastReportAt: worker.lastReportAt,
    batchIntervalMs: worker.intervalMs,
    shardCount: worker.detail.shards.length,
    rate: orNull(current?.granted?.rate),
    limitedBy: current?.granted?.limitedBy ?? null,
    readRate: orNull(point?.readRate),
    utilization: orNull(current && shareOf(current.recent.processingMs, current.recent)),
    schedulingDelayMs: orNull(point?.lowDelayMs),
    lagRecords: orNull(current?.lagRecords),
    lagMs: orNull(current?.lagMs),
  };
}

function workersOf({ workers }: View): WorkerStatus[] {
  const replaced = workers.filter(({ state }) => state === "replaced").sort((a, b) => b.lastReportAt - a.lastReportAt);
  return [...workers.filter(({ state }) => state !== "replaced"), ...replaced.slice(0, MAX_LISTED_REPLACED)].map(
    workerStatusOf,
  );
}

function shardsOf(view: View): ShardStatus[] {
  const hot = new Set(hotShards(view).map(({ item }) => item.shard.id));
  const present = new Set(view.present.map(({ name }) => name));
  const shards = view.readers
    .filter(({ shard, isReleased }) => !(isReleased && shard.state === "finished"))
    .map(({ shard, worker, isUnread }): ShardStatus => {
      const { records = null, lagRecords = null, lagMs = null } = worker && present.has(worker.name) ? shard : {};
      const state = isUnread ? "unread" : (shard.state ?? "reading");
      return {
        shard: shard.id,
        worker: worker?.name ?? null,
        state,
        records,
        lagRecords,
        lagMs,
        hot: hot.has(shard.id),
      };
    });
  const urgency = ({ state, hot }: ShardStatus) => (state === "unread" ? 2 : Number(hot));
  const lag = ({ lagMs, lagRecords }: ShardStatus) => lagMs ?? lagRecords ?? 0;
  return shards.sort((a, b) => urgency(b) - urgency(a) || lag(b) - lag(a));
}

const stagesOf = ({ name, detail: { stages = [] } }: WorkerView): StageStatus[] => {
  const bottleneck = bottleneckIn(stages);
  return stages.map((stage, index) => {
    const { busy, held } = sharesOf(stage);
    const inRate = stage.numRecordsInPerSecond ?? totalOf(stage.subtasks ?? [], (task) => task.numRecordsInPerSecond);
    return {
      worker: name,
      stage: stage.name,
      busy: orNull(busy),
      backpressure: orNull(held),
      recordsInRate: orNull(inRate),
      bottleneck: index === bottleneck,
    };
  });
};

export function statusOf(observation: Observation, exists = true): Status {
  const view = viewOf(observation);
  const shards = shardsOf(view);
  return {
    exists,
    ...verdictOf(view),
    series: seriesOf(view),
    workers: workersOf(view),
    shardCount: shards.length,
    shards: shards.slice(0, MAX_LISTED_SHARDS),
    stages: view.workers.filter(({ isPresent }) => isPresent).flatMap(stagesOf),
  };
}
