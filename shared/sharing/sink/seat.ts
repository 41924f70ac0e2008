// A worker's place in a running search: which round it is in, and what it has done in that round.
import type { Report } from "../../contract/report.ts";
import type { Phase, Search } from "./plan.ts";
import { type Stagger, startPhase } from "./stagger.ts";

/** What each renewal sets. */
export interface SeatTerms {
  /** How much more work it does before it posts a sample. */
  postInMs: number;
  /** Under a cap with other workers: how far into each interval its batches should begin, from 0 to 1. */
  slot?: number;
  stagger?: Stagger;
}

export interface Seat extends SeatTerms {
  round: number;
  phase: Phase;
  /** See brake.ts. */
  mostInFlight?: number;
  /** The search's, for status. */
  learnedRate?: number;
  /** How many batches it has done in the round, and how many of them since the cap last held it back. */
  batches: number;
  uncappedBatches: number;
  /** Its next batch shares the sink with those from before a cut or a change of stride, and so is not measured. */
  isSettling: boolean;
  /** Where in their interval its batches begin. */
  startPhase: number;
}

/** `isMeasured` says whether the worker has already done batches. They count in the first round, which has no cap. */
export function newSeat(
  { round, phase, learnedRate }: Search,
  terms: SeatTerms,
  last: Seat | undefined,
  isMeasured: boolean,
): Seat {
  return {
    ...terms,
    round,
    phase,
    learnedRate,
    batches: phase === "listen" && isMeasured ? 1 : 0,
    uncappedBatches: 0,
    isSettling: phase === "drain" || terms.stagger?.stride !== last?.stagger?.stride,
    startPhase: last?.startPhase ?? 0,
  };
}

export const noteStart = (seat: Seat, startedAt: number, intervalMs: number): Seat => ({
  ...seat,
  startPhase: startPhase(startedAt, intervalMs, seat.stagger && seat.startPhase),
  isSettling: false,
});

export const countBatch = (seat: Seat, report: Report, isCapped: boolean): Seat => ({
  ...seat,
  batches: seat.batches + 1,
  uncappedBatches: isCapped ? 0 : seat.uncappedBatches + 1,
  postInMs: Math.floor(seat.postInMs - Math.max(report.processingMs, report.batchIntervalMs)),
});
