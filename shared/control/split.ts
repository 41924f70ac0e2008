// Divides a batch among shards. Shares follow lag, and a quiet shard keeps enough for a burst on it to be seen.
import type { Shard } from "../contract/report.ts";
import { minBy, sumBy } from "../numbers.ts";
import { waterFill } from "./water-fill.ts";

/** The part of a batch that is spread evenly, whatever the lag. */
const EVEN_PART = 0.05;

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

function weightsOf({ records, shards, intervalMs }: Split): number[] {
  const evenShare = records / shards.length;
  const lags = shards.map(
    ({ lagRecords, lagMs }) => lagRecords ?? (lagMs === undefined ? undefined : (lagMs / intervalMs) * evenShare),
  );
  const known = lags.filter((lag) => lag !== undefined);
  const usualLag = sumBy(known, (lag) => lag) / Math.max(1, known.length);
  const totalLag = usualLag * shards.length;
  // Whatever the lag does not call for is spread evenly too, since any shard may be the next to need it.
  const evenWeight = Math.max(records - totalLag, EVEN_PART * totalLag) / shards.length;
  return lags.map((lag) => (lag ?? usualLag) + evenWeight);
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
  const vessels = weightsOf(batch).map((weight, index) => ({
    weight,
    floor: floorsFit ? (floors[index] ?? 0) : Math.min(floors[index] ?? 0, Math.floor(records / shards.length)),
    cap: caps[index] ?? 0,
  }));
  return roundInTurns(waterFill(records, vessels), batch);
}
