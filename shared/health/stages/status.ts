// One worker's stages, as a status lists them.
import type { Stage, StageStatus } from "../../contract/stages.ts";
import { roundFigure } from "../../format.ts";
import { findBottlenecks, findHotSubtask } from "./bottlenecks.ts";
import { parallelism, stageGraph, totalRate } from "./graph.ts";

const rounded = (value: number | undefined) => value && roundFigure(value);

export function stageStatuses(stages: readonly Stage[]): Omit<StageStatus, "worker">[] {
  const graph = stageGraph(stages);
  const bottlenecks = new Set(findBottlenecks(graph));
  return graph.map((node) => {
    const { stage } = node;
    const bottleneck = bottlenecks.has(node);
    return {
      stage: stage.name,
      busy: rounded(node.busy) ?? null,
      backpressure: rounded(node.backpressure) ?? null,
      recordsInRate: rounded(totalRate(stage, "numRecordsInPerSecond")) ?? null,
      bottleneck,
      recordsOutRate: rounded(totalRate(stage, "numRecordsOutPerSecond")),
      inputs: stage.inputs,
      parallelism: parallelism(stage),
      hotSubtask: findHotSubtask(node, bottleneck)?.index,
      cpuLoad: rounded(stage.cpuLoad),
      lagRecords: stage.lagRecords,
      lagMs: stage.lagMs,
      profile: stage.profile,
    };
  });
}
