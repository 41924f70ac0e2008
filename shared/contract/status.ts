import * as z from "zod";
import { groupRefSchema } from "./values.ts";

export const healthSchema = z.enum(["ok", "warning", "critical", "unknown"]);
export type Health = z.infer<typeof healthSchema>;

export const SYMPTOMS = [
  "silent",
  "stalled",
  "shard-unread",
  "retention-risk",
  "lag-high",
  "scheduling-delay",
  "lag-growing",
  "backpressure",
  "gc-pressure",
  "checkpoint-slow",
] as const;
export type Symptom = (typeof SYMPTOMS)[number];

export const CAUSES = [
  "batches-failing",
  "limit-ignored",
  "slow-sink",
  "cap-binding",
  "fixed-cost",
  "slow-worker",
  "skew",
  "bottleneck-stage",
  "at-floor",
  "oscillating",
  "under-provisioned",
] as const;
export type Cause = (typeof CAUSES)[number];

const codeSchema = z.enum([...SYMPTOMS, ...CAUSES]);
export type Code = z.infer<typeof codeSchema>;

export const findingSchema = z.object({
  code: codeSchema,
  severity: z.enum(["info", "warning", "critical"]).describe("A cause is a warning beside a symptom, and info alone"),
  summary: z.string(),
  since: z.number().optional().describe("Epoch ms, as far back as the kept reports show"),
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
  capacity: figure.describe("Records a second that the workers could process"),
  rate: figure.describe("The sum of the workers' limits"),
  limitedBy: z.string().nullable().describe("What binds the worker that is furthest behind"),
  schedulingDelayMs: figure,
  backpressure: figure.describe("The share of the time that the worst worker is held back"),
  backpressureLevel: z.enum(["OK", "LOW", "HIGH"]).nullable(),
  catchUpMs: figure.describe("0 if caught up. Null also if lag is not falling"),
  expiresInMs: figure.describe("Until the oldest unread record passes the stream's retention"),
});
export type Figures = z.infer<typeof figuresSchema>;

const pointSchema = z.object({
  at: z.number().describe("The last report in the minute"),
  ...lag,
  readRate: z.number(),
  rate: z.number(),
  batchMs: figure.describe("The mean processing time of a batch, of the slowest worker"),
  schedulingDelayMs: figure.describe("The minute's lowest, of the worst worker"),
  backpressure: z.number(),
});
export type SeriesPoint = z.infer<typeof pointSchema>;

const workerSchema = z.object({
  worker: z.string(),
  state: z
    .enum(["active", "paused", "silent", "left", "replaced"])
    .describe("replaced: it is gone, and others read its shards"),
  lastReportAt: z.number(),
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
  state: z.enum(["reading", "waiting", "finished", "unread"]),
  records: figure.describe("In its worker's last batch"),
  lagRecords: figure,
  lagMs: figure.describe("As reported"),
  hot: z.boolean(),
});
export type ShardStatus = z.infer<typeof shardSchema>;

const stageSchema = z.object({
  worker: z.string(),
  stage: z.string(),
  busy: figure.describe("A share of the time, of the busiest subtask"),
  backpressure: figure.describe("A share of the time, of the subtask most held back"),
  recordsInRate: figure,
  bottleneck: z.boolean(),
});
export type StageStatus = z.infer<typeof stageSchema>;

export const MAX_LISTED_SHARDS = 1000;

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
  series: z.array(pointSchema).describe("The last 30 minutes that had a report, oldest first"),
  workers: z.array(workerSchema),
  shardCount: z.number(),
  shards: z.array(shardSchema).describe(`The worst ${MAX_LISTED_SHARDS}: unread, then hot, then by lag`),
  stages: z.array(stageSchema).describe("Worker by worker, from source to sink"),
});
export type Status = z.infer<typeof statusSchema>;

const groupSummarySchema = groupRefSchema.extend({
  ...verdictSchema.shape,
  codes: z.array(codeSchema).describe("Of its warnings and critical findings, worst first"),
  headline: z.string().nullable().describe("The summary of the first of them"),
  activeWorkers: z.number(),
});
export type GroupSummary = z.infer<typeof groupSummarySchema>;

export const groupListSchema = z.object({
  groups: z.array(groupSummarySchema),
  next: z.string().optional().describe("Pass as `after` for the next page"),
});
export type GroupList = z.infer<typeof groupListSchema>;
