import { lagOf } from "../../shared/contract/lag.ts";
import { parse } from "../../shared/contract/problem.ts";
import { progressToBatch, sinceLastTriggerMs, sparkProgressSchema } from "../../shared/spark/progress.ts";
import type { Row } from "./rows.ts";

/** The batch that a Structured Streaming progress event tells of. */
export function progressRow(event: unknown): Row {
  const progress = parse(sparkProgressSchema, event);
  const { shards, completedAt, records, processingMs, checkpointMs } = progressToBatch(progress);
  return {
    completedAt,
    records,
    processingMs,
    checkpointMs,
    schedulingDelayMs: 0,
    worker: progress.name ?? progress.id,
    sinceLastTriggerMs: sinceLastTriggerMs(progress),
    shards: shards.length > 0 ? shards : undefined,
    lagRecords: lagOf(shards).lagRecords,
  };
}
