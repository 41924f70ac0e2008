// Causes in uneven load or speed: one worker, shard or subtask is unlike its peers.
import { hasBacklog, USUAL_LAG_BATCHES } from "../../contract/lag.ts";
import { amount, duration, percent } from "../../format.ts";
import { groupBy } from "../../lists.ts";
import { sumBy } from "../../numbers.ts";
import type { FigureValues } from "../../series/figures.ts";
import { isCaughtUp, utilization, workerCapacity } from "../flow.ts";
import { recordsPerSecond } from "../points.ts";
import { type Detection, detectFirst, listNames, quote, type Rule, who } from "../rule.ts";
import { detectHotSubtask } from "../stages/rules.ts";
import { isStill, type ShardView, type View, type WorkerView } from "../view.ts";
import { detectInStages } from "./pipeline.ts";

const SKEW_FACTOR = 3;
/** If more than this share of the shards stand out, it is the rest that are quiet, and only these are compared. */
const MOST_HOT_SHARE = 0.25;
const SLOW_FACTOR = 1.8;
/** Counts below this differ threefold by chance. */
const MIN_RECORDS = 30;
/** A worker is called slow only if it is this many times as busy as its peers, or about as busy and behind. */
const BUSIER_FACTOR = 1.2;

interface Outlier<T> {
  item: T;
  value: number;
  /** The median of all the items but the highest. */
  median: number;
}

/** The items at `factor` times the median of their peers or more, highest first. */
function outliers<T>(items: readonly T[], measure: (item: T) => number | undefined, factor: number): Outlier<T>[] {
  const values = items.map(measure);
  const peers = Float64Array.from(values.filter((value) => value !== undefined))
    .sort()
    .subarray(0, -1);
  const median = ((peers[(peers.length - 1) >> 1] ?? Number.NaN) + (peers[peers.length >> 1] ?? Number.NaN)) / 2;
  return items
    .flatMap((item, index) => {
      const value = values[index] ?? 0;
      return value > 0 && value >= factor * median ? { item, value, median } : [];
    })
    .sort((a, b) => b.value - a.value);
}

/**
 * Workers that take far longer per record than their peers. Two kinds are left out, since they only look slow:
 * a worker with little to do, whose batches are mostly fixed cost, and one that waits for a hot shard of its own.
 */
function slowWorkers(view: View): Outlier<WorkerView>[] {
  const { present } = view;
  const msPerRecord = ({ recent, continuous }: WorkerView) =>
    !continuous && recent.batches >= 3 && recent.records > 0 ? recent.processingMs / recent.records : undefined;
  const busier = new Set(outliers(present, utilization, BUSIER_FACTOR).map(({ item }) => item));
  // Workers whose batches all overrun are as busy as each other whatever their speed.
  const fits = ({ recent, intervalMs }: WorkerView) =>
    recent.processingMs <= BUSIER_FACTOR * intervalMs * recent.batches;
  const asBusy = new Set(outliers(present, utilization, 1 / BUSIER_FACTOR).map(({ item }) => item));
  return outliers(present, msPerRecord, SLOW_FACTOR).filter(
    ({ item }) =>
      (busier.has(item) || (asBusy.has(item) && fits(item) && !isCaughtUp(item))) &&
      hotShardsAmong(view, [item]).length === 0,
  );
}

export const detectSlowWorker: Rule = (view) =>
  detectFirst(slowWorkers(view), ({ item: worker, value, median }) => ({
    summary: `${who(worker)} takes ${amount(value / median)} times as long per record as its peers, and is busy ${percent(utilization(worker))} of the time.`,
    evidence: { worker: worker.name, msPerRecord: value, peersMsPerRecord: median, capacity: workerCapacity(worker) },
    remedy: "Replace its host, or look there for a noisy neighbour, a failing disk or a different configuration.",
  }));

interface ShardLoad {
  shard: ShardView;
  worker: WorkerView;
  /** The worker's recent rate times this shard's share of its last batch. One batch's count alone is too noisy. */
  readRate?: number;
}

interface Measure {
  name: string;
  value(load: ShardLoad): number | undefined;
  /** Whether an outlier is large enough to be more than chance. */
  isSignificant(load: ShardLoad): boolean;
  verb: string;
  format(value: number): string;
}

const SPREAD_REMEDY = "Salt the hot key, aggregate in two phases, or give the key a shard and a worker of its own.";

const MEASURES: Measure[] = [
  {
    name: "readRate",
    value: ({ readRate }) => readRate,
    isSignificant: ({ shard }) => (shard.records ?? 0) >= MIN_RECORDS,
    verb: "carries",
    format: (rate) => `${amount(rate)} records a second`,
  },
  {
    name: "lagRecords",
    value: ({ shard }) => shard.lagRecords,
    isSignificant: ({ shard: { lagRecords = 0, records }, worker }) =>
      records !== 0 && lagRecords >= MIN_RECORDS + USUAL_LAG_BATCHES * (records ?? 0) && !isCaughtUp(worker),
    verb: "is behind by",
    format: (records) => `${amount(records)} records`,
  },
  {
    name: "lagMs",
    value: ({ shard }) => shard.lagMs,
    isSignificant: ({ shard, worker }) =>
      (shard.lagMs ?? 0) > USUAL_LAG_BATCHES * worker.intervalMs && shard.records !== 0,
    verb: "is behind by",
    format: duration,
  },
  {
    name: "processingMs",
    value: ({ shard }) => shard.processingMs,
    isSignificant: ({ shard, worker }) => (shard.processingMs ?? 0) > worker.intervalMs / 2,
    verb: "takes",
    format: (ms) => `${duration(ms)} a batch`,
  },
];

/** Lag that is below this share of the minute's highest has turned. */
const TURNED_SHARE = 0.9;

function isLagFalling({ points }: WorkerView): boolean {
  const lag = ({ lagRecords, lagMs }: FigureValues = {}) => lagRecords ?? lagMs ?? 0;
  const [last, before] = [points.at(-1), points.at(-2)];
  return lag(last) < Math.max(lag(before), TURNED_SHARE * lag(last?.shown));
}

/** The shards of these workers that stand out, once for each measure that shows it. */
export function hotShardsAmong(
  { kinesis, shards: all }: View,
  workers: readonly WorkerView[],
): (Outlier<ShardLoad> & { measure: Measure })[] {
  const byReader = groupBy(all, ({ reader }) => reader);
  const loads = workers.flatMap((worker) => {
    const perRecord = recordsPerSecond(worker.recent) / sumBy(worker.detail.shards, ({ records = 0 }) => records);
    const isCatchingUp = (shard: ShardView) =>
      hasBacklog(shard, shard.records ?? 0, worker.intervalMs) && isLagFalling(worker);
    // A shard that is closed or catching up is draining its backlog, and one that stands still is stuck. None of them
    // says anything of hot keys.
    return (byReader.get(worker) ?? [])
      .filter((shard) => !isCatchingUp(shard))
      .filter((shard) => !shard.state && !isStill(shard) && kinesis?.shards?.get(shard.id)?.isOpen !== false)
      .map((shard): ShardLoad => {
        const isKnown = shard.records !== undefined && perRecord < Infinity;
        return { shard, worker, readRate: isKnown ? (shard.records ?? 0) * perRecord : undefined };
      });
  });
  // Beside shards that get nothing, any shard would look hot.
  const inUse = loads.filter(({ shard }) => shard.records !== 0 || shard.lagRecords || shard.lagMs);
  const peers = inUse.length > 1 ? inUse : loads;
  return MEASURES.flatMap((measure) => {
    const above = outliers(peers, measure.value, SKEW_FACTOR);
    const isMinority = above.length <= Math.max(1, MOST_HOT_SHARE * peers.length);
    const hot = isMinority
      ? above
      : outliers(
          above.map(({ item }) => item),
          measure.value,
          SKEW_FACTOR,
        );
    return hot.filter(({ item }) => measure.isSignificant(item)).map((outlier) => ({ ...outlier, measure }));
  });
}

/** The group's hot shards. A slow worker's shards are left out, since all of them lag. */
export function hotShards(view: View) {
  const slow = new Set(slowWorkers(view).map(({ item }) => item));
  return hotShardsAmong(
    view,
    view.present.filter((worker) => !slow.has(worker)),
  );
}

function detectHotShard(view: View): Detection | undefined {
  const hot = hotShards(view);
  if (!hot[0]) return undefined;
  const { item, value, median, measure } = hot[0];
  const others = [...new Set(hot.map((each) => each.item.shard.id))].slice(1);
  return {
    summary: `Shard ${quote(item.shard.id)} ${measure.verb} ${measure.format(value)}, against ${measure.format(median)} for its peers.${others.length > 0 ? ` Also hot: ${listNames(others)}.` : ""}`,
    evidence: { shard: item.shard.id, worker: item.worker.name, measure: measure.name, value, median },
    remedy: `${SPREAD_REMEDY} That helps new records only: a backlog stays on its shard.`,
  };
}

export const detectSkew: Rule = (view) => detectHotShard(view) ?? detectInStages(view, detectHotSubtask);
