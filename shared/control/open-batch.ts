// In observe mode nothing may hold a worker back, but a read loop still needs a size for its batches. So it gets one
// that it does not fill. The service works that out, and so does a client that cannot reach it.
import type { Report } from "../contract/report.ts";

/** As many as a Kafka consumer polls by default. */
export const LEAST_OPEN_BATCH = 500;
/** A batch that takes this many intervals leaves its worker no idle time, so a larger one would gain nothing. */
const FULL_INTERVALS = 2;
const MOST_GROWTH = 4;

export type TimedRecords = Pick<Report, "records" | "processingMs">;

export function openBatchSize({ records, processingMs }: TimedRecords, intervalMs: number): number {
  const growth = Math.min(MOST_GROWTH, Math.max(1, (FULL_INTERVALS * intervalMs) / processingMs));
  return Math.max(LEAST_OPEN_BATCH, Math.ceil(growth * records));
}
