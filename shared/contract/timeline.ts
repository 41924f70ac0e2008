import * as z from "zod";
import { seriesPointSchema } from "./series.ts";
import { briefIncidentSchema, findingSchema } from "./status.ts";

/** Null where it is unknown. */
const figure = z.number().nullable();
const codeSchema = findingSchema.shape.code;

const pointSchema = seriesPointSchema.extend({ stepMs: z.number().describe("The length of the period") });
export type TimelinePoint = z.infer<typeof pointSchema>;

export const policyChangeSchema = z.object({
  at: z.number(),
  source: z.enum(["api", "deployment", "window"]).describe("window: one began or ended"),
  field: z.string().describe("Its dotted name, such as alarms.lagMs or windows.office-hours"),
  from: z.unknown().describe("Null if it was not set"),
  to: z.unknown().describe("Null if it was removed"),
});
export type PolicyChange = z.infer<typeof policyChangeSchema>;

const incidentFindingSchema = findingSchema.pick({ code: true, severity: true, summary: true }).extend({
  since: z.number().describe("When it began"),
  foundAt: z.number().describe("When it was first found. Its summary tells of that time"),
  until: figure.describe("When it was found no more. Null while it is"),
});

const incidentSchema = briefIncidentSchema.extend({
  symptoms: z.array(codeSchema).describe("In the order in which they began"),
  findings: z.array(incidentFindingSchema).describe("Each symptom and cause"),
  peak: z
    .object({ at: z.number().describe("The last report of that minute"), lagMs: figure, lagRecords: figure })
    .nullable()
    .describe("The minute in which lag was highest"),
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
