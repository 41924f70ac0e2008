import * as z from "zod";
import { findingSchema } from "./status.ts";

/** Null where it is unknown. */
const figure = z.number().nullable();
const codeSchema = findingSchema.shape.code;

const pointSchema = z.object({
  at: z.number().describe("The time of the period's last report"),
  stepMs: z.number().describe("The length of the period"),
  readRate: figure.describe("The mean"),
  rate: figure.describe("The mean of the workers' limits together"),
  batchMs: figure.describe("The slowest worker's mean processing time for a batch"),
  intervalMs: figure,
  schedulingDelayMs: figure.describe("The mean of each minute's lowest delay, on the worst worker"),
  longestDelayMs: figure.describe("The longest wait of any batch"),
  lagRecords: figure.describe("The highest of any minute"),
  lagMs: figure.describe("The highest of any minute"),
  backpressure: figure.describe("The highest of any minute"),
  workers: figure.describe("The most in any minute"),
});
export type TimelinePoint = z.infer<typeof pointSchema>;

export const policyChangeSchema = z.object({
  at: z.number(),
  source: z.enum(["api", "deployment", "window"]).describe("window: one began or ended"),
  field: z.string().describe("Its dotted name, such as alarms.lagMs or windows.office-hours"),
  from: z.unknown().describe("Null if it was not set"),
  to: z.unknown().describe("Null if it was removed"),
});
export type PolicyChange = z.infer<typeof policyChangeSchema>;

const incidentSchema = z.object({
  start: z.number(),
  end: figure.describe("Null while it goes on"),
  severity: z.enum(["warning", "critical"]).describe("The worst that it reached"),
  symptoms: z.array(codeSchema).describe("In the order in which they began"),
  cause: codeSchema.nullable().describe("The finding that was named as the cause for the longest time"),
  findings: z
    .array(
      z.object({ code: codeSchema, severity: findingSchema.shape.severity, since: z.number(), summary: z.string() }),
    )
    .describe("Each symptom and cause, as it was first described"),
  policyChanges: z.array(policyChangeSchema).describe("Those from an hour before its start until its end"),
});
export type Incident = z.infer<typeof incidentSchema>;

export const timelineSchema = z.object({
  from: z.number(),
  to: z.number(),
  series: z.array(pointSchema).describe("Oldest first. A period with no report has no point"),
  incidents: z.array(incidentSchema).describe("Those that overlap the range, oldest first"),
  policyChanges: z.array(policyChangeSchema).describe("Oldest first"),
  truncated: z
    .boolean()
    .describe("The range has more incidents or changes than one answer holds. These are the latest"),
});
export type Timeline = z.infer<typeof timelineSchema>;
