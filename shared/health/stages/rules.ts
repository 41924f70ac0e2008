// The findings that one report's stages can show: a slow stage, a slow sink, and a hot subtask.
import type { Stage } from "../../contract/stages.ts";
import { amount, percent } from "../../format.ts";
import { maxBy } from "../../numbers.ts";
import { SECOND_MS } from "../../time.ts";
import { type Detection, listNames, quote } from "../rule.ts";
import { findBottlenecks, findHotSubtask, findSlowExchange, type HotSubtask } from "./bottlenecks.ts";
import { namesItsInputs, parallelism, profileShare, type StageNode, stageGraph, worstReading } from "./graph.ts";
import {
  bottleneckRemedy,
  checkpointNote,
  describeProfile,
  EXCHANGE_REMEDY,
  SKEW_REMEDIES,
  sinkRemedy,
} from "./remedies.ts";

interface Options {
  /** The rate that would catch up, divided by the present one. With it, a remedy can say how much parallelism. */
  shortfall?: number;
}

const FULL_POOL = 0.8;

const stageNames = (nodes: readonly StageNode[]): string => listNames(nodes.map(({ stage }) => stage.name));
const inputsBackpressure = ({ inputs }: StageNode): number => maxBy(inputs, ({ backpressure = 0 }) => backpressure);

/** The bottlenecks whose subtasks are all overloaded. One with a hot subtask is reported as skew. */
const evenBottlenecks = (graph: readonly StageNode[]): StageNode[] =>
  findBottlenecks(graph).filter((node) => !findHotSubtask(node, true));

/** Completes "it …". */
function describeEffect(node: StageNode): string {
  const mostBackpressured = node.inputs.find(({ backpressure }) => backpressure === inputsBackpressure(node));
  if (!mostBackpressured) return "limits how fast the job reads";
  return `holds back ${stageNames([mostBackpressured])} ${percent(inputsBackpressure(node))} of the time`;
}

function describeLoad(node: StageNode): string {
  const busy = node.busy === undefined ? "" : `is busy ${percent(node.busy)} of the time, and `;
  return `it ${busy}${describeEffect(node)}.${describeProfile(node.stage)}`;
}

const stageEvidence = (node: StageNode): Detection["evidence"] => ({
  stage: node.stage.name,
  busy: node.busy,
  backpressure: inputsBackpressure(node),
  parallelism: parallelism(node.stage),
  cpuLoad: node.stage.cpuLoad,
  frame: node.stage.profile?.[0]?.frame,
});

function detectSlowExchange(graph: readonly StageNode[]): Detection | undefined {
  const node = findSlowExchange(graph);
  const outPoolUsage = (node && worstReading(node.stage, "outPoolUsage")) ?? 0;
  if (!node || outPoolUsage <= FULL_POOL) return undefined;
  const { stage, backpressure = 0, outputs } = node;
  return {
    summary: `The exchange after stage ${quote(stage.name)} is the bottleneck: its output buffers are full and hold it back ${percent(backpressure)} of the time, although ${stageNames(outputs)} could take more.`,
    evidence: {
      stage: stage.name,
      backpressure,
      outPoolUsage,
      outputQueueLength: worstReading(stage, "outputQueueLength"),
    },
    remedy: EXCHANGE_REMEDY,
  };
}

/** Whether the stage's time goes on writing. Flink may chain other operators to a sink, and joins their names by "->". */
const isWriting = ({ stage, inputs, outputs }: StageNode): boolean =>
  profileShare(stage, (part) => part === "sink") >= 0.5 ||
  (outputs.length === 0 && (inputs.length > 0 || !stage.inputs) && !stage.name.includes(" -> "));

export function detectBottleneck(stages: readonly Stage[], { shortfall }: Options = {}): Detection | undefined {
  const graph = stageGraph(stages);
  if (findBottlenecks(graph).length === 0) return detectSlowExchange(graph);
  const [node, ...others] = evenBottlenecks(graph);
  if (!node) return undefined;
  const remedy = namesItsInputs(stages) && isWriting(node) ? sinkRemedy : bottleneckRemedy;
  return {
    summary: `Stage ${quote(node.stage.name)} is the bottleneck: ${describeLoad(node)}${others.length > 0 ? ` Also at the limit: ${stageNames(others)}.` : ""}`,
    evidence: stageEvidence(node),
    remedy: remedy(node.stage, shortfall) + checkpointNote(stages),
  };
}

/** A plain list may end before the sink, so there only a full input pool shows that its last stage is a slow sink. */
export function detectSaturatedSink(stages: readonly Stage[], { shortfall }: Options = {}): Detection | undefined {
  const graph = stageGraph(stages);
  const [node] = evenBottlenecks(graph);
  if (node && namesItsInputs(stages)) {
    if (!isWriting(node)) return undefined;
    return {
      summary: `The sink in stage ${quote(node.stage.name)} cannot keep up: ${describeLoad(node)}`,
      evidence: stageEvidence(node),
      remedy: sinkRemedy(node.stage, shortfall) + checkpointNote(stages),
    };
  }

  // A pool is read at one instant, and a burst can fill that of a sink with time to spare.
  const inPoolUsage = ({ stage }: StageNode) => worstReading(stage, "inPoolUsage") ?? 0;
  const isFull = (sink: StageNode) => inPoolUsage(sink) > FULL_POOL && (sink.busy ?? 1) >= 0.5;
  const sink = graph.find((each) => isWriting(each) && isFull(each) && !findHotSubtask(each, true));
  if (!sink) return undefined;
  return {
    summary: `The input pool of the sink, stage ${quote(sink.stage.name)}, is ${percent(Math.min(1, inPoolUsage(sink)))} full: records reach it faster than it writes them.`,
    evidence: { stage: sink.stage.name, inPoolUsage: inPoolUsage(sink) },
    remedy: sinkRemedy(sink.stage),
  };
}

function describeHotSubtask(node: StageNode, hot: HotSubtask, isBottleneck: boolean): Detection {
  const { stage, inputs } = node;
  const { index, records, busy, isEvenlyFed } = hot;
  const loads = [
    records && `takes in ${amount(records.value)} records a second, against ${amount(records.median)} for its peers`,
    busy && `is busy ${percent(busy.value)} of the time, against ${percent(busy.median)} for its peers`,
  ].filter(Boolean);
  const effect = isBottleneck ? ` It ${describeEffect(node)}.${describeProfile(stage)}` : "";
  const measured = records
    ? { measure: "numRecordsInPerSecond", ...records }
    : {
        measure: "busyTimeMsPerSecond",
        value: (busy?.value ?? 0) * SECOND_MS,
        median: (busy?.median ?? 0) * SECOND_MS,
      };
  const isSource = stage.inputs !== undefined && inputs.length === 0;
  return {
    summary: `Subtask ${index} of stage ${quote(stage.name)} ${loads.join(", and ")}.${effect}`,
    evidence: { stage: stage.name, subtask: index, ...measured },
    remedy: SKEW_REMEDIES[isEvenlyFed ? "subtask" : isSource ? "source" : "keys"],
  };
}

/** While the job has a bottleneck, only skew in the bottleneck counts. Mending it elsewhere would gain nothing. */
export function detectHotSubtask(stages: readonly Stage[]): Detection | undefined {
  const graph = stageGraph(stages);
  const bottlenecks = findBottlenecks(graph);
  const hasBottleneck = bottlenecks.length > 0;
  for (const node of hasBottleneck ? bottlenecks : graph.toSorted((a, b) => (b.busy ?? 0) - (a.busy ?? 0))) {
    const hot = findHotSubtask(node, hasBottleneck);
    if (hot) return describeHotSubtask(node, hot, hasBottleneck);
  }
  return undefined;
}
