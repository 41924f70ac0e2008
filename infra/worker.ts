import { Stack } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { ContainerDefinition, IBaseService, TaskDefinition } from "aws-cdk-lib/aws-ecs";
import type { IStream } from "aws-cdk-lib/aws-kinesis";
import { Function as LambdaFunction, StartingPosition } from "aws-cdk-lib/aws-lambda";
import { KinesisEventSource, type KinesisEventSourceProps } from "aws-cdk-lib/aws-lambda-event-sources";
import { Construct } from "constructs";
import { invalidField } from "../shared/contract/problem.ts";
import { toStreamName } from "./deployment.ts";
import type { Headgate } from "./headgate.ts";
import type { GroupMetrics } from "./metrics.ts";
import type { GroupProps } from "./props.ts";
import { scaleService, type TaskRange } from "./scaling.ts";
import { createCheckpointsTable } from "./table.ts";
import { areKnownToDiffer } from "./topics.ts";
import { checkFunction, warnOfIsolation } from "./worker-checks.ts";

/** Lambda's default of 100 would make an invocation, and a report, for every 100 records of a backlog. */
const BATCH_SIZE = 1000;

/** Each of these would let Lambda drop records that were handed back for lack of time. */
const UNSAFE_SETTINGS = ["reportBatchItemFailures", "retryAttempts", "maxRecordAge", "tumblingWindow"] as const;

export interface HeadgateWorkerProps extends GroupProps {
  readonly headgate: Headgate;

  /** What runs the consumer. Of a task definition, it is the default container. */
  readonly runsOn: TaskDefinition | ContainerDefinition | LambdaFunction;

  /**
   * For a container that reads Kinesis: a table with the string keys `pk` and `sk`.
   * @default - a new table, which is retained
   */
  readonly checkpoints?: ITable;

  /**
   * For a function: the settings of the event source mapping that is made for it.
   * @default - from the oldest record, in batches of up to 1,000
   */
  readonly mapping?: Partial<Omit<KinesisEventSourceProps, (typeof UNSAFE_SETTINGS)[number]>>;
}

/** Gives a container or a function all that it needs to consume a stream under Headgate. Make it in the same stack. */
export class HeadgateWorker extends Construct {
  /** Only a container that reads Kinesis has one. Lambda and Kafka keep positions themselves. */
  readonly checkpoints?: ITable;
  readonly metrics: GroupMetrics;

  constructor(scope: Construct, id: string, props: HeadgateWorkerProps) {
    super(scope, id);
    const { headgate, runsOn, stream, group, policy } = props;
    if (areKnownToDiffer(Stack.of(this).region, Stack.of(headgate).region)) {
      throw invalidField("headgate", "is in another Region. Use its grantConsumer, and set HEADGATE_URL yourself");
    }
    const host = runsOn instanceof LambdaFunction ? runsOn : findContainer(runsOn);
    headgate.grantConsumer(host instanceof LambdaFunction ? host : host.taskDefinition.taskRole, stream, group);
    const prerequisites = headgate.addGroup(this, { stream, group, policy });
    (host instanceof LambdaFunction ? host : host.taskDefinition).node.addDependency(...prerequisites);
    this.metrics = headgate.groupMetrics(stream, group);

    host.addEnvironment("HEADGATE_URL", headgate.url);
    host.addEnvironment("HEADGATE_STREAM", toStreamName(stream));
    host.addEnvironment("HEADGATE_GROUP", group);
    warnOfIsolation(this, host instanceof LambdaFunction ? host : host.taskDefinition);
    if (host instanceof LambdaFunction) {
      mapStream(host, stream, props.mapping);
      checkFunction(this, host, props.mapping?.startingPosition);
    } else if (typeof stream !== "string") {
      this.checkpoints = props.checkpoints ?? createCheckpointsTable(this);
      letContainerRead(host, stream, this.checkpoints);
    }
  }

  /** Keeps `service` at the number of workers that the group needs. Leave the service's `desiredCount` unset. */
  scale(service: IBaseService, range: TaskRange): void {
    scaleService(new Construct(this, "Scaling"), service, this.metrics, range);
  }
}

function findContainer(runsOn: TaskDefinition | ContainerDefinition): ContainerDefinition {
  const container = "taskDefinition" in runsOn ? runsOn : runsOn.defaultContainer;
  if (container) return container;
  throw invalidField("runsOn", "must be a function, a container, or a task definition that already has a container");
}

function letContainerRead(container: ContainerDefinition, stream: IStream, checkpoints: ITable): void {
  const { taskRole } = container.taskDefinition;
  const actions = ["DescribeStreamSummary", "ListShards", "GetShardIterator", "GetRecords"];
  stream.grant(taskRole, ...actions.map((action) => `kinesis:${action}`));
  stream.encryptionKey?.grantDecrypt(taskRole);
  checkpoints.grant(taskRole, "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem");
  checkpoints.encryptionKey?.grantDecrypt(taskRole);
  container.addEnvironment("HEADGATE_STREAM_ARN", stream.streamArn);
  container.addEnvironment("HEADGATE_CHECKPOINTS_TABLE", checkpoints.tableName);
}

function mapStream(target: LambdaFunction, stream: IStream | string, mapping: HeadgateWorkerProps["mapping"] = {}) {
  if (typeof stream === "string") throw invalidField("stream", "must be a Kinesis stream, since runsOn is a function");
  const unsafe = UNSAFE_SETTINGS.find((setting) => setting in mapping);
  if (unsafe) throw invalidField(`mapping.${unsafe}`, "cannot be set, or Lambda could drop records that had to wait");
  const defaults = { startingPosition: StartingPosition.TRIM_HORIZON, batchSize: BATCH_SIZE };
  target.addEventSource(new KinesisEventSource(stream, { ...defaults, ...mapping, reportBatchItemFailures: true }));
  target.addEnvironment("HEADGATE_REPORT_BATCH_ITEM_FAILURES", "true");
  target.addEnvironment("HEADGATE_PARALLELIZATION_FACTOR", String(mapping.parallelizationFactor ?? 1));
}
