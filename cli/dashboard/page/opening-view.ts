// Which charts a group's page opens with, when its address does not say.
import type { Status, WorkerStatus } from "../../../shared/contract/status.ts";
import { maxBy } from "../../../shared/numbers.ts";
import { MINUTE_MS } from "../../../shared/time.ts";
import { BATCHES } from "./batch-charts.tsx";
import { blamedWorker } from "./blame.ts";
import { BY_BATCH, BY_MINUTE, type Range } from "./range.ts";

/** The most workers whose batches are combined, since each takes one call. */
export const MAX_COMBINED_WORKERS = 8;
/** Batches that span fewer minutes than this are too few to show how trouble began. */
const MIN_SPAN_MINUTES = 10;

const batchesSpanMs = (workers: WorkerStatus[]): number => BATCHES * maxBy(workers, (each) => each.batchIntervalMs);

/** The workers that reported within the time that the charts by batch cover. */
export function recentWorkers(workers: WorkerStatus[]): WorkerStatus[] {
  const from = maxBy(workers, ({ lastReportAt }) => lastReportAt) - batchesSpanMs(workers);
  return workers.filter(({ lastReportAt }) => lastReportAt >= from);
}

export const isContinuous = ({ workers }: Status): boolean =>
  workers.length > 0 && workers.every((each) => each.continuous);

export function openingView(status: Status): { range: Range; worker?: string } {
  const { series, workers, cause } = status;
  if (workers.length === 0 || isContinuous(status)) return { range: BY_MINUTE };
  const canCombine = recentWorkers(workers).length <= MAX_COMBINED_WORKERS;
  const worker = !canCombine || cause === "slow-worker" ? blamedWorker(status) : undefined;
  if (worker) return { range: BY_BATCH, worker };
  const minutesTellMore = canCombine
    ? series.length >= MIN_SPAN_MINUTES && batchesSpanMs(workers) < MIN_SPAN_MINUTES * MINUTE_MS
    : series.length > 1;
  return { range: minutesTellMore ? BY_MINUTE : BY_BATCH };
}
