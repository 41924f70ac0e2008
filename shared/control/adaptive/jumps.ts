// Moves the cost curve to a jump: a batch that the filters cannot explain.
//
// A jump has two explanations. The worker's speed has changed. Or, if the batch is of another size than the typical
// one, the fixed time is larger than was thought: a small batch is then surprisingly slow, and a large one surprisingly
// fast.
import { CHOSEN, TUNED } from "./constants.ts";
import { type CostCurve, timeForLoad } from "./cost-curve.ts";
import { type CostFilter, costCurve, fixedTimeError, type Measurement, startFilter } from "./cost-filter.ts";

interface Explanation {
  fixedMs: number;
  /** How far the fixed time may be from that. */
  uncertaintyMs: number;
  bend: number;
}

/** The fixed time of a straight line through the typical batch and this one. Neither batch can be shorter than it. */
function fixedMsOfLine({ typicalLoad, typicalMs }: CostCurve, { load, ms }: Measurement): number {
  return Math.min(ms, typicalMs, typicalMs - (ms - typicalMs) / (load / typicalLoad - 1));
}

/**
 * The cautious explanation is that records have become slow, or large batches have. But cutting a batch does not cut
 * its fixed time. So a small batch that is slow puts the fixed time in doubt, or the limit would shrink for ever. So
 * does any slow batch of an elastic worker, for which a needless cut is the worse mistake.
 */
function explainSlowBatch(curve: CostCurve, jump: Measurement): Explanation {
  const { fixedMs, typicalMs, typicalLoad } = curve;
  const size = jump.load / typicalLoad;
  const isSmall = size < CHOSEN.deepCutShare || jump.load < CHOSEN.fewRecords;
  const neededBend = Math.log((jump.ms - fixedMs) / (typicalMs - fixedMs)) / Math.log(size) - 1;
  return {
    fixedMs,
    uncertaintyMs: isSmall || jump.isElastic ? jump.ms - timeForLoad(curve, jump.load) : 0,
    bend: size > CHOSEN.otherSize && neededBend < CHOSEN.maxBend ? neededBend : curve.bend,
  };
}

/** The cautious explanation is that the fixed time has shrunk too. A large batch that is fast speaks against it. */
function explainFastBatch(curve: CostCurve, jump: Measurement): Explanation {
  const shrunkMs = (curve.fixedMs * jump.ms) / timeForLoad(curve, jump.load);
  const isLarger = jump.load > CHOSEN.otherSize * curve.typicalLoad;
  const missedMs = isLarger ? Math.max(0, fixedMsOfLine(curve, jump) - shrunkMs) : 0;
  return { fixedMs: shrunkMs + TUNED.missedFixedShare * missedMs, uncertaintyMs: 0, bend: 0 };
}

export function followJump(filter: CostFilter, jump: Measurement, noise: number): CostFilter {
  const curve = costCurve(filter);
  const explain = jump.ms > timeForLoad(curve, jump.load) ? explainSlowBatch : explainFastBatch;
  const { fixedMs, uncertaintyMs, bend } = explain(curve, jump);
  return startFilter(jump, fixedMs, Math.min(jump.ms, Math.max(uncertaintyMs, fixedTimeError(filter))), noise, bend);
}
