// One part is unlike its peers: a worker, a shard or a subtask.

import { USUAL_LAG_BATCHES } from "../../contract/lag.ts";
import type { Shard } from "../../contract/report.ts";
import { sumBy } from "../../numbers.ts";
import { capacityOf, isCaughtUp } from "../figures.ts";
import { type Found, firstIn, type Rule } from "../rule.ts";
import { readRateOf, shareOf } from "../timeline.ts";
import type { View, WorkerView } from "../view.ts";
import { amount, duration, listed, percent, quoted, who } from "../words.ts";

const SKEW_FACTOR = 3;
const SLOW_FACTOR = 1.8;
/** Counts below this differ threefold by chance. */
const MIN_RECORDS = 30;
/** A slow worker is this much busier than its peers, or else it is the one that is behind. */
const BUSIER_FACTOR = 1.2;

interface Outlier<T> {
  item: T;
  value: number;
  /** Of the others. */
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

const utilizationOf = ({ recent }: WorkerView): number => shareOf(recent.processingMs, recent);

/**
 * A worker with little to do is slow over each record too, as its batches are mostly fixed cost, but it is not busy.
 * So is one that waits for its largest shard, but that shard stands out among its own.
 */
function slowWorkers(view: View): Outlier<WorkerView>[] {
  const { present } = view;
  const msPerRecord = ({ recent }: WorkerView) =>
    recent.batches >= 3 && recent.records > 0 ? recent.processingMs / recent.records : undefined;
  const busier = new Set(outliers(present, utilizationOf, BUSIER_FACTOR).map(({ item }) => item));
  const asBusy = new Set(outliers(present, utilizationOf, 1 / BUSIER_FACTOR).map(({ item }) => item));
  return outliers(present, msPerRecord, SLOW_FACTOR).filter(
    ({ item }) => (busier.has(item) || (asBusy.has(item) && !isCaughtUp(item))) && hotAmong(view, [item]).length === 0,
  );
}

export const slowWorker: Rule = (view) =>
  firstIn(slowWorkers(view), ({ item: worker, value, median }) => ({
    summary: `${who(worker)} takes ${amount(value / median)} times as long per record as its peers, and is busy ${percent(utilizationOf(worker))} of the time.`,
    evidence: { worker: worker.name, msPerRecord: value, peersMsPerRecord: median, capacity: capacityOf(worker) },
    remedy: "Replace its host, or look there for a noisy neighbour, a failing disk or a different configuration.",
  }));

interface Held {
  shard: Shard;
  worker: WorkerView;
  /** Its part of the last batch, at the worker's recent rate: one batch may be far larger than the next. */
  readRate?: number;
}

interface Measure {
  name: string;
  of(held: Held): number | undefined;
  /** Whether an outlier is large enough to be more than chance. */
  counts(held: Held): boolean;
  verb: string;
  words(value: number): string;
}

const SPREAD_REMEDY = "Salt the hot key, aggregate in two phases, or give the key a shard and a worker of its own.";

const MEASURES: Measure[] = [
  {
    name: "readRate",
    of: ({ readRate }) => readRate,
    counts: ({ shard }) => (shard.records ?? 0) >= MIN_RECORDS,
    verb: "carries",
    words: (rate) => `${amount(rate)} records a second`,
  },
  {
    name: "lagRecords",
    of: ({ shard }) => shard.lagRecords,
    counts: ({ shard: { lagRecords = 0, records = 0 }, worker }) =>
      lagRecords >= MIN_RECORDS + USUAL_LAG_BATCHES * records && !isCaughtUp(worker),
    verb: "is behind by",
    words: (records) => `${amount(records)} records`,
  },
  {
    name: "lagMs",
    of: ({ shard }) => shard.lagMs,
    counts: ({ shard, worker }) => (shard.lagMs ?? 0) > USUAL_LAG_BATCHES * worker.intervalMs && shard.records !== 0,
    verb: "is behind by",
    words: duration,
  },
  {
    name: "processingMs",
    of: ({ shard }) => shard.processingMs,
    counts: ({ shard, worker }) => (shard.processingMs ?? 0) > worker.intervalMs / 2,
    verb: "takes",
    words: (ms) => `${duration(ms)} a batch`,
  },
];

/** The shards of these workers that stand out, once for each measure that shows it. */
export function hotAmong({ kinesis }: View, workers: readonly WorkerView[]): (Outlier<Held> & { measure: Measure })[] {
  const held = workers.flatMap((worker) => {
    const { shards } = worker.detail;
    const perRecord = readRateOf(worker.recent) / sumBy(shards, ({ records = 0 }) => records);
    // A closed shard drains its backlog through no fault of its keys.
    return shards
      .filter(({ id, state }) => !state && kinesis?.shards?.get(id)?.isOpen !== false)
      .map((shard): Held => {
        const isKnown = shard.records !== undefined && perRecord < Infinity;
        return { shard, worker, readRate: isKnown ? (shard.records ?? 0) * perRecord : undefined };
      });
  });
  return MEASURES.flatMap((measure) =>
    outliers(held, measure.of, SKEW_FACTOR)
      .filter(({ item }) => measure.counts(item))
      .map((outlier) => ({ ...outlier, measure })),
  );
}

/** A slow worker's shards are left out, since all of them lag. */
export function hotShards(view: View) {
  const slow = new Set(slowWorkers(view).map(({ item }) => item));
  return hotAmong(
    view,
    view.present.filter((worker) => !slow.has(worker)),
  );
}

function skewedShard(view: View): Found | undefined {
  const hot = hotShards(view);
  if (!hot[0]) return undefined;
  const { item, value, median, measure } = hot[0];
  const others = [...new Set(hot.map((each) => each.item.shard.id))].slice(1);
  return {
    summary: `Shard ${quoted(item.shard.id)} ${measure.verb} ${measure.words(value)}, against ${measure.words(median)} for its peers.${others.length > 0 ? ` Also hot: ${listed(others)}.` : ""}`,
    evidence: { shard: item.shard.id, worker: item.worker.name, measure: measure.name, value, median },
    remedy: `${SPREAD_REMEDY} That helps new records only: a backlog stays on its shard.`,
  };
}

function skewedSubtask(worker: WorkerView): Found | undefined {
  return firstIn(worker.detail.stages ?? [], ({ name, subtasks = [] }) => {
    const numbered = subtasks.map((subtask, index) => ({ ...subtask, index }));
    const byRecords = outliers(numbered, (each) => each.numRecordsInPerSecond, SKEW_FACTOR).find(
      ({ value }) => value >= MIN_RECORDS,
    );
    const hot =
      byRecords ??
      outliers(numbered, (each) => each.busyTimeMsPerSecond, SKEW_FACTOR).find(({ value }) => value >= 500);
    if (!hot) return undefined;
    const { item, value, median } = hot;
    const measure = byRecords ? "numRecordsInPerSecond" : "busyTimeMsPerSecond";
    const load = byRecords
      ? `takes in ${amount(value)} records a second, against ${amount(median)}`
      : `is busy ${percent(value / 1000)} of the time, against ${percent(median / 1000)}`;
    return {
      summary: `Subtask ${item.index} of stage ${quoted(name)} ${load} for its peers.`,
      evidence: { stage: name, subtask: item.index, worker: worker.name, measure, value, median },
      remedy: SPREAD_REMEDY,
    };
  });
}

export const skew: Rule = (view) => skewedShard(view) ?? firstIn(view.present, skewedSubtask);
