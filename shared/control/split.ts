// Divides a batch among shards. Shares follow lag, and a quiet shard keeps enough for a burst on it to be seen.
import type { Shard } from "../contract/report.ts";
import { clamp, sum, sumBy, wholePart } from "../numbers.ts";
import { waterFill } from "./water-fill.ts";

/** The part of a batch that is spread evenly, whatever the lag. */
const EVEN_PART = 0.01;
/** An age becomes records at the pace at which its shard is read. Some of the mean pace keeps that from swinging. */
const OWN_PACE = 0.88;
/** A shard that tells no lag wants at least this many times what it read, or a busy one could never show it. */
const UNKNOWN_BATCHES = 2;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

export interface Split {
  /** Whole, and no more than the caps allow together. */
  records: number;
  shards: readonly Shard[];
  /** By shard: whole records, or a fraction below 1, which allows one record on that share of the turns. */
  caps: readonly number[];
  /** Whole records that each shard gets as far as `records` and its cap allow. */
  floor: number;
  intervalMs: number;
  /** Counts up with each report, so that rounding favours each shard in turn. */
  turn: number;
}

/** What each shard will have waiting at the next read: its lag, and about as much again as was just read. */
function demandsOf(shards: readonly Shard[], records: number, intervalMs: number): number[] {
  const meanRead = sumBy(shards, (shard) => shard.records ?? 0) / shards.length;
  const paceOf = ({ records: read = 0 }: Shard) =>
    meanRead > 0 ? OWN_PACE * read + (1 - OWN_PACE) * meanRead : records / shards.length;
  const isKnown = ({ lagRecords, lagMs }: Shard) => (lagRecords ?? lagMs) !== undefined;
  const demandOf = (shard: Shard) =>
    (shard.records ?? 0) + (shard.lagRecords ?? ((shard.lagMs ?? 0) / intervalMs) * paceOf(shard));
  if (shards.every(isKnown)) return shards.map(demandOf);

  // A shard whose lag is unknown is taken to be as many batches behind as the others are.
  const known = shards.filter(isKnown);
  const batches = Math.max(sumBy(known, demandOf) / sumBy(known, paceOf) || 0, meanRead > 0 ? UNKNOWN_BATCHES : 0);
  return shards.map((shard) => (isKnown(shard) ? demandOf(shard) : batches * paceOf(shard)));
}

/** Each shard's part of a batch of `records`. The parts are above zero, and add up to 1. */
export function weightsOf(shards: readonly Shard[], records: number, intervalMs: number): number[] {
  const demands = demandsOf(shards, records, intervalMs);
  const total = sum(demands);
  // Whatever the lag does not call for is spread evenly too, since any shard may be the next to need it.
  const evenPart = Math.max(EVEN_PART, 1 - total / records);
  return demands.map((demand) => ((1 - evenPart) * demand) / (total || 1) + evenPart / shards.length);
}

const greatestDivisor = (a: number, b: number): number => (b === 0 ? a : greatestDivisor(b, a % b));

/**
 * Where rounding starts on this turn, from 0 to 1. Its step takes equal shards round in order, and the golden ratio
 * moves it about within each step, so that no fraction is too small to be reached.
 */
function startOf({ records, shards, turn }: Split): number {
  const cell = greatestDivisor(records, shards.length);
  const step = ((turn % shards.length) * (records % shards.length)) % shards.length;
  return (step + cell * (((turn + 0.5) * GOLDEN_RATIO) % 1)) / shards.length;
}

/** Rounds each share up or down, as often as its fraction says. */
function roundInTurns(shares: number[], batch: Split): number[] {
  let carried = startOf(batch);
  return shares.map((share) => {
    carried = (carried % 1) + (share % 1);
    return Math.floor(share) + Math.floor(carried);
  });
}

/** Where the floors do not all fit, the highest are cut first. */
function floorsOf({ records, caps, floor }: Split): number[] {
  const floors = caps.map((cap) => Math.floor(Math.min(cap, Math.max(1, floor))));
  if (sum(floors) <= records) return floors;
  const even = waterFill(
    records,
    floors.map((cap) => ({ weight: 1, floor: 0, cap })),
  );
  return even.map(wholePart);
}

export function split(batch: Split): number[] {
  const { records, shards, caps } = batch;
  if (records === 0) return shards.map(() => 0);
  const floors = floorsOf(batch);
  const vessels = weightsOf(shards, records, batch.intervalMs).map((weight, index) => ({
    weight,
    floor: floors[index] ?? 0,
    cap: caps[index] ?? 0,
  }));
  const shares = roundInTurns(waterFill(records, vessels), batch);

  // Floating-point error can leave a record over or short.
  let left = records - sum(shares);
  return vessels.map(({ floor, cap }, index) => {
    const share = shares[index] ?? 0;
    const corrected = clamp(share + left, floor, Math.ceil(cap));
    left -= corrected - share;
    return corrected;
  });
}
