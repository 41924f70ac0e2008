import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Duration, FileSystem, RemovalPolicy, Stack, Token, Validations } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IStream } from "aws-cdk-lib/aws-kinesis";
import {
  Architecture,
  Code,
  type FunctionProps,
  Function as LambdaFunction,
  LoggingFormat,
  Runtime,
  SystemLogLevel,
} from "aws-cdk-lib/aws-lambda";
import { LogGroup, type RetentionDays } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import type { Deployment } from "../shared/contract/deployment.ts";
import { DEPLOYMENT_FILE, packDeployment } from "../shared/contract/deployment.ts";
import { DIRECTORY } from "../shared/store/layout.ts";
import { refuseOversizedEnvironment } from "./environment-size.ts";

/** The calls in shared/store/table.ts, which both functions use. */
const TABLE_ACTIONS = ["GetItem", "BatchGetItem", "Query", "PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"];

/** What the service asks Kinesis about a stream. */
export const describeStreams = (streamArns: string[]): PolicyStatement =>
  new PolicyStatement({
    actions: ["kinesis:ListShards", "kinesis:DescribeStreamSummary"],
    resources: streamArns,
  });

export interface ServiceFunctionProps {
  /** A folder with `index.mjs`. */
  bundle: string;
  table: ITable;
  streams: IStream[];
  deployment: Deployment;
  memorySize: number;
  timeout: Duration;
  logRetention: RetentionDays;
  environment?: Record<string, string>;
}

function packageCode(bundle: string, deploymentFile: string): Code {
  if (!existsSync(join(bundle, "index.mjs"))) throw new Error(`There is no index.mjs in ${bundle}.`);
  const folder = FileSystem.mkdtemp("headgate-");
  cpSync(bundle, folder, { recursive: true });
  writeFileSync(join(folder, DEPLOYMENT_FILE), deploymentFile);
  return Code.fromAsset(folder);
}

/** A function with a log group and a role of its own. */
export function createFunction(
  scope: Construct,
  retention: RetentionDays,
  props: Pick<FunctionProps, "code" | "memorySize" | "timeout" | "environment">,
): LambdaFunction {
  const logGroup = new LogGroup(scope, "Logs", { retention, removalPolicy: RemovalPolicy.DESTROY });
  const role = new Role(scope, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
  logGroup.grantWrite(role);
  const created = new LambdaFunction(scope, "Function", {
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    handler: "index.handler",
    role,
    logGroup,
    // Drop Lambda's own log lines for each invocation: they are larger than ours, and logs are billed by the byte.
    loggingFormat: LoggingFormat.JSON,
    systemLogLevelV2: SystemLogLevel.WARN,
    ...props,
  });
  Validations.of(created).acknowledge({
    id: "AwsSolutions-L1",
    reason: "The runtime is pinned to Node 24, the long-term release that the bundles are written for.",
  });
  return created;
}

/** The API's function, or the watcher's. */
export class ServiceFunction extends Construct {
  readonly function: LambdaFunction;

  constructor(scope: Construct, id: string, props: ServiceFunctionProps) {
    super(scope, id);
    const { table, streams, memorySize, timeout } = props;
    const { file, values } = packDeployment(props.deployment, Token.isUnresolved);
    refuseOversizedEnvironment(values, streams);
    const isEmpty = Object.values(props.deployment).every((list) => list.length === 0);
    this.function = createFunction(this, props.logRetention, {
      code: packageCode(props.bundle, file),
      memorySize,
      timeout,
      environment: {
        HEADGATE_TABLE: table.tableName,
        ...(!isEmpty && { HEADGATE_DEPLOY_TIME_VALUES: Stack.of(this).toJsonString(values) }),
        ...props.environment,
      },
    });
    const allow = (actions: string[], resources: string[]) =>
      this.function.addToRolePolicy(new PolicyStatement({ actions, resources }));
    allow(
      TABLE_ACTIONS.map((action) => `dynamodb:${action}`),
      [table.tableArn],
    );
    allow(["dynamodb:Query"], [`${table.tableArn}/index/${DIRECTORY.index}`]);
    if (streams.length > 0) this.function.addToRolePolicy(describeStreams(streams.map(({ streamArn }) => streamArn)));
  }
}
