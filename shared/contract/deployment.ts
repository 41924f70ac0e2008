import * as z from "zod";
import { settingsSchema } from "./policy.ts";
import { name, rate } from "./values.ts";

/** What the deployer fixed in code. */
export const deploymentSchema = z.strictObject({
  /** The Kinesis streams. Any other stream name is a plain partitioned source. */
  streams: z.array(z.strictObject({ name, arn: z.string().optional() })).default([]),
  groups: z.array(z.strictObject({ stream: name, group: name, policy: settingsSchema.default({}) })).default([]),
  budgets: z.array(z.strictObject({ name, rate })).default([]),
});
export type Deployment = z.output<typeof deploymentSchema>;
export type DeploymentInput = z.input<typeof deploymentSchema>;
