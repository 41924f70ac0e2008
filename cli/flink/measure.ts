// Reads a job's vertices from Flink, as the stages of a report.
import pMap from "p-map";
import type { Stage, TaskMetrics } from "../../shared/contract/stages.ts";
import { roundFigure } from "../../shared/format.ts";
import { maxBy, sum } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { uniqueStageNames } from "./names.ts";
import type { FlinkJob, FlinkVertex, Job, Metrics, Subtask, Vertex } from "./rest.ts";
import type { TaskManagers } from "./task-managers.ts";

/** Flink's name for each metric of a subtask. */
const TASK_METRICS: Record<keyof TaskMetrics, string> = {
  busyTimeMsPerSecond: "busyTimeMsPerSecond",
  backPressuredTimeMsPerSecond: "backPressuredTimeMsPerSecond",
  idleTimeMsPerSecond: "idleTimeMsPerSecond",
  numRecordsInPerSecond: "numRecordsInPerSecond",
  numRecordsOutPerSecond: "numRecordsOutPerSecond",
  inPoolUsage: "Shuffle.Netty.Input.Buffers.inPoolUsage",
  outPoolUsage: "Shuffle.Netty.Output.Buffers.outPoolUsage",
  outputQueueLength: "Shuffle.Netty.Output.Buffers.outputQueueLength",
};
const BARRIER_METRICS = ["checkpointStartDelayNanos", "checkpointAlignmentTime"];
const NANOS_PER_MS = 1e6;

/** Flink updates its timers every 5 s. Until the first update, a subtask shows as fully busy. */
const SETTLING_MS = 10 * SECOND_MS;
const VERTICES_AT_ONCE = 4;

/** A vertex as a stage, with what else its job's report needs. */
export interface MeasuredVertex {
  vertex: Vertex;
  stage: Stage;
  /** The TaskManager of each subtask. */
  hosts: string[];
  /** For a source: the records that it has read since it last started. */
  totalRecords?: number;
  /** For a Kinesis source: the lag of each shard that it has ever read. */
  shardLagsMs?: Metrics;
}

const isSettled = ({ status, duration }: Subtask): boolean => status === "RUNNING" && duration >= SETTLING_MS;

const highest = (values: number[]): number | undefined => (values.length > 0 ? Math.max(...values) : undefined);
const total = (values: number[]): number | undefined => (values.length > 0 ? sum(values) : undefined);

/** A source's records do not come through the network, so only its operator counts them, under `Source__NAME.`. */
async function measureSource(api: FlinkVertex) {
  const names = await api.metricNames();
  const read = (pattern: RegExp, aggregate: "sum" | "max") =>
    api.aggregatedMetrics(
      names.filter((name) => pattern.test(name)),
      aggregate,
    );
  const readTotal = async (pattern: RegExp) => total([...(await read(pattern, "sum")).values()]);
  return {
    rateMetric: names.find((name) => /^Source__[^.]*\.numRecordsOutPerSecond$/.test(name)),
    totalRecords: await readTotal(/^Source__[^.]*\.numRecordsOut$/),
    lagRecords: await readTotal(/^Source__[^.]*\.pendingRecords$/),
    // Kinesis gives this for each shard. Event-time lag is not used, since late data would make a healthy job look
    // behind.
    shardLagsMs: await read(/\.millisBehindLatest$/, "max"),
  };
}

async function measureSubtasks(api: FlinkVertex, subtasks: Subtask[], metricNames: typeof TASK_METRICS) {
  const wanted = [...Object.values(metricNames), ...BARRIER_METRICS];
  const metrics = await api.subtaskMetrics(
    subtasks.flatMap((subtask, index) => (isSettled(subtask) ? wanted.map((name) => `${index}.${name}`) : [])),
  );
  const taskMetrics = (index: number): TaskMetrics =>
    Object.fromEntries(
      Object.entries(metricNames).flatMap(([field, name]) => {
        const value = metrics.get(`${index}.${name}`);
        return value === undefined ? [] : [[field, roundFigure(value)]];
      }),
    );
  const barrierWaitNanos = (index: number) => sum(BARRIER_METRICS.map((name) => metrics.get(`${index}.${name}`) ?? 0));
  const indexes = [...subtasks.keys()];
  return {
    subtasks: metrics.size > 0 ? indexes.map(taskMetrics) : undefined,
    barrierWaitMs: Math.round(maxBy(indexes, barrierWaitNanos) / NANOS_PER_MS),
  };
}

/** Each vertex as a stage that has only its place in the graph. */
export function outlineStages({ vertices, plan }: Job): MeasuredVertex[] {
  const names = uniqueStageNames(vertices.map(({ name }) => name));
  const nameById = new Map(vertices.map(({ id }, index) => [id, names[index]]));
  const inputsById = new Map(plan?.nodes.map(({ id, inputs }) => [id, inputs]));
  return vertices.map((vertex, index) => {
    const inputs = new Set(inputsById.get(vertex.id)?.flatMap(({ id }) => nameById.get(id) ?? []));
    const parallelism = vertex.parallelism > 0 ? vertex.parallelism : undefined;
    return { vertex, stage: { name: names[index] ?? "", inputs: [...inputs], parallelism }, hosts: [] };
  });
}

export async function measureStages(job: FlinkJob, outline: MeasuredVertex[], taskManagers: TaskManagers) {
  const unaligned = (await job.hasUnalignedCheckpoints()) || undefined;

  async function measure({ vertex, stage }: MeasuredVertex): Promise<MeasuredVertex> {
    const api = job.vertex(vertex.id);
    const running = await api.subtasks();
    const { rateMetric, totalRecords, lagRecords, shardLagsMs } =
      stage.inputs?.length === 0 ? await measureSource(api) : {};
    const metricNames = { ...TASK_METRICS, ...(rateMetric && { numRecordsInPerSecond: rateMetric }) };
    const { subtasks, barrierWaitMs } = await measureSubtasks(api, running, metricNames);
    const hosts = running.map((subtask) => (subtask.status === "RUNNING" ? subtask["taskmanager-id"] : ""));
    const loads = await pMap(new Set(hosts.filter(Boolean)), taskManagers.load, { concurrency: VERTICES_AT_ONCE });
    const cpuLoad = highest(loads.flatMap((load) => load.cpuLoad ?? []));
    const checkpoint = barrierWaitMs > 0 ? { barrierWaitMs, unaligned } : undefined;
    const figures = { subtasks, lagRecords, checkpoint, cpuLoad: cpuLoad && Math.min(1, roundFigure(cpuLoad)) };
    return { vertex, stage: { ...stage, ...figures }, hosts, totalRecords, shardLagsMs };
  }

  return pMap(outline, measure, { concurrency: VERTICES_AT_ONCE });
}
