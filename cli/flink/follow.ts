// Follows the jobs of a Flink cluster. A group belongs to a job's name, so it lasts through restarts and new
// deployments.

import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { type Client, type GroupClient, HeadgateError } from "../../client/api.ts";
import { groupName } from "../../shared/contract/group-name.ts";
import type { ReportInput } from "../../shared/contract/report.ts";
import { groupBy } from "../../shared/lists.ts";
import { sum } from "../../shared/numbers.ts";
import { Failure } from "../failure.ts";
import { createJobReader, type JobReader, type JobReading, type ReaderOptions } from "./job-reader.ts";
import { groupForJob } from "./names.ts";
import type { Flink, JobSummary } from "./rest.ts";
import { type TaskManagers, taskManagersForRound } from "./task-managers.ts";

const JOBS_AT_ONCE = 8;

const FAILING_STATES = ["FAILING", "RESTARTING"];
/** A job passes through these when it starts, and also while it waits for TaskManagers after a failure. */
const STARTING_STATES = ["INITIALIZING", "CREATED", "RECONCILING"];

export interface FollowOptions extends ReaderOptions {
  stream: string;
  /** The time that Flink is given in each round to collect its metrics from the TaskManagers. */
  collectingMs: number;
  /** The names of the jobs to follow. By default, all. */
  jobs?: string[];
  /** Is told when something changes. `group` is missing from what concerns the whole cluster. */
  log(entry: { level: "info" | "error"; message: string; group?: string }): void;
}

/** A job as a worker of its group. Jobs that run under one name at the same time are numbered, oldest first. */
interface JobWorker {
  group: string;
  worker: string;
  /** Stands for all the job's sources. As a shard each, sources of unlike rates would look like skew. */
  shard: string;
}

function nameWorkers(jobs: JobSummary[]): (JobWorker & { job: JobSummary })[] {
  const oldestFirst = jobs.toSorted((a, b) => a["start-time"] - b["start-time"]);
  return [...groupBy(oldestFirst, ({ name }) => groupForJob(name))].flatMap(([group, namesakes]) =>
    namesakes.map((job, index) => {
      const suffix = index === 0 ? "" : ` #${index + 1}`;
      return { job, group, worker: group + suffix, shard: `sources${suffix}` };
    }),
  );
}

function sourceLag({ stages }: JobReading) {
  const [counts, ages] = [stages.flatMap((each) => each.lagRecords ?? []), stages.flatMap((each) => each.lagMs ?? [])];
  return {
    lagRecords: counts.length > 0 ? Math.round(sum(counts)) : undefined,
    lagMs: ages.length > 0 ? Math.max(...ages) : undefined,
  };
}

export function createFollower(flink: Flink, client: Client, options: FollowOptions) {
  const { stream, intervalMs, log } = options;
  /** By job id. */
  const readers = new Map<string, JobReader>();
  const slowToDump = new Set<string>();
  /** By worker name, those that have reported and not left. */
  const reporting = new Map<string, JobWorker & { api: GroupClient }>();
  const lastErrors = new Map<string | undefined, string>();

  /** Logs a failure once for as long as it lasts, and goes on: both Flink and the service may come back. */
  async function attempt(group: string | undefined, work: () => Promise<void>): Promise<void> {
    const name = group && groupName({ stream, group });
    try {
      await work();
      if (lastErrors.delete(group)) log({ level: "info", group: name, message: "Working again." });
    } catch (error) {
      if (!(error instanceof Failure || error instanceof HeadgateError)) throw error;
      if (lastErrors.get(group) !== error.message) log({ level: "error", group: name, message: error.message });
      lastErrors.set(group, error.message);
    }
  }

  const isFollowed = ({ jid, name, state }: JobSummary): boolean =>
    (options.jobs?.includes(name) ?? true) &&
    (state === "RUNNING" || FAILING_STATES.includes(state) || (STARTING_STATES.includes(state) && readers.has(jid)));

  const send = (api: GroupClient, worker: string, report: Omit<ReportInput, "worker">) =>
    api.report({ ...report, worker, mode: "observe", batchIntervalMs: intervalMs });

  async function reportJob({ job, ...names }: JobWorker & { job: JobSummary }, taskManagers: TaskManagers) {
    const { group, worker, shard } = names;
    const say = (message: string) => log({ level: "info", group: groupName({ stream, group }), message });
    const reader = readers.get(job.jid) ?? createJobReader(flink.job(job.jid), options);
    readers.set(job.jid, reader);
    const reading = await reader.read(job, taskManagers);
    if (!reading) return;
    const { totals, stages, failure } = reading;
    if (failure) say(`The job failed with ${failure}.`);
    const api = reporting.get(worker)?.api ?? client.group(stream, group);
    await send(api, worker, {
      ...totals,
      stages,
      shards: { [shard]: { records: totals.records, ...sourceLag(reading) } },
    });
    if (!reporting.has(worker)) say(`Following job ${job.jid}.`);
    reporting.set(worker, { ...names, api });
  }

  /** If the group goes on under another worker, this one's shard must not be left to look unread. */
  async function leave({ group, worker, shard, api }: JobWorker & { api: GroupClient }) {
    const shards = { [shard]: { state: "finished" } } as const;
    if (worker !== group) await send(api, worker, { records: 0, stages: [], shards });
    await api.leave(worker);
    reporting.delete(worker);
    log({ level: "info", group: groupName({ stream, group }), message: "A job has ended." });
  }

  async function reportJobs(): Promise<void> {
    await flink.startCollectingMetrics();
    await sleep(options.collectingMs);
    const workers = nameWorkers((await flink.jobs()).filter(isFollowed));
    const taskManagers = taskManagersForRound(flink, slowToDump);
    await pMap(workers, (each) => attempt(each.group, () => reportJob(each, taskManagers)), {
      concurrency: JOBS_AT_ONCE,
    });

    for (const jid of readers.keys()) if (!workers.some(({ job }) => job.jid === jid)) readers.delete(jid);
    const ended = [...reporting.values()].filter(({ worker }) => !workers.some((each) => each.worker === worker));
    for (const each of ended) await attempt(each.group, () => leave(each));
  }

  /** Reports every job once. */
  return { round: () => attempt(undefined, reportJobs) };
}
