import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Duration, Stack } from "aws-cdk-lib";
import { Annotations, Match, Template } from "aws-cdk-lib/assertions";
import { AttributeType, Table } from "aws-cdk-lib/aws-dynamodb";
import { SubnetType, Vpc } from "aws-cdk-lib/aws-ec2";
import { Cluster, ContainerImage, FargateService, FargateTaskDefinition } from "aws-cdk-lib/aws-ecs";
import { Stream } from "aws-cdk-lib/aws-kinesis";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { AwsSolutionsChecks } from "cdk-nag";
import { Construct } from "constructs";
import { expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../cli/local/listen.ts";
import { followDeployment } from "../../functions/environment.ts";
import { Headgate, HeadgateWorker } from "../../infra/index.ts";
import { invoke, lambdaEnvironment } from "../support/lambda.ts";
import { startService } from "../support/service.ts";
import { deploy, readTemplate, resolved } from "../support/template.ts";

function task(stack) {
  const definition = new FargateTaskDefinition(stack, "Task");
  definition.addContainer("Consumer", { image: ContainerImage.fromRegistry("example/billing") });
  return definition;
}
const lambda = (stack, props = {}) =>
  new LambdaFunction(stack, "Consumer", {
    runtime: Runtime.NODEJS_24_X,
    handler: "index.handler",
    code: Code.fromInline("0"),
    timeout: Duration.minutes(1),
    ...props,
  });

/** Headgate in one stack, and a stream with its worker in another. */
function twoStacks(runsOn, props = {}) {
  const service = deploy(() => ({ budgets: { db: 70 } }));
  const stack = new Stack(service.app, "Billing", { env: { account: "111111111111", region: "us-east-1" } });
  const { headgate } = service;
  const stream = new Stream(stack, "Orders");
  const host = runsOn(stack);
  const worker = new HeadgateWorker(stack, "Worker", { headgate, runsOn: host, stream, group: "billing", ...props });
  return { service, stack, worker, host, ...readTemplate(stack) };
}

const actions = ({ PolicyDocument }) => PolicyDocument.Statement.flatMap(({ Action }) => Action).sort();

test("a task in its stream's stack gets a table, grants and its environment, and Headgate's stack needs nothing of it", () => {
  const { service, stack, worker, resources, propertiesOf } = twoStacks(task);
  const [{ ContainerDefinitions }] = propertiesOf("AWS::ECS::TaskDefinition");
  const refs = { Orders: "the stream", Checkpoints: "the table", HttpApi: "the API" };
  expect(
    Object.fromEntries(ContainerDefinitions[0].Environment.map(({ Name, Value }) => [Name, resolved(Value, refs)])),
  ).toEqual({
    HEADGATE_URL: "the API",
    HEADGATE_STREAM: "the stream",
    HEADGATE_STREAM_ARN: "the stream",
    HEADGATE_GROUP: "billing",
    HEADGATE_CHECKPOINTS_TABLE: "the table",
  });
  expect(resources("AWS::DynamoDB::Table")).toMatchObject([[expect.anything(), { DeletionPolicy: "Retain" }]]);
  expect(actions(propertiesOf("AWS::IAM::Policy", "TaskRole")[0])).toEqual(
    expect.arrayContaining(["dynamodb:PutItem", "execute-api:Invoke", "kinesis:GetRecords"]),
  );
  const [describing] = service.propertiesOf("AWS::IAM::Policy", "DescribeStream");
  expect(describing.Roles.map((role) => resolved(role, { ApiRole: "api", WatcherRole: "watcher" }))).toEqual([
    "api",
    "watcher",
  ]);
  expect([service.stack.dependencies, stack.dependencies]).toEqual([[], [service.stack]]);
  for (const scope of [worker, service.headgate]) {
    expect(new AwsSolutionsChecks(service.app).validateScope(scope).violations).toEqual([]);
  }
});

test("a function gets a mapping that takes partial responses and never drops a record, and is told so", () => {
  const { propertiesOf, worker } = twoStacks(lambda, { mapping: { parallelizationFactor: 4 } });
  const [mapping] = propertiesOf("AWS::Lambda::EventSourceMapping");
  expect(mapping).toMatchObject({
    FunctionResponseTypes: ["ReportBatchItemFailures"],
    StartingPosition: "TRIM_HORIZON",
  });
  expect([mapping.MaximumRetryAttempts, mapping.MaximumRecordAgeInSeconds, worker.checkpoints]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  expect(propertiesOf("AWS::Lambda::Function", "Consumer")[0].Environment.Variables).toMatchObject({
    HEADGATE_REPORT_BATCH_ITEM_FAILURES: "true",
    HEADGATE_PARALLELIZATION_FACTOR: "4",
  });
});

test("the service learns of the stream and the policy from the item that the worker's stack writes", async () => {
  const { service, propertiesOf } = twoStacks(task, { policy: { budget: "db" } });
  const local = await startService();
  const { HEADGATE_HAS_REGISTRATIONS } = service.deployed("Api").env;
  const environment = { ...lambdaEnvironment(local.dynamoDbUrl), HEADGATE_HAS_REGISTRATIONS };
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const currentDeployment = followDeployment({ now: local.clock.now }, ({ deployment }) => deployment);
  expect((await currentDeployment()).groups).toEqual([]);

  const [{ Item }] = propertiesOf("Custom::HeadgateRegistration");
  const answers = [];
  const cloudFormation = await listen(
    createServer(async (request, response) => {
      answers.push({ type: request.headers["content-type"], ...(await json(request)) });
      response.end();
    }),
  );
  onTestFinished(cloudFormation.close);
  const ResourceProperties = { Item: { ...Item, text: { S: resolved(Item.text.S, { Orders: "orders" }) } } };
  const call = (RequestType, more = {}) =>
    invoke(
      service.deployed("Registrar").folder,
      { RequestType, ResponseURL: cloudFormation.url, RequestId: RequestType, ResourceProperties },
      { ...environment, ...more },
    );
  await call("Create");
  local.clock.advance(10_000);
  expect(await currentDeployment()).toMatchObject({
    streams: [{ name: "orders" }],
    groups: [{ stream: "orders", group: "billing", policy: { budget: "db" } }],
  });

  await call("Update", { HEADGATE_TABLE: "missing" });
  await call("Delete");
  local.clock.advance(10_000);
  expect((await currentDeployment()).groups).toEqual([]);
  const same = { type: undefined, PhysicalResourceId: Item.sk.S };
  expect(answers).toMatchObject([
    { ...same, RequestId: "Create", Status: "SUCCESS" },
    { ...same, RequestId: "Update", Status: "FAILED", Reason: expect.stringContaining("ResourceNotFound") },
    { ...same, RequestId: "Delete", Status: "SUCCESS" },
  ]);
});

test("a group that Headgate's props list gets no second set of alarms", () => {
  const { stack, headgate, propertiesOf } = deploy(() => ({ groups: [{ stream: "clicks", group: "search" }] }));
  const alarms = headgate.alarms.length;
  new HeadgateWorker(stack, "Worker", { headgate, runsOn: task(stack), stream: "clicks", group: "search" });
  expect([propertiesOf("AWS::CloudWatch::Alarm").length, propertiesOf("Custom::HeadgateRegistration")]).toEqual([
    alarms,
    [],
  ]);
  expect(() => headgate.groupMetrics("clicks", "audit")).toThrow('"audit" has no metrics');
});

test.each([
  [task, { policy: { budget: "dbb" } }, 'policy.budget: "dbb" is not among'],
  [task, { group: "*" }, "group: must be"],
  [(stack) => new FargateTaskDefinition(stack, "Task"), {}, "already has a container"],
  [lambda, { stream: "clicks" }, "must be a Kinesis stream"],
  [(stack) => lambda(stack, { timeout: undefined }), {}, "has a timeout of 3 s"],
  [lambda, { mapping: { retryAttempts: 3 } }, "mapping.retryAttempts: cannot be set"],
])("mistake %# is refused at synth time", (runsOn, props, message) => {
  expect(() => twoStacks(runsOn, props)).toThrow(message);
});

test("500 workers add nothing to Headgate's roles or stack that one does not, and each has one alarm", () => {
  function synthesize(count) {
    const service = deploy();
    const env = { account: "111111111111", region: "us-east-1" };
    const stacks = Array.from(
      { length: Math.ceil(count / 50) },
      (_, index) => new Stack(service.app, `S${index}`, { env }),
    );
    for (let index = 0; index < count; index++) {
      const scope = new Construct(stacks[index % stacks.length], `Group${index}`);
      const props = { headgate: service.headgate, runsOn: task(scope), stream: new Stream(scope, "Orders") };
      new HeadgateWorker(scope, "Worker", { ...props, group: "billing" });
    }
    const last = readTemplate(stacks.at(-1));
    const foreignRoles = last.propertiesOf("AWS::IAM::Policy").filter(({ Roles }) => !Roles[0].Ref);
    return { foreignRoles, policies: service.propertiesOf("AWS::IAM::Policy"), alarms: service.headgate.alarms.length };
  }
  const [one, many] = [synthesize(1), synthesize(500)];
  expect(many).toEqual({ foreignRoles: [], policies: one.policies, alarms: one.alarms + 499 });
});

test("a queue or a table is refused as a stream, by name", () => {
  const partitionKey = { name: "id", type: AttributeType.STRING };
  expect(() => deploy((stack) => ({ streams: [new Queue(stack, "Queue")] }))).toThrow("It is an SQS queue");
  const { stack, headgate } = deploy();
  const stream = new Table(stack, "Table", { partitionKey });
  expect(() => new HeadgateWorker(stack, "Worker", { headgate, runsOn: lambda(stack), stream, group: "a" })).toThrow(
    "It is a DynamoDB table",
  );
});

const warnings = (stack) =>
  Annotations.fromStack(stack)
    .findWarning("*", Match.stringLikeRegexp("headgate:"))
    .map(({ entry }) => /headgate:(\w+)/.exec(entry.data)[1]);

const vpcOf = (stack) =>
  new Vpc(stack, "Vpc", {
    subnetConfiguration: ["PUBLIC", "PRIVATE_WITH_EGRESS", "PRIVATE_ISOLATED"].map((name) => ({
      name,
      subnetType: SubnetType[name],
    })),
  });

test.each([
  ["PRIVATE_ISOLATED", ["isolatedSubnets"]],
  ["PRIVATE_WITH_EGRESS", []],
])("a function or a service in %s subnets gets the warnings %j", (type, expected) => {
  const vpcSubnets = { subnetType: SubnetType[type] };
  expect(warnings(twoStacks((stack) => lambda(stack, { vpc: vpcOf(stack), vpcSubnets })).stack)).toEqual(expected);
  const { stack, host } = twoStacks(task);
  const cluster = new Cluster(stack, "Cluster", { vpc: vpcOf(stack) });
  new FargateService(stack, "Service", { cluster, taskDefinition: host, vpcSubnets });
  expect(warnings(stack)).toEqual(expected);
});

test("a mapping that starts at the latest record gets a warning", () => {
  expect(warnings(twoStacks(lambda, { mapping: { startingPosition: "LATEST" } }).stack)).toEqual(["startsAtLatest"]);
});

test("a stream that would make the stacks need each other is refused with the way out", () => {
  const { app, stack } = deploy();
  const stream = new Stream(stack, "Orders");
  const headgate = new Headgate(new Stack(app, "Other"), "Headgate", { streams: [stream] });
  expect(
    () => new HeadgateWorker(stack, "Worker", { headgate, runsOn: task(stack), stream, group: "billing" }),
  ).toThrow("Take it out");
});

/** The tasks that Application Auto Scaling would set for each number of workers needed. */
function tasksFor(template, needs) {
  const [policy] = Object.values(template.findResources("AWS::ApplicationAutoScaling::ScalingPolicy"));
  const [alarm] = Object.values(template.findResources("AWS::CloudWatch::Alarm")).filter(
    ({ Properties }) => Properties.Metrics,
  );
  const { AdjustmentType, StepAdjustments } = policy.Properties.StepScalingPolicyConfiguration;
  expect(JSON.stringify(alarm)).not.toContain("FILL");
  expect(AdjustmentType).toBe("ExactCapacity");
  expect(StepAdjustments.length).toBeLessThanOrEqual(20);
  expect(alarm.Properties.Metrics.flatMap(({ MetricStat }) => MetricStat?.Metric.MetricName ?? [])).toEqual([
    "WorkersNeeded",
    "Workers",
  ]);
  return needs.map((needed) => {
    const breach = needed - alarm.Properties.Threshold;
    const holds = ({ MetricIntervalLowerBound: from, MetricIntervalUpperBound: to = Infinity }) =>
      from <= breach && breach < to;
    return StepAdjustments.find(holds).ScalingAdjustment;
  });
}

test("the manual's service runs as many tasks as its group needs, up to its maximum", async () => {
  const { app } = await import("../../examples/scaled-service.ts");
  const template = Template.fromStack(app.node.findChild("Billing"));
  expect(tasksFor(template, [1, 2, 7, 19, 20, 50])).toEqual([1, 2, 7, 19, 20, 20]);
});

test("over a wide range, the tasks are never too few, and at most a third too many", () => {
  const { stack, worker, host } = twoStacks(task);
  const service = new FargateService(stack, "Service", {
    cluster: new Cluster(stack, "Cluster"),
    taskDefinition: host,
  });
  worker.scale(service, { minTasks: 2, maxTasks: 300 });
  const needs = Array.from({ length: 299 }, (_, index) => index + 2);
  const surplus = tasksFor(Template.fromStack(stack), needs).map((tasks, index) => tasks / needs[index]);
  expect([Math.min(...surplus), Math.max(...surplus) <= 4 / 3]).toEqual([1, true]);
});
