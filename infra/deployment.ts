// From the construct's props to what the functions are told, with every mistake refused at synth time.
import { type Stack, Token } from "aws-cdk-lib";
import type { IStream } from "aws-cdk-lib/aws-kinesis";
import { type DeploymentInput, deploymentSchema } from "../shared/contract/deployment.ts";
import { invalid, parse } from "../shared/contract/problem.ts";
import { groupName } from "../shared/contract/values.ts";
import { builtInEstimators } from "../shared/control/estimators.ts";
import type { HeadgateProps } from "./props.ts";

export const nameOf = (stream: IStream | string): string => (typeof stream === "string" ? stream : stream.streamName);

/** For validation: a name that is not known until deploy time is taken on trust. */
export const orStandIn = (name: string): string => (Token.isUnresolved(name) ? "deploy-time-name" : name);

export function kinesisStreamsOf({ streams = [], groups = [] }: HeadgateProps): IStream[] {
  return [...new Set([...streams, ...groups.flatMap(({ stream }) => (typeof stream === "string" ? [] : stream))])];
}

function check(deployment: Required<DeploymentInput>, ownEstimators: readonly string[]): void {
  const { groups, budgets } = parse(deploymentSchema, {
    ...deployment,
    streams: deployment.streams.map(({ name }) => ({ name: orStandIn(name) })),
    groups: deployment.groups.map((group) => ({
      ...group,
      stream: orStandIn(group.stream),
      group: orStandIn(group.group),
    })),
  });
  const estimators = [...builtInEstimators.keys(), ...ownEstimators];
  const names = deployment.groups.map(groupName);
  groups.forEach(({ policy: { estimator, budget } }, index) => {
    if (names.indexOf(names[index] ?? "") < index) throw invalid(`groups.${index}`, "is listed twice");
    if (estimator !== undefined && !estimators.includes(estimator)) {
      throw invalid(`groups.${index}.policy.estimator`, `must be one of ${estimators.join(", ")}`);
    }
    if (budget !== undefined && !budgets.some(({ name }) => name === budget)) {
      throw invalid(`groups.${index}.policy.budget`, `"${budget}" is not among the budgets`);
    }
  });
}

export function deploymentOf(stack: Stack, props: HeadgateProps): Required<DeploymentInput> {
  const isOurs = ({ env }: IStream) => env.account === stack.account && env.region === stack.region;
  const deployment = {
    streams: kinesisStreamsOf(props).map((stream) => ({
      name: stream.streamName,
      ...(!isOurs(stream) && { arn: stream.streamArn }),
    })),
    groups: (props.groups ?? []).map((group) => ({ ...group, stream: nameOf(group.stream) })),
    budgets: Object.entries(props.budgets ?? {}).map(([name, rate]) => ({ name, rate })),
  };
  check(deployment, props.estimators?.names ?? []);
  return deployment;
}
