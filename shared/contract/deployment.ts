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

// Lambda's environment holds only 4 KB, so the deployment travels in a file beside the code. Values that are not
// known until deploy time, such as a generated stream name, travel in the environment, and the file refers to them.
export const DEPLOYMENT_FILE = "deployment.json";

export function packDeployment(deployment: DeploymentInput, isDeployTimeValue: (text: string) => boolean) {
  const values: string[] = [];
  const file = JSON.stringify(deployment, (_field, value) => {
    if (typeof value !== "string" || !isDeployTimeValue(value)) return value;
    if (!values.includes(value)) values.push(value);
    return { deployTimeValue: values.indexOf(value) };
  });
  return { file, values };
}

export function unpackDeployment(file: string, valuesJson: string): DeploymentInput {
  const values: string[] = JSON.parse(valuesJson);
  return JSON.parse(file, (_field, value) => values[value?.deployTimeValue] ?? value);
}
