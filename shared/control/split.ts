// Divides a batch among shards. Shares follow lag, and a quiet shard keeps enough for a burst on it to be seen.
import type { Shard } from "../contract/report.ts";
import { minBy, sum, sumBy } from "../numbers.ts";
import { waterFill } from "./water-fill.ts";

/** The part of a batch that is spread evenly, whatever the lag. */
const EVEN_PART = 0.01;
/** An age becomes records at the pace at which its shard is read. Some of the mean pace keeps that from swinging. */
const OWN_PACE = 0.88;

export interface Split {
  /** Whole, and no more than the caps allow together. */
  records: number;
  shards: readonly Shard[];
  /** Whole records, by shard. */
  caps: readonly number[];
  /** Whole records that each shard gets as far as `records` and its cap allow. */
  floor: number;
  intervalMs: number;
  /** Counts up with each report, so that rounding favours each shard in turn. */
  turn: number;
}

/** Each shard's part of a batch of `records`. The parts are above zero, and add up to 1. */
export function weightsOf(shards: readonly Shard[], records: number, intervalMs: number): number[] {
  const meanRead = sumBy(shards, (shard) => shard.records ?? 0) / shards.length;
  // By the next read, about as much will have arrived as was just read.
  const demands = shards.map(({ records: read = 0, lagRecords, lagMs }) => {
    if (lagRecords !== undefined) return read + lagRecords;
    if (lagMs === undefined) return undefined;
    const perInterval = meanRead > 0 ? OWN_PACE * read + (1 - OWN_PACE) * meanRead : records / shards.length;
    return read + (lagMs / intervalMs) * perInterval;
  });
  const known = demands.filter((demand) => demand !== undefined);
  const usual = sum(known) / Math.max(1, known.length);
  const total = usual * shards.length;
  // Whatever the lag does not call for is spread evenly too, since any shard may be the next to need it.
  const evenPart = Math.max(EVEN_PART, 1 - total / records);
  return demands.map((demand) => ((1 - evenPart) * (demand ?? usual)) / (total || 1) + evenPart / shards.length);
}

/** Rounds each share up or down, keeping the sum. Every fraction is rounded up on some turn. */
function roundInTurns(shares: number[], { records, caps, turn }: Split): number[] {
  const smallest = minBy(shares, (share) => (share > 0 ? share : Infinity));
  let carried = smallest < 1 ? ((turn + 0.5) * smallest) % 1 : 0.5;
  let left = records - sumBy(shares, Math.floor);
  return shares.map((share, index) => {
    const whole = Math.floor(share);
    carried += share - whole;
    if (carried < 1 || left <= 0 || whole === caps[index]) return whole;
    carried--;
    left--;
    return whole + 1;
  });
}

export function split(batch: Split): number[] {
  const { records, shards, caps } = batch;
  if (records === 0) return shards.map(() => 0);
  const floor = Math.max(1, batch.floor);
  const floors = caps.map((cap) => Math.min(cap, floor));
  const floorsFit = sumBy(floors, (each) => each) <= records;
  const vessels = weightsOf(shards, records, batch.intervalMs).map((weight, index) => ({
    weight,
    floor: floorsFit ? (floors[index] ?? 0) : Math.min(floors[index] ?? 0, Math.floor(records / shards.length)),
    cap: caps[index] ?? 0,
  }));
  return roundInTurns(waterFill(records, vessels), batch);
}
