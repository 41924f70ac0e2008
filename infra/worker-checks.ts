// Mistakes in a worker that would deploy cleanly, and then lose records or never reach the service.
import { Annotations, Aspects, Stack } from "aws-cdk-lib";
import type { IVpc } from "aws-cdk-lib/aws-ec2";
import { BaseService, type TaskDefinition } from "aws-cdk-lib/aws-ecs";
import { type CfnFunction, Function as LambdaFunction, StartingPosition } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { invalidField } from "../shared/contract/problem.ts";

/** A shorter run has no time to wait for its limits, and hands most of its records back. */
const LEAST_TIMEOUT_SECONDS = 10;
const DEFAULT_TIMEOUT_SECONDS = 3;

export function checkFunction(
  scope: Construct,
  { timeout }: LambdaFunction,
  start: StartingPosition | undefined,
): void {
  const seconds = timeout?.toSeconds() ?? DEFAULT_TIMEOUT_SECONDS;
  if (!timeout?.isUnresolved() && seconds < LEAST_TIMEOUT_SECONDS) {
    throw invalidField("runsOn", `has a timeout of ${seconds} s, too short to wait for its limits. Give it a minute`);
  }
  if (start !== StartingPosition.LATEST) return;
  Annotations.of(scope).addWarningV2(
    "headgate:startsAtLatest",
    "A mapping that starts at LATEST can miss records while it is created or updated. Start AT_TIMESTAMP instead.",
  );
}

type Placement = { subnetIds?: string[]; awsvpcConfiguration?: { subnets?: string[] } } | undefined;

/** The subnets in which `construct` runs the worker, if it does. */
function subnetsOf(construct: Construct, host: LambdaFunction | TaskDefinition): string[] {
  if (construct === host && host instanceof LambdaFunction) {
    return ((host.node.defaultChild as CfnFunction).vpcConfig as Placement)?.subnetIds ?? [];
  }
  if (!(construct instanceof BaseService) || construct.taskDefinition !== host) return [];
  return (Reflect.get(construct, "networkConfiguration") as Placement)?.awsvpcConfiguration?.subnets ?? [];
}

const isolatedSubnets = ({ node }: Construct): string[] =>
  node.root.node
    .findAll()
    .flatMap((each) => (each as Partial<IVpc>).isolatedSubnets?.map(({ subnetId }) => subnetId) ?? []);

/** It looks at synth time, since a service may be made after its worker. */
export function warnOfIsolation(scope: Construct, host: LambdaFunction | TaskDefinition): void {
  Aspects.of(Stack.of(host)).add({
    visit(construct) {
      const subnets = subnetsOf(construct, host);
      if (subnets.length === 0 || !isolatedSubnets(scope).some((id) => subnets.includes(id))) return;
      Annotations.of(scope).addWarningV2(
        "headgate:isolatedSubnets",
        "This worker runs in isolated subnets, but Headgate's API is public and has no VPC endpoint. Without a way " +
          "out, such as a NAT gateway, it will read only at its start rate.",
      );
    },
  });
}
