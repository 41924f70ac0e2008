// The state is written with every report and billed by size, so it is stored as a list of 32-bit floats, in base64.
// The list is read by position: a change of layout needs a new `STATE_VERSION`, and an upgrade from the one before.
import type { CostFilter } from "./cost-filter.ts";
import type { Vector } from "./kalman.ts";
import type { Model } from "./model.ts";
import type { LearnedState, State } from "./state.ts";
import type { SplitTrial } from "./tasks.ts";
import type { TinyBatches } from "./tiny-batches.ts";

export const STATE_VERSION = 3;

const FLOAT_BYTES = 4;
const MAX_FLOATS = 64;
// One buffer serves every call, since allocating it would cost more than the filter's arithmetic.
const bytes = Buffer.alloc(FLOAT_BYTES * MAX_FLOATS);
const floats = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

function encodeFloats(numbers: readonly number[]): string {
  for (let index = 0; index < numbers.length; index++) floats.setFloat32(FLOAT_BYTES * index, numbers[index] ?? 0);
  return bytes.toString("base64", 0, FLOAT_BYTES * numbers.length);
}

function decodeFloats(stored: string): number[] {
  const length = bytes.write(stored, "base64");
  const numbers: number[] = [];
  for (let offset = 0; offset < length; offset += FLOAT_BYTES) numbers.push(floats.getFloat32(offset));
  return numbers;
}

/** The covariance is symmetric, so only its upper half is kept. */
function writeFilter(list: number[], { mean, covariance }: CostFilter): void {
  list.push(mean[0], mean[1], covariance[0][0], covariance[0][1], covariance[1][1]);
}

function readFilter(next: () => number, typicalLoad: number, bend: number): CostFilter {
  const mean: Vector = [next(), next()];
  const top: Vector = [next(), next()];
  return { mean, covariance: [top, [top[1], next()]], typicalLoad, bend };
}

/** A trial by lag is stored as its share, which lies between these two. */
const [EVEN_TRIAL, NO_TRIAL] = [0, 1];

function trialAsNumber(trial: SplitTrial | undefined): number {
  return trial === "even" ? EVEN_TRIAL : (trial?.share ?? NO_TRIAL);
}

function trialFromNumber(stored: number): SplitTrial | undefined {
  if (stored === NO_TRIAL) return undefined;
  return stored === EVEN_TRIAL ? "even" : { share: stored };
}

function writeLearned(list: number[], { arrivals, model }: LearnedState): void {
  const { imm, noise, tasks, pauses, jump, tinyBatches } = model;
  list.push(arrivals.pressure, arrivals.spare, arrivals.lag, arrivals.backlog);
  list.push(imm.steady.typicalLoad, imm.steady.bend, imm.driftChance);
  writeFilter(list, imm.steady);
  writeFilter(list, imm.drifting);
  list.push(noise.deviation, noise.batches, noise.misfit);
  list.push(tasks.odds, tasks.skew, trialAsNumber(tasks.trial));
  list.push(pauses.since, pauses.gap, pauses.ms, Number(pauses.isRegular));
  // A model has a jump or tiny batches, never both, so the length of the list tells which.
  if (jump) list.push(jump.load, jump.ms, jump.intervalMs, Number(jump.isElastic ?? false));
  else if (tinyBatches) {
    list.push(tinyBatches.count, tinyBatches.meanLoad, tinyBatches.meanMs);
    list.push(tinyBatches.loadVariance, tinyBatches.msVariance, tinyBatches.covariance, tinyBatches.formerFixedMs);
  }
}

const JUMP_FLOATS = 4;

const readTinyBatches = (next: () => number): TinyBatches => ({
  count: next(),
  meanLoad: next(),
  meanMs: next(),
  loadVariance: next(),
  msVariance: next(),
  covariance: next(),
  formerFixedMs: next(),
});

export function packState(state: State): string {
  const { ceiling, queue, failures } = state;
  const list = [ceiling.rate, ceiling.growth, ceiling.wait, ceiling.nextWait];
  list.push(queue.overrunMs, queue.batches, queue.load, Number(queue.isPollLoop));
  list.push(failures.streak, failures.meanStreak, failures.meanIdle, failures.goodRecords);
  list.push(failures.unexplained.streak, failures.unexplained.records, failures.unexplained.idle);
  const earlyLength = list.length;
  if (state.model) writeLearned(list, state);
  // Absurd reports can drive a filter past what a float holds. The cost is then learned anew.
  const fitsInFloats = list.every((number) => Number.isFinite(Math.fround(number)));
  return encodeFloats(fitsInFloats ? list : list.slice(0, earlyLength));
}

export function unpackState(stored: string): State {
  const numbers = decodeFloats(stored);
  let position = 0;
  const next = () => numbers[position++] ?? Number.NaN;

  const ceiling = { rate: next(), growth: next(), wait: next(), nextWait: next() };
  const queue = { overrunMs: next(), batches: next(), load: next(), isPollLoop: next() === 1 };
  const failures = {
    streak: next(),
    meanStreak: next(),
    meanIdle: next(),
    goodRecords: next(),
    unexplained: { streak: next(), records: next(), idle: next() },
  };
  if (position === numbers.length) return { ceiling, queue, failures };

  const arrivals = { pressure: next(), spare: next(), lag: next(), backlog: next() };
  const [typicalLoad, bend, driftChance] = [next(), next(), next()];
  const model: Model = {
    imm: { steady: readFilter(next, typicalLoad, bend), drifting: readFilter(next, typicalLoad, bend), driftChance },
    noise: { deviation: next(), batches: next(), misfit: next() },
    tasks: { odds: next(), skew: next(), trial: trialFromNumber(next()) },
    pauses: { since: next(), gap: next(), ms: next(), isRegular: next() === 1 },
  };
  const left = numbers.length - position;
  if (left > JUMP_FLOATS) model.tinyBatches = readTinyBatches(next);
  else if (left > 0) model.jump = { load: next(), ms: next(), intervalMs: next(), isElastic: next() === 1 };
  return { ceiling, queue, failures, model, arrivals };
}

/** Version 1 had two more variables in each filter, no failures, no backlog, and a flag in place of the trial. */
function upgradeFromVersion1(stored: string): string {
  const old = decodeFloats(stored);
  const take = (count: number) => old.splice(0, count);
  const early = [...take(6), 0, 0, 0, 0, 0];
  if (old.length === 0) return encodeFloats(early);

  const [arrivals, typicalLoad, driftChance] = [take(3), take(1), take(1)];
  const [steady, drifting] = [take(14), take(14)];
  const [noise, tasks] = [take(3), take(3)];
  // A filter was its mean [fixed, typical, bend, trend], then the upper half of its covariance, row by row.
  const bend = steady.slice(2, 3);
  const keptPositions = [0, 1, 4, 5, 8];
  const narrow = (filter: number[]) => filter.filter((_, position) => keptPositions.includes(position));
  const imm = [...typicalLoad, ...bend, ...driftChance, ...narrow(steady), ...narrow(drifting)];
  return encodeFloats([...early, ...arrivals, 0, ...imm, ...noise, ...tasks.with(2, NO_TRIAL), ...old]);
}

/**
 * Version 2 had no waits for growth, and kept other things of the failures. Their streak and the good size carry over.
 */
function upgradeFromVersion2(stored: string): string {
  const old = decodeFloats(stored);
  return encodeFloats(old.toSpliced(7, 4, 0, 0, old[9] ?? 0, 0, 0, 0).toSpliced(2, 0, 0, 0));
}

export const upgradeState = (stored: unknown, fromVersion: number): string =>
  upgradeFromVersion2(fromVersion === 1 ? upgradeFromVersion1(String(stored)) : String(stored));
