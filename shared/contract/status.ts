import * as z from "zod";
import { CODES, type Code } from "./findings.ts";
import { seriesPointSchema } from "./series.ts";
import { type StageStatus, stageStatusSchema } from "./stages.ts";
import { groupRefSchema } from "./values.ts";

export const healthSchema = z.enum(["ok", "warning", "critical", "unknown"]);
export type Health = z.infer<typeof healthSchema>;

const codeSchema = z.enum(CODES);

export type { Code, StageStatus };

export const findingSchema = z.object({
  code: codeSchema,
  severity: z.enum(["info", "warning", "critical"]).describe("A cause is a warning beside a symptom, and info alone"),
  summary: z.string(),
  since: z.number().optional().describe("When it began, in epoch ms, up to a day back"),
  evidence: z.record(z.string(), z.union([z.number(), z.string()])),
  remedy: z.string(),
});
export type Finding = z.infer<typeof findingSchema>;

/** Null where it is unknown. */
const figure = z.number().nullable();

const lag = {
  lagRecords: figure,
  lagMs: figure.describe("The age of the oldest unread record or, failing that, lag ÷ read rate"),
};

const figuresSchema = z.object({
  ...lag,
  lagTrend: z.enum(["growing", "steady", "falling"]).nullable(),
  readRate: figure,
  arrivalRate: figure,
  capacity: figure.describe("Records a second that the workers could process, and their sink take"),
  sinkRate: figure.describe(
    "Records a second that the sink has been found to take. Null unless it has been overloaded",
  ),
  workersNeeded: figure.describe("What to scale the group to. It does not rise for lag that more workers cannot mend"),
  rate: figure.describe("The sum of the workers' limits"),
  limitedBy: z.string().nullable().describe("What limits the worker that is furthest behind"),
  schedulingDelayMs: figure,
  backpressure: figure.describe("The share of the time that the worst worker is held back"),
  backpressureLevel: z.enum(["OK", "LOW", "HIGH"]).nullable(),
  catchUpMs: figure.describe("Time until lag is gone: 0 if caught up, and null if lag is not falling"),
  expiresInMs: figure.describe("Time until the oldest unread record passes the stream's retention"),
});
export type Figures = z.infer<typeof figuresSchema>;

const workerSchema = z.object({
  worker: z.string(),
  state: z
    .enum(["active", "paused", "idle", "silent", "left", "done", "replaced"])
    .describe(
      "idle: it runs only when records arrive. done: it left with its work finished. replaced: it is gone, and others read its shards",
    ),
  lastReportAt: z.number(),
  lastBatchAt: figure.describe("Its last report that was not a heartbeat"),
  continuous: z.literal(true).optional().describe("It is a job that has no batches"),
  clockOffsetMs: z.number().describe("Its clock minus the service's. Its batches in history are dated by its own"),
  batchIntervalMs: z.number(),
  shardCount: z.number(),
  rate: figure,
  limitedBy: z.string().nullable(),
  readRate: figure,
  utilization: figure,
  schedulingDelayMs: figure,
  ...lag,
});
export type WorkerStatus = z.infer<typeof workerSchema>;

const shardSchema = z.object({
  shard: z.string(),
  worker: z.string().nullable().describe("Its latest reader"),
  state: z.enum(["reading", "waiting", "finished", "stuck", "unread"]),
  failing: z.object({ position: z.string().optional(), attempts: z.number() }).optional(),
  records: figure.describe("Its records in its worker's last batch"),
  lagRecords: figure,
  lagMs: figure.describe("The age that its worker reported or, for a shard that falls behind the rest, a least age"),
  hot: z.boolean(),
});
export type ShardStatus = z.infer<typeof shardSchema>;

export const MAX_LISTED_SHARDS = 1000;
export const MAX_LISTED_WORKERS = 1000;
export const MAX_LISTED_STAGES = 2000;

const verdictSchema = z.object({
  judgedAt: z.number(),
  health: healthSchema,
  cause: codeSchema.nullable().describe("The finding that most likely explains the others"),
  mutedUntil: figure,
  lastReportAt: figure,
  figures: figuresSchema.describe("Null where unknown. A silent group's old figures are not shown"),
});

export const statusSchema = verdictSchema.extend({
  exists: z.boolean(),
  findings: z.array(findingSchema).describe("Worst first, then causes from the most likely"),
  series: z.array(seriesPointSchema).describe("The last 30 minutes that had a report, oldest first"),
  workerCount: z.number().describe("Without those that were replaced"),
  workers: z.array(workerSchema).describe(`Up to ${MAX_LISTED_WORKERS}, and the last few that were replaced`),
  shardCount: z.number(),
  shards: z.array(shardSchema).describe(`The worst ${MAX_LISTED_SHARDS}: unread or stuck, then hot, then by lag`),
  stages: z
    .array(stageStatusSchema)
    .describe(`Worker by worker, furthest behind first, up to ${MAX_LISTED_STAGES} in all`),
});
export type Status = z.infer<typeof statusSchema>;

export const briefIncidentSchema = z.object({
  start: z.number(),
  end: figure.describe("Null while it goes on"),
  severity: z.enum(["warning", "critical"]).describe("The worst that it reached"),
  cause: codeSchema.nullable().describe("The finding that was named as the cause for the longest time"),
});
export type BriefIncident = z.infer<typeof briefIncidentSchema>;

const groupSummarySchema = groupRefSchema.extend({
  ...verdictSchema.shape,
  codes: z.array(codeSchema).describe("The codes of its warnings and critical findings, worst first"),
  headline: z.string().nullable().describe("The summary of the first of them"),
  activeWorkers: z.number(),
  budget: z.string().optional().describe("The budget that its policy names"),
  observes: z.literal(true).optional().describe("It is in observe mode, so its rate and limitedBy are only advice"),
  lastIncident: briefIncidentSchema
    .optional()
    .describe("Of the last 24 hours: its latest critical one, or else its latest"),
  stale: z.literal(true).optional().describe("Its state cannot be read now. This is its last verdict, if there is one"),
});
export type GroupSummary = z.infer<typeof groupSummarySchema>;

export const groupListSchema = z.object({
  now: z.number().describe("The service's time, to compare with each judgedAt"),
  groups: z.array(groupSummarySchema),
  next: z.string().optional().describe("Pass as `after` for the next page"),
});
export type GroupList = z.infer<typeof groupListSchema>;

export const healthzSchema = z.object({ status: z.literal("ok"), now: z.number(), watcherRanAt: figure });
export type Healthz = z.infer<typeof healthzSchema>;
