// The lists of a status: its workers, shards and stages. Each is cut to a size, worst first, so that the answer fits.
import {
  MAX_LISTED_SHARDS,
  MAX_LISTED_STAGES,
  MAX_LISTED_WORKERS,
  type ShardStatus,
  type StageStatus,
  type Status,
  type WorkerStatus,
} from "../contract/status.ts";
import { roundOrNull } from "../format.ts";
import { MAX_LIST_BYTES, takeWithin } from "../size.ts";
import { hotShards } from "./causes/uneven.ts";
import { limiterText } from "./figures.ts";
import { utilization } from "./flow.ts";
import { lastReportTime, type ObservedWorker } from "./observation.ts";
import { stageStatuses } from "./stages/status.ts";
import { isStuck } from "./symptoms/stalls.ts";
import { hiddenUnreadSince, type ShardView, type View, type WorkerView } from "./view.ts";

/** Containers come and go under new names, so only the latest of the replaced workers are listed. */
const MAX_LISTED_REPLACED = 20;
/** The three lists share one answer. */
const MAX_BYTES = MAX_LIST_BYTES / 3;

/** An absent worker has no `current` figures, since its last ones would be mistaken for them. */
function workerRow(worker: ObservedWorker, state: WorkerStatus["state"], current?: WorkerView): WorkerStatus {
  const point = current?.points.at(-1);
  return {
    worker: worker.name,
    state,
    lastReportAt: lastReportTime(worker),
    lastBatchAt: worker.batchAt || null,
    continuous: worker.continuous,
    clockOffsetMs: worker.clock?.offsetMs ?? 0,
    batchIntervalMs: worker.intervalMs,
    shardCount: worker.isCompacted ? (worker.minutes.at(-1)?.shardCount ?? 0) : worker.detail.shards.length,
    rate: roundOrNull(current?.granted?.rate),
    limitedBy: limiterText(current),
    readRate: roundOrNull(point?.readRate),
    utilization: roundOrNull(current && !current.continuous ? utilization(current) : undefined),
    schedulingDelayMs: roundOrNull(point?.schedulingDelayMs),
    lagRecords: roundOrNull(current?.lagRecords),
    lagMs: roundOrNull(current?.lagMs),
  };
}

export function listWorkers({ workers, present }: View): Pick<Status, "workerCount" | "workers"> {
  const absent = workers.filter(({ state, isPresent }) => !isPresent && state !== "replaced");
  const rows = [...absent, ...present].map((worker) =>
    workerRow(worker, worker.state, worker.isPresent ? worker : undefined),
  );
  const names = new Set(rows.map(({ worker }) => worker));
  const replaced = workers
    .flatMap(({ members }) => members.filter(({ name }) => !names.has(name)))
    .sort((a, b) => lastReportTime(b) - lastReportTime(a))
    .slice(0, MAX_LISTED_REPLACED);
  const listed = takeWithin(rows.slice(0, MAX_LISTED_WORKERS), MAX_BYTES).sort((a, b) =>
    a.worker < b.worker ? -1 : 1,
  );
  return { workerCount: rows.length, workers: [...listed, ...replaced.map((worker) => workerRow(worker, "replaced"))] };
}

export function listShards(view: View): Pick<Status, "shardCount" | "shards"> {
  const hot = new Set(hotShards(view).map(({ item }) => item.shard.id));

  function shardRow(shard: ShardView): ShardStatus {
    const { id, at, worker = null, reader, isUnread, state = "reading" } = shard;
    // While others are read, an unread shard shows its last known lag. A silent group shows none.
    const { lagRecords = null, lagMs, failing } = view.present.length > 0 ? shard : {};
    return {
      shard: id,
      worker,
      state: isUnread ? "unread" : isStuck(view, shard) ? "stuck" : state,
      failing,
      records: (reader?.isPresent ? shard.records : undefined) ?? null,
      lagRecords,
      lagMs: lagMs ?? (reader?.isPresent ? roundOrNull(at - hiddenUnreadSince(shard) || undefined) : null),
      hot: hot.has(id),
    };
  }

  const rows = view.shards.filter(({ state, isReleased }) => !(isReleased && state === "finished")).map(shardRow);
  const urgency = ({ state, failing, hot }: ShardStatus) =>
    state === "unread" || state === "stuck" || failing ? 2 : Number(hot);
  rows.sort(
    (a, b) => urgency(b) - urgency(a) || (b.lagMs ?? 0) - (a.lagMs ?? 0) || (b.lagRecords ?? 0) - (a.lagRecords ?? 0),
  );
  return { shardCount: rows.length, shards: takeWithin(rows.slice(0, MAX_LISTED_SHARDS), MAX_BYTES) };
}

export function listStages({ present }: View): StageStatus[] {
  const rows: StageStatus[] = [];
  for (const { name, detail } of present) {
    if (rows.length + (detail.stages?.length ?? 0) > MAX_LISTED_STAGES) break;
    for (const stage of stageStatuses(detail.stages ?? [])) rows.push({ worker: name, ...stage });
  }
  return takeWithin(rows, MAX_BYTES);
}
