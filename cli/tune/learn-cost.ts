// Shows a history to the `adaptive` estimator, as the service would in observe mode, and sums up what it learns.

import { learnedCost } from "../../shared/control/adaptive/adaptive.ts";
import type { LearnedCost } from "../../shared/control/adaptive/cost.ts";
import { allowance } from "../../shared/control/allowance.ts";
import { learn, NEW_CONTROL } from "../../shared/control/control.ts";
import type { Grant } from "../../shared/control/estimator.ts";
import { builtInEstimators as estimators } from "../../shared/control/estimators.ts";
import { withDefaults } from "../../shared/control/policy.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { type Past, reportOf } from "./history.ts";
import { quantile } from "./quantile.ts";

export interface Lesson {
  batch: Past;
  limits: Grant;
  cost?: LearnedCost;
}

export const succeeded = ({ records, failed }: Past): boolean => records > 0 && !failed;

export function lessonsOf(batches: Past[]): Lesson[] {
  const first = batches.find(succeeded);
  const initialRate = first && (first.records / first.batchIntervalMs) * SECOND_MS;
  const policy = withDefaults({ estimator: "adaptive", ...(initialRate && { initialRate }) });
  let control = NEW_CONTROL;
  const limitsAt = (intervalMs: number): Grant => {
    const { rate, maxRecords, limitedBy } = allowance(control, { policy, estimators, intervalMs, shards: [] });
    return { rate, maxRecords, limitedBy };
  };
  let limits = limitsAt(first?.batchIntervalMs ?? SECOND_MS);
  return batches.map((batch) => {
    ({ control } = learn(control, reportOf(batch), { policy, estimators, granted: limits }));
    limits = limitsAt(batch.batchIntervalMs);
    return { batch, limits, cost: learnedCost(control) };
  });
}

export interface Profile {
  usual: LearnedCost;
  /** False where the batches are too alike in size to show a fixed time. All of the time is then put down to records. */
  knowsFixedTime: boolean;
  /** For each lesson, how many times slower than usual the consumer was then. */
  slowdowns: number[];
  /** The slowdown of the slowest batches, and of the last few. */
  slow: number;
  latest: number;
  largestBatch: number;
}

export const MIN_BATCHES = 10;
/** The large batches must be this many times the small ones to show a fixed time. */
const MIN_SPREAD = 1.5;
const TAIL = 0.05;
/** A batch under this share of the usual size says little of a full one's speed. */
const SMALL = 0.25;
const LATEST_BATCHES = 5;
/** Records account for at least this share of a batch's time, or capacity would be endless. */
const LEAST_VARIABLE = 0.02;

export const timeOf = ({ fixedMs, perRecordMs }: LearnedCost, records: number): number =>
  fixedMs + perRecordMs * records;

const median = (values: number[]) => quantile(values, 0.5);
/** Clocks count whole milliseconds, so 0 stands for less than one. */
const measuredMs = ({ processingMs }: Past) => processingMs || 0.5;

/** Nothing if too few batches succeeded. */
export function profileOf(lessons: Lesson[]): Profile | undefined {
  const worked = lessons.filter(({ batch }) => succeeded(batch));
  if (worked.length < MIN_BATCHES) return undefined;
  const sizes = worked.map(({ batch }) => batch.records);
  const knowsFixedTime = quantile(sizes, 1 - TAIL) >= MIN_SPREAD * quantile(sizes, TAIL);
  const leastTelling = SMALL * median(sizes);
  const isTelling = (batch: Past) => succeeded(batch) && batch.records >= leastTelling;
  const telling = worked.map(({ batch }) => batch).filter(isTelling);

  // The estimator starts from a guess at the fixed time, which the first half of the batches corrects.
  const settled = worked.slice(Math.floor(worked.length / 2));
  const fixedMs = knowsFixedTime ? median(settled.flatMap(({ cost }) => cost?.fixedMs ?? [])) : 0;
  // Its time per record follows every change of speed. The usual one is what most batches took beyond the fixed time.
  const perRecordOf = (batch: Past) =>
    Math.max(measuredMs(batch) - fixedMs, LEAST_VARIABLE * measuredMs(batch)) / batch.records;
  const usual = { fixedMs, perRecordMs: median(telling.map(perRecordOf)) };

  const slowdownOf = (batch: Past) => measuredMs(batch) / timeOf(usual, batch.records);
  let slowdown = 1;
  return {
    usual,
    knowsFixedTime,
    slowdowns: lessons.map(({ batch }) => {
      if (isTelling(batch)) slowdown = slowdownOf(batch);
      return slowdown;
    }),
    slow: Math.max(1, quantile(telling.map(slowdownOf), 1 - TAIL)),
    latest: median(telling.slice(-LATEST_BATCHES).map(slowdownOf)),
    largestBatch: quantile(sizes, 1),
  };
}
