// A report's stages as a graph, with the load of each worked out from its subtasks.
import type { ProfileFrame, Stage, TaskMetrics } from "../../contract/stages.ts";
import { maxBy, sum, sumBy } from "../../numbers.ts";
import { SECOND_MS } from "../../time.ts";

/** Shares of the time, from 0 to 1. Each is missing where the report does not tell. */
export interface Load {
  busy?: number;
  /** Waiting for room to send records on, which Flink calls back-pressured. */
  backpressure?: number;
}

export interface StageNode extends Load {
  stage: Stage;
  inputs: StageNode[];
  outputs: StageNode[];
}

function highest(values: (number | undefined)[]): number | undefined {
  const known = values.filter((value) => value !== undefined);
  return known.length > 0 ? maxBy(known, (value) => value) : undefined;
}

const stageAndSubtasks = (stage: Stage): TaskMetrics[] => [stage, ...(stage.subtasks ?? [])];

/** Flink rates a stage by its worst subtask, since one is enough to hold up all that feed it. */
export const worstReading = (stage: Stage, metric: keyof TaskMetrics): number | undefined =>
  highest(stageAndSubtasks(stage).map((task) => task[metric]));

const shareOfSecond = (ms: number | undefined) => ms && ms / SECOND_MS;

/** Flink cannot time a legacy source, and gives it no busy time and an idle time of 0. That does not make it busy. */
export function taskLoad(task: TaskMetrics, isSource = false): Load {
  const backpressure = shareOfSecond(task.backPressuredTimeMsPerSecond);
  const idle = shareOfSecond(task.idleTimeMsPerSecond);
  const isTimed = idle !== undefined && (idle > 0 || !isSource);
  const neither = isTimed ? Math.max(0, 1 - idle - (backpressure ?? 0)) : undefined;
  return { busy: shareOfSecond(task.busyTimeMsPerSecond) ?? neither, backpressure };
}

/** False for a plain list, in which each stage feeds the next. */
export const namesItsInputs = (stages: readonly Stage[]): boolean => stages.some(({ inputs }) => inputs);

export function stageGraph(stages: readonly Stage[]): StageNode[] {
  const nodes = stages.map((stage): StageNode => ({ stage, inputs: [], outputs: [] }));
  const byName = namesItsInputs(stages) ? new Map(nodes.map((node) => [node.stage.name, node])) : undefined;
  nodes.forEach((node, index) => {
    const inputs = byName ? (node.stage.inputs ?? []).map((name) => byName.get(name)) : [nodes[index - 1]];
    node.inputs = inputs.filter((input) => input !== undefined);
    for (const input of node.inputs) input.outputs.push(node);
    const loads = stageAndSubtasks(node.stage).map((task) => taskLoad(task, node.inputs.length === 0));
    node.busy = highest(loads.map(({ busy }) => busy));
    node.backpressure = highest(loads.map(({ backpressure }) => backpressure));
  });
  return nodes;
}

/** The share of the time for which the worst subtask of any stage is held back. */
export const backpressureShare = (stages: readonly Stage[]): number =>
  shareOfSecond(highest(stages.map((stage) => worstReading(stage, "backPressuredTimeMsPerSecond")))) ?? 0;

/** The share of its working time that thread dumps place in these parts of the stage. 0 without a profile. */
export const profileShare = ({ profile = [] }: Stage, counts: (part: ProfileFrame["part"]) => boolean): number =>
  sumBy(profile, ({ part, share }) => (counts(part) ? share : 0));

export const parallelism = (stage: Stage): number | undefined => stage.parallelism ?? stage.subtasks?.length;

/** The stage's own figure, or else the sum of its subtasks'. */
export function totalRate(stage: Stage, metric: "numRecordsInPerSecond" | "numRecordsOutPerSecond") {
  const rates = (stage.subtasks ?? []).flatMap((task) => task[metric] ?? []);
  return stage[metric] ?? (rates.length > 0 ? sum(rates) : undefined);
}
