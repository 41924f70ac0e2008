// Turns the construct's props into the deployment that the functions read, and refuses mistakes at synth time.

import { type Stack, Token } from "aws-cdk-lib";
import type { IStream } from "aws-cdk-lib/aws-kinesis";
import * as z from "zod";
import type { Deployment, Registration } from "../shared/contract/deployment.ts";
import { groupName } from "../shared/contract/group-name.ts";
import { type Settings, settingsSchema } from "../shared/contract/policy.ts";
import { invalidField, parse } from "../shared/contract/problem.ts";
import { name } from "../shared/contract/values.ts";
import { builtInEstimators } from "../shared/control/estimators.ts";
import { buildBudgets } from "./budgets.ts";
import type { GroupProps, HeadgateProps } from "./props.ts";

export function toStreamName(stream: IStream | string): string {
  if (typeof stream === "string") return stream;
  if (typeof stream?.streamName === "string") return stream.streamName;
  const given =
    "queueArn" in Object(stream) ? "an SQS queue" : "tableArn" in Object(stream) ? "a DynamoDB table" : "neither";
  throw invalidField(
    "stream",
    `must be a Kinesis stream, or a name for a source that you read yourself. It is ${given}`,
  );
}

/** A name that is unknown until deploy time cannot be validated, so a valid placeholder is checked in its place. */
export const nameOrPlaceholder = (name: string): string => (Token.isUnresolved(name) ? "deploy-time-name" : name);

export function kinesisStreams({ streams = [], groups = [] }: HeadgateProps): IStream[] {
  return [...new Set([...streams, ...groups.flatMap(({ stream }) => (typeof stream === "string" ? [] : stream))])];
}

const groupSchema = z.strictObject({ stream: name, group: name, policy: settingsSchema.default({}) });
const propsSchema = z.object({
  streams: z.array(name),
  groups: z.array(groupSchema),
});

const withPlaceholders = (props: GroupProps) => ({
  ...props,
  stream: nameOrPlaceholder(toStreamName(props.stream)),
  group: nameOrPlaceholder(props.group),
});

/** `field` is the policy's place among the props, for the message. */
function refuseUnknownNames(field: string, { estimator, budget }: Settings, props: HeadgateProps): void {
  const estimators = [...builtInEstimators.keys(), ...(props.estimators?.names ?? [])];
  if (estimator !== undefined && !estimators.includes(estimator)) {
    throw invalidField(`${field}.estimator`, `must be one of ${estimators.join(", ")}`);
  }
  if (budget !== undefined && !Object.hasOwn(props.budgets ?? {}, budget)) {
    throw invalidField(`${field}.budget`, `"${budget}" is not among the budgets`);
  }
}

/** For a group that is added to a deployment which was made from `props`. */
export function buildRegistration(added: GroupProps, props: HeadgateProps): Registration {
  const { stream, group } = added;
  const { policy } = parse(groupSchema, withPlaceholders(added));
  refuseUnknownNames("policy", policy, props);
  return {
    stream: toStreamName(stream),
    group,
    policy,
    streamArn: typeof stream === "string" ? undefined : stream.streamArn,
  };
}

export function buildDeployment(stack: Stack, props: HeadgateProps): Deployment {
  const streams = kinesisStreams(props);
  const refs = (props.groups ?? []).map(({ stream, group }) => ({ stream: toStreamName(stream), group }));
  const { groups } = parse(propsSchema, {
    streams: streams.map(toStreamName).map(nameOrPlaceholder),
    groups: (props.groups ?? []).map(withPlaceholders),
  });

  const names = refs.map(groupName);
  groups.forEach(({ policy }, index) => {
    if (names.indexOf(names[index] ?? "") < index) throw invalidField(`groups.${index}`, "is listed twice");
    refuseUnknownNames(`groups.${index}.policy`, policy, props);
  });

  const isInSameAccountAndRegion = ({ env }: IStream) => env.account === stack.account && env.region === stack.region;
  return {
    streams: streams.map((stream) => ({
      name: stream.streamName,
      arn: isInSameAccountAndRegion(stream) ? undefined : stream.streamArn,
    })),
    groups: groups.map((group, index) => ({ ...group, ...refs[index] })),
    budgets: buildBudgets(stack, props),
  };
}
