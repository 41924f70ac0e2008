// Which stages hold a job back, and whether all of a stage is overloaded or only one of its subtasks.
//
// Backpressure spreads from a bottleneck to the sources, and starves every other branch that they feed. So the stages
// that show it are victims, and the bottleneck is a busy stage right after one of them.
import type { Stage } from "../../contract/stages.ts";
import { maxBy, quantile } from "../../numbers.ts";
import { SECOND_MS } from "../../time.ts";
import { profileShare, type StageNode, taskLoad, totalRate } from "./graph.ts";

/** Flink's own dashboard calls backpressure of up to this share OK. */
const BACKPRESSURED_SHARE = 0.1;
const BUSY_SHARE = 0.7;
/** A stage that is this much less busy than the busiest would keep up if that one let it. */
const BUSY_MARGIN = 0.1;
/** Sources hold back no stage. One is a bottleneck if it is this busy, and this far behind. */
const BUSY_SOURCE_SHARE = 0.9;
const SOURCE_BEHIND_MS = 10 * SECOND_MS;

const isBackpressured = ({ backpressure = 0 }: StageNode): boolean => backpressure > BACKPRESSURED_SHARE;

/** Without a figure, a stage is taken to be busy whenever it is not held back. */
const assumedBusy = ({ backpressure = 0, busy = 1 - backpressure }: StageNode): number => busy;

/** A source that polls for records can look busy while it waits. With no lag to tell, its time must be seen elsewhere. */
function cannotKeepUp(stage: Stage): boolean {
  if ((stage.lagMs ?? stage.lagRecords) === undefined) return profileShare(stage, (part) => part !== "source") >= 0.5;
  const { lagMs = 0, lagRecords = 0 } = stage;
  const readRate = totalRate(stage, "numRecordsInPerSecond") ?? 0;
  return lagMs > SOURCE_BEHIND_MS || lagRecords * SECOND_MS > readRate * SOURCE_BEHIND_MS;
}

const isOverloaded = (node: StageNode): boolean =>
  node.inputs.length === 0
    ? (node.busy ?? 0) >= BUSY_SOURCE_SHARE && cannotKeepUp(node.stage)
    : assumedBusy(node) >= BUSY_SHARE && node.inputs.some(isBackpressured);

/** Busiest first. There can be several where branches, or separate pipelines of one job, are each at their limit. */
export function findBottlenecks(graph: readonly StageNode[]): StageNode[] {
  const suspects = graph.filter(
    (node) => isOverloaded(node) && !(isBackpressured(node) && node.outputs.some(isOverloaded)),
  );
  const mostBusy = maxBy(suspects, assumedBusy);
  return suspects
    .filter((node) => assumedBusy(node) >= mostBusy - BUSY_MARGIN)
    .reverse()
    .sort((a, b) => assumedBusy(b) - assumedBusy(a));
}

const SKEW_FACTOR = 3;
/** Less is enough in a bottleneck if both records and busy time show it, because more subtasks would not help much. */
const BOTTLENECK_SKEW_FACTOR = 1.5;
/** A subtask that is less busy than this has room for its load, however uneven that is. */
const HOT_BUSY_SHARE = 0.5;
/** Rates below this differ threefold by chance. */
const MIN_HOT_RATE = 30;

/** One subtask's figure, and the median of its peers'. */
export interface Comparison {
  value: number;
  median: number;
}

export interface HotSubtask {
  index: number;
  /** Each is given if the subtask stands out by it. */
  records?: Comparison;
  busy?: Comparison;
  /** Its peers are known to take in as many records as it does. */
  isEvenlyFed: boolean;
}

function compareWithPeers(values: (number | undefined)[], index: number): Comparison | undefined {
  const peers = values.toSpliced(index, 1).filter((value) => value !== undefined);
  const value = values[index];
  return value && peers.length > 0 ? { value, median: quantile(peers, 0.5) } : undefined;
}

const exceeding = (factor: number, comparison: Comparison | undefined): Comparison | undefined =>
  comparison && comparison.value >= factor * comparison.median ? comparison : undefined;

function indexOfHighest(values: (number | undefined)[]): number {
  return values.indexOf(maxBy(values, (value) => value ?? 0));
}

export function findHotSubtask({ stage, inputs }: StageNode, isBottleneck: boolean): HotSubtask | undefined {
  const { subtasks = [] } = stage;
  const rates = subtasks.map((task) => task.numRecordsInPerSecond);
  const busyShares = subtasks.map((task) => taskLoad(task, inputs.length === 0).busy);
  const busiest = indexOfHighest(busyShares);
  if (busiest < 0) {
    const index = indexOfHighest(rates);
    const records = exceeding(SKEW_FACTOR, compareWithPeers(rates, index));
    return records && records.value >= MIN_HOT_RATE ? { index, records, isEvenlyFed: false } : undefined;
  }

  const [rate, busy] = [compareWithPeers(rates, busiest), compareWithPeers(busyShares, busiest)];
  if ((busyShares[busiest] ?? 0) < HOT_BUSY_SHARE) return undefined;
  const records = exceeding(BOTTLENECK_SKEW_FACTOR, rate);
  const isHot =
    exceeding(isBottleneck && records ? BOTTLENECK_SKEW_FACTOR : SKEW_FACTOR, busy) ??
    (!isBottleneck && exceeding(SKEW_FACTOR, rate));
  return isHot ? { index: busiest, records, busy, isEvenlyFed: rate !== undefined && !records } : undefined;
}

/** A stage that is mostly held back, although every stage that it feeds has time to spare. */
export function findSlowExchange(graph: readonly StageNode[]): StageNode | undefined {
  const hasTimeToSpare = ({ busy = 1, backpressure = 0 }: StageNode) =>
    busy < 0.5 && backpressure <= BACKPRESSURED_SHARE;
  return graph.findLast(
    ({ backpressure = 0, outputs }) => backpressure > 0.5 && outputs.length > 0 && outputs.every(hasTimeToSpare),
  );
}
