// One round of the search as the whole fleet saw it, from the samples in the sink's ledger.
import { maxBy, quantile, sumBy } from "../../numbers.ts";
import type { Reservation } from "../ledger.ts";
import { SINK } from "./constants.ts";
import { excessFailures, type Load, totalLoad } from "./load.ts";

export interface Fleet {
  load: Load;
  workers: number;
  /** The share of the workers that have done a batch in this round. */
  heard: number;
  /** How many batches most of them have done in it. */
  batches: number;
  /** Some have not been heard at all, and may still be in the middle of a long batch. */
  hasUnheard: boolean;
  /** How many of them are slower than they have been. */
  slowed: number;
  /** Whether that is so of any worker: failures fall on it far more than is fair, the cap holds it back, it lags. */
  isStarving: boolean;
  isCapped: boolean;
  isBehind: boolean;
  /** The workers begin their batches at nearly the same moment. */
  isInLockstep: boolean;
  /** A cap below this would not give each worker one record a batch. */
  leastCap: number;
}

/** A round does not wait for this share of the workers, which may have crashed. */
const UNAWAITED_SHARE = 0.2;
/**
 * Nor does it wait for any that are this many batches behind the first. A batch in a collapse can take nearly as long.
 */
const MAX_BATCHES_BEHIND = 90;

const LOCKSTEP = 0.9;

/** The length of the mean of the phases, as points on a circle: 1 if they are all alike, and near 0 if spread evenly. */
const concentration = (phases: number[]): number =>
  Math.hypot(
    sumBy(phases, (phase) => Math.sin(2 * Math.PI * phase)),
    sumBy(phases, (phase) => Math.cos(2 * Math.PI * phase)),
  ) / phases.length;

const expectedRate = ({ holdings: [holding] }: Reservation): number => Math.min(holding?.want ?? 0, holding?.rate ?? 0);

/** `reservations` has each worker's newest. At least `roster` workers are waited for, even if not yet in the ledger. */
export function surveyFleet(reservations: Reservation[], round: number, roster: number, intervalMs: number): Fleet {
  const heard = reservations.filter(({ sample }) => sample?.round === round && sample.batches > 0);
  const samples = heard.flatMap(({ sample }) => sample ?? []);
  const counts = Array.from({ length: Math.max(roster, reservations.length) }, (_, at) => samples[at]?.batches ?? 0);
  const overdue = maxBy(counts, (count) => count) - MAX_BATCHES_BEHIND;
  const heardRate = sumBy(heard, expectedRate);
  const byCount = reservations.length / Math.max(1, heard.length);
  // Those not yet heard are taken to send what they cruise, unless that is out of all proportion to their number.
  const scale = heardRate > 0 ? Math.min(sumBy(reservations, expectedRate) / heardRate, 1.5 * byCount) : 1;
  const loads = samples.map(({ load }) => load);
  return {
    load: totalLoad(loads, scale),
    workers: reservations.length,
    heard: heard.length / reservations.length,
    batches: Math.max(quantile(counts, UNAWAITED_SHARE), overdue),
    hasUnheard: samples.length < counts.length && overdue < 0,
    slowed: samples.filter(({ isSlowed }) => isSlowed).length,
    isStarving: loads.some((load) => excessFailures(load, SINK.toleratedWorkerFailures) > SINK.spared),
    isInLockstep: concentration(samples.map(({ startPhase }) => startPhase)) > LOCKSTEP,
    isCapped: samples.some(({ isCapped }) => isCapped),
    isBehind: samples.some(({ isBehind }) => isBehind),
    leastCap: (reservations.length * 1000) / intervalMs,
  };
}
