import * as z from "zod";
import { MAX_FAULT_LENGTH } from "./source-fault.ts";
import { type Stage, stagesSchema } from "./stages.ts";
import { count, durationMs, id, instant, intervalMs, workerId } from "./values.ts";

export const MAX_SHARDS = 10_000;
export const MAX_EARLIER_REPORTS = 1000;
export const DEFAULT_WORKER = "default";

// A consumer can see a negative lag if it fetched the end of the log before its own position. That counts as no lag.
// Null, or no value, is unknown lag.
const lag = (unit: z.ZodNumber) =>
  unit.nullish().transform((value) => (value == null ? undefined : Math.max(0, value)));

export const shardSchema = z.strictObject({
  records: count.optional(),
  bytes: count.optional(),
  processingMs: durationMs.optional(),
  lagRecords: lag(z.int()).optional(),
  lagMs: lag(z.number().max(Number.MAX_SAFE_INTEGER)).optional(),
  state: z.enum(["waiting", "finished"]).optional().describe("Waiting for its parent, or read to its end"),
  failing: z
    .strictObject({ position: id.optional(), attempts: count })
    .optional()
    .describe("The record that the handler keeps failing on, and which holds up this shard"),
});

/** One shard's part in a report. */
export type Shard = z.output<typeof shardSchema> & { id: string };

// z.record would drop the key "__proto__", which is a shard id like any other.
export const shardsById = z.custom<Record<string, z.input<typeof shardSchema>>>(
  (value) => typeof value === "object" && value !== null && !Array.isArray(value),
  "must be an object keyed by shard id",
);

const shardsSchema = shardsById
  .transform((byId) => new Map(Object.entries(byId)))
  .refine((byId) => byId.size <= MAX_SHARDS, `must hold at most ${MAX_SHARDS} shards`)
  .pipe(z.map(id, shardSchema))
  .transform((byId): Shard[] => Array.from(byId, ([id, shard]) => ({ id, ...shard })));

/** What a report says of the batch as a whole. */
export const batchTotalsSchema = z.strictObject({
  records: count.describe("0 makes the report a heartbeat"),
  processingMs: durationMs,
  schedulingDelayMs: durationMs.default(0).describe("How long the batch waited before processing began"),
  bytes: count.optional(),
  failed: z.boolean().optional().describe("The batch as a whole failed"),
  fetchMs: durationMs.optional().describe("How long it took to fetch the batch, which is not part of processingMs"),
  sinkMs: durationMs.optional(),
  gcMs: durationMs.optional(),
  checkpointMs: durationMs.optional(),
});

const pieceRecords = count
  .optional()
  .describe("If the work comes in pieces that the worker cannot cut, the size of one");

/** A report that its worker held back. It shares its worker, interval and mode with the report that carries it. */
const heldReportSchema = batchTotalsSchema.extend({
  completedAt: instant,
  shards: shardsSchema.optional(),
  pieceRecords,
});

export const reportSchema = batchTotalsSchema
  .extend({
    worker: workerId.default(DEFAULT_WORKER),
    processingMs: durationMs.optional().describe("Left out only by a continuous job, which gives its stages"),
    completedAt: instant.optional().describe("Now by default. Repeats are known by it"),
    batchIntervalMs: intervalMs.optional().describe("Required if the policy has none"),
    shards: shardsSchema.optional(),
    stages: stagesSchema.optional(),
    pieceRecords,
    mode: z.literal("observe").optional().describe("This worker only observes its limits, whatever the policy's mode"),
    eventDriven: z.boolean().optional().describe("The worker runs only when records arrive, so it sends no heartbeats"),
    elastic: z
      .boolean()
      .optional()
      .describe("The worker reads only once it is free, so a batch may overrun its interval"),
    sourceFault: z
      .string()
      .max(MAX_FAULT_LENGTH)
      .optional()
      .describe("Why the worker cannot read, commit or learn its lag, for as long as that lasts"),
    started: z.boolean().optional().describe("The process's first request. It shows a restart under the same name"),
    earlier: z
      .array(heldReportSchema)
      .max(MAX_EARLIER_REPORTS)
      .optional()
      .describe("The reports held since the last request, oldest first. Send it, even empty, to be given `hold`"),
    cursor: z.string().optional().describe("From the last limits. It saves the service a read"),
  })
  .check(({ value: { processingMs, stages, earlier = [], completedAt }, issues }) => {
    const refuse = (path: PropertyKey[], message: string) => issues.push({ code: "custom", path, message, input: {} });
    if (processingMs === undefined && !stages) refuse(["processingMs"], "is required, unless the report has stages");
    if (earlier.length > 0 && completedAt === undefined) refuse(["completedAt"], "is required beside earlier reports");
    earlier.forEach((held, index) => {
      if (held.completedAt < (earlier[index + 1]?.completedAt ?? completedAt ?? Infinity)) return;
      refuse(["earlier", index, "completedAt"], "must be before that of the next report");
    });
  });

/** A report as a consumer writes it. */
export type ReportInput = z.input<typeof reportSchema>;
export type HeldReportInput = z.input<typeof heldReportSchema>;
export type ParsedReport = z.output<typeof reportSchema>;

/** A report with every default filled in, as estimators and rules see it. */
export interface Report extends z.output<typeof batchTotalsSchema> {
  completedAt: number;
  batchIntervalMs: number;
  shards: Shard[];
  stages?: Stage[];
  pieceRecords?: number;
  /** From a job that has no batches. `records` is what it read since its last report, and `processingMs` is 0. */
  continuous?: true;
  eventDriven?: boolean;
  elastic?: boolean;
  started?: boolean;
}

export const isHeartbeat = (report: Pick<Report, "records" | "failed">): boolean =>
  report.records === 0 && !report.failed;
