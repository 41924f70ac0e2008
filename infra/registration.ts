// Tells a deployment of a group from the stack of the group's worker.
//
// That stack needs Headgate's URL, so Headgate's stack cannot refer to a stream in it: the two would wait for each
// other. So the worker's stack has a custom resource, which reaches the service as an item in its table. What
// Headgate's stack needs for that is made once, and does not grow with the workers.
import { CustomResource, Duration, Names, Stack, Validations } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Policy, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IStream } from "aws-cdk-lib/aws-kinesis";
import { Code, type Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import type { Registration } from "../shared/contract/deployment.ts";
import { distPath } from "../shared/dist-path.ts";
import { REGISTRATIONS_PARTITION, registrationItem } from "../shared/store/registrations.ts";
import { createFunction, describeStreams } from "./service-function.ts";
import { areKnownToDiffer } from "./topics.ts";

interface RegistrarProps {
  table: ITable;
  /** The service's own. */
  functions: LambdaFunction[];
  logRetention: RetentionDays;
}

export class Registrar extends Construct {
  private readonly function: LambdaFunction;
  private readonly functions: LambdaFunction[];
  private describesOwnStreams = false;

  constructor(scope: Construct, id: string, { table, functions, logRetention }: RegistrarProps) {
    super(scope, id);
    this.functions = functions;
    for (const each of functions) each.addEnvironment("HEADGATE_HAS_REGISTRATIONS", "true");
    this.function = createFunction(this, logRetention, {
      code: Code.fromAsset(distPath("lambda", "registrar")),
      timeout: Duration.minutes(2),
      environment: { HEADGATE_TABLE: table.tableName },
    });
    this.function.addToRolePolicy(
      new PolicyStatement({
        actions: ["dynamodb:PutItem", "dynamodb:DeleteItem"],
        resources: [table.tableArn],
        conditions: { "ForAllValues:StringEquals": { "dynamodb:LeadingKeys": [REGISTRATIONS_PARTITION] } },
      }),
    );
  }

  /** Makes the resources in `scope`'s stack, and returns them. */
  register(scope: Construct, registration: Registration, stream: IStream | string): Construct {
    const resources = new Construct(scope, "Registered");
    const name = Names.uniqueResourceName(resources, { maxLength: 128, separator: "-" });
    if (typeof stream !== "string") this.letDescribe(resources, stream, name);
    new CustomResource(resources, "Item", {
      resourceType: "Custom::HeadgateRegistration",
      serviceToken: this.function.functionArn,
      serviceTimeout: Duration.minutes(10),
      properties: { Item: registrationItem(name, registration) },
    });
    return resources;
  }

  /** A role's policies may total 10,240 characters, which is too few to name each worker's stream. */
  private letDescribe(scope: Construct, stream: IStream, policyName: string): void {
    const stack = Stack.of(this);
    const roles = this.functions.flatMap(({ role }) => role ?? []);
    if (areKnownToDiffer(stream.env.account, stack.account) || areKnownToDiffer(stream.env.region, stack.region)) {
      new Policy(scope, "DescribeStream", { policyName, roles, statements: [describeStreams([stream.streamArn])] });
    } else if (!this.describesOwnStreams) {
      this.describesOwnStreams = true;
      const everyStream = stack.formatArn({ service: "kinesis", resource: "stream", resourceName: "*" });
      const policy = new Policy(this, "DescribeStreams", { roles, statements: [describeStreams([everyStream])] });
      Validations.of(policy).acknowledge({
        id: "AwsSolutions-IAM5",
        reason: "Workers' streams are in other stacks. This lists their shards and retention, and reads no record.",
      });
    }
  }
}
