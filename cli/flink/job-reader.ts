// Makes one job's reports. Flink gives running totals, so the reader remembers where each stood at its last reading.
import type { ReportInput } from "../../shared/contract/report.ts";
import type { ProfileFrame, Stage } from "../../shared/contract/stages.ts";
import { stageGraph, taskLoad, totalRate } from "../../shared/health/stages/graph.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { fitInReport } from "./fit.ts";
import { type MeasuredVertex, measureStages, outlineStages } from "./measure.ts";
import { profileVertex } from "./profile.ts";
import type { FlinkJob, JobSummary } from "./rest.ts";
import { trackShardLags } from "./shard-lags.ts";
import type { TaskManagers } from "./task-managers.ts";

/** A thread dump pauses its TaskManager for a moment, so only the busiest stages are profiled, and not every round. */
const PROFILED_BUSY_SHARE = 0.7;
const MAX_PROFILED_STAGES = 3;
const PROFILE_KEPT_MS = MINUTE_MS;

export interface ReaderOptions {
  intervalMs: number;
  threadDumps: boolean;
}

export interface JobReading {
  totals: Pick<ReportInput, "records" | "failed" | "gcMs" | "checkpointMs">;
  stages: Stage[];
  /** The class of the exception that made the job fail since the last reading. */
  failure?: string;
}

/** How far each running total has risen since the last call. A total that is new, or was reset, has no rise yet. */
function trackRises() {
  let last = new Map<string, number | undefined>();
  return (totals: Map<string, number | undefined>): Map<string, number> => {
    const rises = [...totals].map(([key, total = Number.NaN]) => [key, total - (last.get(key) ?? Number.NaN)] as const);
    last = totals;
    return new Map(rises.filter(([, rise]) => rise >= 0));
  };
}

export type JobReader = ReturnType<typeof createJobReader>;

export function createJobReader(job: FlinkJob, { intervalMs, threadDumps }: ReaderOptions) {
  const [recordRises, gcRises] = [trackRises(), trackRises()];
  const withLag = trackShardLags();
  const profiles = new Map<string, { takenAt: number; frames: ProfileFrame[] }>();
  let lastCheckpointId = -1;
  /** Null if the job has never failed, and undefined before the first reading. */
  let lastFailureAt: number | null | undefined;

  function countRecords(measured: MeasuredVertex[]): number {
    const sources = measured.filter(({ stage }) => stage.inputs?.length === 0);
    const rises = recordRises(new Map(sources.map(({ vertex, totalRecords }) => [vertex.id, totalRecords])));
    const byRate = (stage: Stage) => ((totalRate(stage, "numRecordsInPerSecond") ?? 0) * intervalMs) / SECOND_MS;
    return Math.round(sumBy(sources, ({ vertex, stage }) => rises.get(vertex.id) ?? byRate(stage)));
  }

  /** That of the TaskManager that paused longest, since one is enough to hold up the job. */
  async function measureGcMs(measured: MeasuredVertex[], taskManagers: TaskManagers): Promise<number | undefined> {
    const hosts = [...new Set(measured.flatMap(({ hosts }) => hosts).filter(Boolean))];
    const totals = await Promise.all(hosts.map(async (id) => [id, (await taskManagers.load(id)).totalGcMs] as const));
    const rises = [...gcRises(new Map(totals)).values()];
    return rises.length > 0 ? Math.max(...rises) : undefined;
  }

  /** One that timed out counts too, with the time that it was given. */
  async function newCheckpointMs(): Promise<number | undefined> {
    const latest = (await job.checkpoints()).find((each) => each.status !== "IN_PROGRESS" && !each.is_savepoint);
    if (!latest || latest.id === lastCheckpointId || latest.end_to_end_duration < 0) return undefined;
    lastCheckpointId = latest.id;
    return latest.end_to_end_duration;
  }

  async function newFailure(): Promise<string | undefined> {
    const { timestamp = null, exceptionName } = (await job.lastFailure()) ?? {};
    const isNew = lastFailureAt !== undefined && timestamp !== lastFailureAt;
    lastFailureAt = timestamp;
    return isNew ? exceptionName : undefined;
  }

  async function profile({ vertex, stage, hosts }: MeasuredVertex, taskManagers: TaskManagers) {
    const kept = profiles.get(vertex.id);
    if (kept && Date.now() - kept.takenAt < PROFILE_KEPT_MS) return kept.frames;
    const busyShares = (stage.subtasks ?? []).map((task) => taskLoad(task).busy ?? 0);
    const busiestHost = hosts[busyShares.indexOf(maxBy(busyShares, (share) => share))] ?? "";
    const frames = profileVertex(await taskManagers.threadDumps(busiestHost), vertex);
    profiles.set(vertex.id, { takenAt: Date.now(), frames });
    return frames;
  }

  async function addProfiles(measured: MeasuredVertex[], taskManagers: TaskManagers): Promise<Stage[]> {
    const busiest = stageGraph(measured.map(({ stage }) => stage))
      .filter(({ busy = 0 }) => threadDumps && busy >= PROFILED_BUSY_SHARE)
      .sort((a, b) => (b.busy ?? 0) - (a.busy ?? 0))
      .slice(0, MAX_PROFILED_STAGES);
    const withProfile = async (each: MeasuredVertex) =>
      busiest.some(({ stage }) => stage === each.stage)
        ? { ...each.stage, profile: await profile(each, taskManagers) }
        : each.stage;
    return Promise.all(measured.map(withProfile));
  }

  /** Undefined for a batch job, which is meant to end. */
  async function read({ state }: JobSummary, taskManagers: TaskManagers): Promise<JobReading | undefined> {
    const details = await job.details();
    if (details.plan?.type === "BATCH") return undefined;
    const outline = outlineStages(details);
    const isRunning = state === "RUNNING";
    const measured = isRunning ? (await measureStages(job, outline, taskManagers)).map(withLag) : outline;
    const failure = await newFailure();
    const totals = {
      failed: failure !== undefined || !isRunning || undefined,
      checkpointMs: await newCheckpointMs(),
      records: countRecords(measured),
      gcMs: await measureGcMs(measured, taskManagers),
    };
    return { totals, stages: fitInReport(await addProfiles(measured, taskManagers)), failure };
  }

  return { read };
}
