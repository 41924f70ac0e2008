// Makes the stages of a very large job fit in one report, by leaving out what matters least to a diagnosis.
import { MAX_STAGES, MAX_SUBTASKS, type Stage } from "../../shared/contract/stages.ts";
import { type StageNode, stageGraph, totalRate, worstReading } from "../../shared/health/stages/graph.ts";

/** A subtask takes about 220 bytes, so these make 1 MB. */
const SUBTASKS_PER_REPORT = MAX_SUBTASKS;

const load = ({ busy = 0, backpressure = 0 }: StageNode): number => Math.max(busy, backpressure / 2);

/** A stage with its subtasks' worst times and total rates, in place of the subtasks. */
const summarize = (stage: Stage): Stage => ({
  ...stage,
  subtasks: undefined,
  busyTimeMsPerSecond: worstReading(stage, "busyTimeMsPerSecond"),
  backPressuredTimeMsPerSecond: worstReading(stage, "backPressuredTimeMsPerSecond"),
  numRecordsInPerSecond: totalRate(stage, "numRecordsInPerSecond"),
  numRecordsOutPerSecond: totalRate(stage, "numRecordsOutPerSecond"),
});

/** The most loaded stages are kept, and the most loaded of those keep their subtasks. */
export function fitInReport(stages: readonly Stage[]): Stage[] {
  const mostLoaded = stageGraph(stages).sort((a, b) => load(b) - load(a));
  const kept = new Map<string, Stage>();
  let room = SUBTASKS_PER_REPORT;
  for (const { stage } of mostLoaded.slice(0, MAX_STAGES)) {
    const size = stage.subtasks?.length ?? 0;
    kept.set(stage.name, size <= room ? stage : summarize(stage));
    if (size <= room) room -= size;
  }
  return stages
    .flatMap(({ name }) => kept.get(name) ?? [])
    .map((stage) => ({ ...stage, inputs: stage.inputs?.filter((input) => kept.has(input)) }));
}
