import * as z from "zod";
import { groupRefSchema } from "./values.ts";

export const healthSchema = z.enum(["ok", "warning", "critical", "unknown"]);
export type Health = z.infer<typeof healthSchema>;

export const findingSchema = z.object({
  code: z.string(),
  severity: z.enum(["info", "warning", "critical"]),
  summary: z.string(),
  evidence: z.record(z.string(), z.union([z.number(), z.string()])),
  remedy: z.string(),
});
export type Finding = z.infer<typeof findingSchema>;

export const statusSchema = z.object({
  health: healthSchema,
  findings: z.array(findingSchema),
  workers: z.array(z.object({ worker: z.string() })),
});
export type Status = z.infer<typeof statusSchema>;

export const groupListSchema = z.object({
  groups: z.array(groupRefSchema),
  next: z.string().optional().describe("Pass as `after` for the next page"),
});
export type GroupList = z.infer<typeof groupListSchema>;
