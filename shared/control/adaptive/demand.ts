// How the stream's arrivals compare with what the worker can do. Lag tells, in records or as an age.
import type { Report, Shard } from "../../contract/report.ts";
import { clamp, maxBy, sumBy } from "../../numbers.ts";
import type { Queue } from "./queue.ts";

const PRESSURE_GAIN = 0.15;
const MIN_PRESSURE = 0.1;
const MAX_PRESSURE = 3;
const SPARE_GAIN = 0.02;
/** However large a burst is, it counts against the spare capacity by no more than this. */
const MAX_SHORTFALL = 0.1;

export interface Demand {
  /** Arrivals over capacity, in the last few intervals. */
  pressure: number;
  /** The share of capacity that arrivals left unused, over many intervals. */
  spare: number;
  /** What waited at the last report, at the source and in the queue: in records, or in milliseconds of arrivals. */
  lag: number;
}

export interface Reading {
  report: Report;
  load: number;
  /** The load that fills an interval. */
  fullLoad: number;
  queue: Queue;
  isPerShard: boolean;
}

/** The lag, and how much of it a full batch takes away. */
function lagOf({ report: { shards, batchIntervalMs }, fullLoad, queue, isPerShard }: Reading, pressure: number) {
  const total = (lag: (shard: Shard) => number) =>
    isPerShard ? Math.max(0, maxBy(shards, lag)) * shards.length : sumBy(shards, lag);
  const isAge = shards.some((shard) => shard.lagMs !== undefined && shard.lagRecords === undefined);
  if (!isAge) return { lag: total((shard) => shard.lagRecords ?? 0) + queue.load, perBatch: fullLoad };
  const ageMs = total((shard) => shard.lagMs ?? 0) / shards.length;
  return { lag: ageMs + queue.batches * batchIntervalMs, perBatch: batchIntervalMs / pressure };
}

export const firstDemand = (reading: Reading): Demand => ({ pressure: 2, spare: 0, lag: lagOf(reading, 2).lag });

export function demandAfter(last: Demand, reading: Reading, elapsedMs: number): Demand {
  const { lag, perBatch } = lagOf(reading, last.pressure);
  const intervals = elapsedMs / reading.report.batchIntervalMs;
  const arrived = (lag - last.lag) / perBatch + reading.load / reading.fullLoad;
  const gain = Math.min(PRESSURE_GAIN, 1 / intervals);
  const pressure = clamp(last.pressure + gain * (arrived - last.pressure * intervals), MIN_PRESSURE, MAX_PRESSURE);
  return { pressure, spare: last.spare + SPARE_GAIN * (Math.max(-MAX_SHORTFALL, 1 - pressure) - last.spare), lag };
}

/** Full batches that wait at the source, beyond the one that arrives in any interval. */
export function backlogOf(demand: Demand, reading: Reading): number {
  return Math.max(0, demand.lag / lagOf(reading, demand.pressure).perBatch - 1 - reading.queue.batches);
}
