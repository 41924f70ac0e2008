// From the construct's props to what the functions are told, with every mistake refused at synth time.
import { type Stack, Token } from "aws-cdk-lib";
import type { IStream } from "aws-cdk-lib/aws-kinesis";
import * as z from "zod";
import type { Deployment } from "../shared/contract/deployment.ts";
import { settingsSchema } from "../shared/contract/policy.ts";
import { invalid, parse } from "../shared/contract/problem.ts";
import { groupName, name, rate } from "../shared/contract/values.ts";
import { builtInEstimators } from "../shared/control/estimators.ts";
import type { HeadgateProps } from "./props.ts";

export const nameOf = (stream: IStream | string): string => (typeof stream === "string" ? stream : stream.streamName);

/** For validation: a name that is not known until deploy time is taken on trust. */
export const orStandIn = (name: string): string => (Token.isUnresolved(name) ? "deploy-time-name" : name);

export function kinesisStreamsOf({ streams = [], groups = [] }: HeadgateProps): IStream[] {
  return [...new Set([...streams, ...groups.flatMap(({ stream }) => (typeof stream === "string" ? [] : stream))])];
}

const propsSchema = z.object({
  streams: z.array(name),
  groups: z.array(z.strictObject({ stream: name, group: name, policy: settingsSchema.default({}) })),
  budgets: z.record(name, rate),
});

export function deploymentOf(stack: Stack, props: HeadgateProps): Deployment {
  const streams = kinesisStreamsOf(props);
  const refs = (props.groups ?? []).map(({ stream, group }) => ({ stream: nameOf(stream), group }));
  const { groups, budgets } = parse(propsSchema, {
    streams: streams.map(({ streamName }) => orStandIn(streamName)),
    groups: (props.groups ?? []).map((each) => ({
      ...each,
      stream: orStandIn(nameOf(each.stream)),
      group: orStandIn(each.group),
    })),
    budgets: props.budgets ?? {},
  });

  const estimators = [...builtInEstimators.keys(), ...(props.estimators?.names ?? [])];
  const names = refs.map(groupName);
  groups.forEach(({ policy: { estimator, budget } }, index) => {
    if (names.indexOf(names[index] ?? "") < index) throw invalid(`groups.${index}`, "is listed twice");
    if (estimator !== undefined && !estimators.includes(estimator)) {
      throw invalid(`groups.${index}.policy.estimator`, `must be one of ${estimators.join(", ")}`);
    }
    if (budget !== undefined && !Object.hasOwn(budgets, budget)) {
      throw invalid(`groups.${index}.policy.budget`, `"${budget}" is not among the budgets`);
    }
  });

  const isOurs = ({ env }: IStream) => env.account === stack.account && env.region === stack.region;
  return {
    streams: streams.map((stream) => ({ name: stream.streamName, arn: isOurs(stream) ? undefined : stream.streamArn })),
    groups: groups.map((checked, index) => ({ ...checked, ...refs[index] })),
    budgets: Object.entries(budgets).map(([name, rate]) => ({ name, rate })),
  };
}
