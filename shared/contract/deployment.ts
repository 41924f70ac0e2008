import type { BudgetSettings } from "./budget.ts";
import { groupName } from "./group-name.ts";
import type { Settings } from "./policy.ts";
import type { GroupRef } from "./values.ts";

/** What the deployer fixed in code. The construct has checked it. */
export interface Deployment {
  /** The Kinesis streams. Any other stream name is a plain partitioned source. */
  streams: { name: string; arn?: string }[];
  groups: (GroupRef & { policy?: Settings })[];
  budgets: (BudgetSettings & { name: string; metrics?: GaugeMetric[] })[];
}

/** A CloudWatch metric that the watcher reads for a guard. */
export interface GaugeMetric {
  guard: string;
  namespace: string;
  metricName: string;
  dimensions: { name: string; value: string }[];
  statistic: string;
  periodSeconds: number;
  unit?: string;
}

/** A group that its worker's stack adds to a deployment. With `streamArn`, its stream is a Kinesis stream. */
export type Registration = Deployment["groups"][number] & { streamArn?: string };

const firstOfEach = <T>(all: T[], key: (each: T) => string): T[] => [
  ...new Map(all.toReversed().map((each) => [key(each), each])).values(),
];

/** Of two entries for one stream or group, the deployment's own counts. */
export const withRegistrations = ({ streams, groups, budgets }: Deployment, added: Registration[]): Deployment => ({
  streams: firstOfEach(
    [...streams, ...added.flatMap(({ stream: name, streamArn: arn }) => (arn ? { name, arn } : []))],
    ({ name }) => name,
  ),
  groups: firstOfEach([...groups, ...added], groupName),
  budgets,
});

// Lambda's environment holds only 4 KB, so the deployment travels in a file beside the code. Values that are not
// known until deploy time, such as a generated stream name, travel in the environment, and the file refers to them.
export const DEPLOYMENT_FILE = "deployment.json";

export function packDeployment(deployment: Deployment, isDeployTimeValue: (text: string) => boolean) {
  const values: string[] = [];
  const file = JSON.stringify(deployment, (_field, value) => {
    if (typeof value !== "string" || !isDeployTimeValue(value)) return value;
    if (!values.includes(value)) values.push(value);
    return { deployTimeValue: values.indexOf(value) };
  });
  return { file, values };
}

export function unpackDeployment(file: string, valuesJson: string): Deployment {
  const values: string[] = JSON.parse(valuesJson);
  return JSON.parse(file, (_field, value) => values[value?.deployTimeValue] ?? value);
}
