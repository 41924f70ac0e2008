import type { Limits } from "../shared/contract/limits.ts";
import type { HeldReportInput, ReportInput } from "../shared/contract/report.ts";
import { printable } from "../shared/printable.ts";
import type { HeadgateError } from "./errors.ts";

/** What a worker measured of one batch. */
export type BatchStats = Omit<HeldReportInput, "completedAt" | "shards"> & {
  stages?: ReportInput["stages"];
  shards?: ReadonlyMap<string | undefined, { records: number; bytes?: number }>;
};

/** Which record is meant, as far as its source can say. */
export interface RecordPlace {
  shard?: string;
  position?: string;
}

export type HeadgateEvent =
  | { type: "limits"; limits: Limits }
  | { type: "batch"; batch: BatchStats }
  | { type: "outage" | "refused"; error: HeadgateError }
  | { type: "fallback" | "untimed"; rate: number }
  | { type: "recovered" }
  | { type: "clock-stepped"; backMs: number }
  /** It has `attempts` and a place if the batch was one record. */
  | ({ type: "batch-failed"; error: unknown; attempts?: number } & RecordPlace)
  | ({ type: "dead-lettered" | "dead-letter-failed"; error: unknown } & RecordPlace)
  | { type: "commit-failed" | "source-failed"; error: unknown }
  | { type: "stalled" }
  | { type: "throttled" | "shard-claimed" | "shard-released" | "shard-lost" | "shard-finished"; shard: string }
  | { type: "gap-skipped"; shard: string; gapMs?: number; gapRecords?: number };

export type Emit = (event: HeadgateEvent) => void;

const describeRecord = ({ shard, position }: RecordPlace): string =>
  `${position === undefined ? "a record" : `record ${position}`}${shard === undefined ? "" : ` of shard ${shard}`}`;

function describeTrouble(event: HeadgateEvent): string | undefined {
  switch (event.type) {
    case "outage":
    case "refused":
      return event.error.message;
    case "fallback":
      return `No limits are in force. Reading at most ${Number(event.rate.toPrecision(3))} records a second.`;
    case "untimed":
      return `The rate stays at ${event.rate} a second, since nothing is timed. Call acquire(records, work).`;
    case "recovered":
      return "The service answers again.";
    case "clock-stepped":
      return `The host's clock stepped back ${Math.round(event.backMs / 1000)} s. Reading goes on.`;
    case "batch-failed":
      return event.attempts === undefined
        ? `The handler failed, and gets the records again: ${event.error}`
        : `The handler failed on ${describeRecord(event)} (attempt ${event.attempts}): ${event.error}`;
    case "dead-lettered":
      return `Gave ${describeRecord(event)} to deadLetter: ${event.error}`;
    case "dead-letter-failed":
      return `deadLetter failed on ${describeRecord(event)}, which stays in its place: ${event.error}`;
    case "stalled":
      return "The handler has long failed on everything. This worker offers its shards to the others.";
    case "commit-failed":
      return `A checkpoint was not written, so its records may come again: ${event.error}`;
    case "source-failed":
      return `The source failed, and tries again: ${event.error}`;
    case "shard-lost":
      return `This worker no longer holds ${event.shard}. Its next reader starts at the checkpoint.`;
    case "gap-skipped": {
      if ((event.gapMs ?? event.gapRecords) === undefined)
        return `${event.shard} was made anew, and is read from its start.`;
      const gap = event.gapMs === undefined ? `${event.gapRecords} records` : `${Math.round(event.gapMs / 1000)} s`;
      return `Skipped ${gap} of ${event.shard}, which had passed retention.`;
    }
    default:
      return undefined;
  }
}

/** The default listener: a line on stderr for each event that an operator should know of. */
export const logTrouble: Emit = (event) => {
  const warning = describeTrouble(event);
  if (warning) console.warn(`headgate: ${printable(warning)}`);
};

/** A fault in a listener must not stop the reading. */
export const guardListener =
  (listener: Emit): Emit =>
  (event) => {
    const warn = (error: unknown) => console.warn(`headgate: onEvent failed on "${event.type}":`, error);
    (async () => listener(event))().catch(warn);
  };
