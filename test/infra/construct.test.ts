import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Stream } from "aws-cdk-lib/aws-kinesis";
import { Topic } from "aws-cdk-lib/aws-sns";
import { AwsSolutionsChecks } from "cdk-nag";
import { describe, expect, test } from "vitest";
import { fillPath, routes } from "../../shared/contract/routes.ts";
import { deploy, resolved } from "../support/template.ts";

const withStream = (stack) => ({
  groups: [{ stream: new Stream(stack, "Orders"), group: "billing", policy: { budget: "db" } }],
  budgets: { db: 5 },
});
const roleStatements = (policies) => policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);

describe("with no options", () => {
  test("the table is retained, recoverable, and expires items", () => {
    const [[, table]] = deploy().resources("AWS::DynamoDB::Table");
    expect(table).toMatchObject({
      DeletionPolicy: "Retain",
      Properties: {
        BillingMode: "PAY_PER_REQUEST",
        PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
        TimeToLiveSpecification: { AttributeName: "expiresAt", Enabled: true },
      },
    });
  });

  test("every route is explicit, behind IAM and throttled", () => {
    const { propertiesOf } = deploy();
    expect(
      propertiesOf("AWS::ApiGatewayV2::Route")
        .map(({ RouteKey, AuthorizationType }) => [RouteKey, AuthorizationType])
        .sort(),
    ).toEqual(
      Object.values(routes)
        .map(({ method, path }) => [`${method} ${path}`, "AWS_IAM"])
        .sort(),
    );
    expect(propertiesOf("AWS::ApiGatewayV2::Stage")).toMatchObject([
      { StageName: "$default", DefaultRouteSettings: { ThrottlingRateLimit: 2000, ThrottlingBurstLimit: 1250 } },
    ]);
  });

  test("requests that the gateway throttles raise an alarm", () => {
    const { propertiesOf } = deploy();
    const [{ AccessLogSettings }] = propertiesOf("AWS::ApiGatewayV2::Stage");
    const [{ FilterPattern, MetricTransformations }] = propertiesOf("AWS::Logs::MetricFilter");
    expect([AccessLogSettings.Format.split(" ").at(-1), FilterPattern]).toEqual([
      "$context.status",
      "[..., status = 429]",
    ]);
    const [{ MetricNamespace: Namespace, MetricName }] = MetricTransformations;
    expect(propertiesOf("AWS::CloudWatch::Alarm", "apithrottled")).toMatchObject([
      { Namespace, MetricName, Statistic: "Sum" },
    ]);
  });

  test("the access log has a name that takes no room in the Region's log policy", () => {
    expect(deploy().propertiesOf("AWS::Logs::LogGroup", "AccessLogs")[0].LogGroupName).toMatch(/^\/aws\/vendedlogs\/./);
  });

  test("logs expire, and the watcher runs each minute", () => {
    const { propertiesOf } = deploy();
    expect(propertiesOf("AWS::Logs::LogGroup").map(({ RetentionInDays }) => RetentionInDays)).toEqual([30, 30, 30]);
    const [{ ScheduleExpression, Target }] = propertiesOf("AWS::Scheduler::Schedule");
    expect([ScheduleExpression, resolved(Target.Arn)]).toEqual(["rate(1 minute)", expect.stringContaining("Watcher")]);
  });
});

test.each([
  ["its own", () => ({})],
  ["an existing", (stack) => ({ topic: new Topic(stack, "PagerTopic") })],
])("what is critical goes to %s topic, which lets CloudWatch publish", (_, props) => {
  const { propertiesOf, resources } = deploy(props);
  const [[Ref, topic], [notices]] = resources("AWS::SNS::Topic");
  expect(topic.Properties?.KmsMasterKeyId).toBeUndefined();
  expect(resources("AWS::CloudWatch::Alarm").map(([id, { Properties }]) => [id, Properties.AlarmActions])).toEqual([
    ...["critical", "watcherabsent", "watchererrors"].map((id) => [expect.stringContaining(id), [{ Ref }]]),
    ...["apierrors", "apithrottled"].map((id) => [expect.stringContaining(id), [{ Ref: notices }]]),
  ]);
  expect(roleStatements(propertiesOf("AWS::SNS::TopicPolicy"))).toContainEqual(
    expect.objectContaining({
      Effect: "Allow",
      Action: "sns:Publish",
      Principal: { Service: "cloudwatch.amazonaws.com" },
    }),
  );
});

test.each([
  ["no options", undefined],
  ["streams and groups", withStream],
])("with %s it passes template validation and cdk-nag", (_, props) => {
  const { app, headgate } = deploy(props);
  expect(new AwsSolutionsChecks(app).validateScope(headgate).violations).toEqual([]);
  expect(app.synth().stacks).toHaveLength(1);
});

test("the functions' roles hold no wildcard and no managed policy", () => {
  const { propertiesOf } = deploy(withStream);
  expect(JSON.stringify(roleStatements(propertiesOf("AWS::IAM::Policy")))).not.toContain("*");
  expect(propertiesOf("AWS::IAM::Role").flatMap(({ ManagedPolicyArns = [] }) => ManagedPolicyArns)).toEqual([]);
});

describe("grants", () => {
  /** The routes that IAM would let the role call for a group. Its `*` spans slashes. */
  function allowed(grant, stream, group) {
    const { stack, headgate, propertiesOf } = deploy();
    grant(headgate, new Role(stack, "Caller", { assumedBy: new ServicePrincipal("ecs-tasks.amazonaws.com") }));
    const patterns = roleStatements(propertiesOf("AWS::IAM::Policy", "Caller"))
      .flatMap(({ Resource }) => Resource)
      .map(
        (arn) => new RegExp(`^${resolved(arn, { HttpApi: "api" }).replace(/[$.]/g, "\\$&").replaceAll("*", ".*")}$`),
      );
    const routeArn = (route) =>
      `arn:aws:execute-api:us-east-1:111111111111:api/$default/${route.method}${fillPath(route, (name) => ({ stream, group, name: "db" })[name])}`;
    return Object.keys(routes).filter((name) => patterns.some((pattern) => pattern.test(routeArn(routes[name]))));
  }
  const asConsumer = (headgate, role) => headgate.grantConsumer(role, "orders", "billing");

  test("a consumer can report, read its limits and leave, and cannot touch another group", () => {
    expect(allowed(asConsumer, "orders", "billing")).toEqual([
      "report",
      "sparkProgress",
      "getLimits",
      "postLimits",
      "leave",
    ]);
    expect(allowed(asConsumer, "orders", "billing2")).toEqual([]);
    expect(allowed(asConsumer, "refunds", "billing")).toEqual([]);
  });

  test("a viewer can read everything and change nothing", () => {
    const reads = Object.keys(routes).filter((name) => routes[name].method === "GET" || name === "postLimits");
    expect(allowed((headgate, role) => headgate.grantViewer(role), "orders", "billing")).toEqual(reads);
  });

  test("an admin can do everything", () => {
    expect(allowed((headgate, role) => headgate.grantAdmin(role), "orders", "billing")).toEqual(Object.keys(routes));
  });

  test("a role in another account is refused", () => {
    const { stack, headgate } = deploy();
    const role = Role.fromRoleArn(stack, "Outsider", "arn:aws:iam::222222222222:role/worker");
    expect(() => headgate.grantViewer(role)).toThrow("is in account 222222222222");
  });

  test("a consumer's group cannot be a wildcard", () => {
    expect(() => allowed((headgate, role) => headgate.grantConsumer(role, "orders", "*"))).toThrow("group: must be");
  });
});

test("more generated stream names than a function's environment holds are refused, and imported names are not", () => {
  const many = (make) => (stack) => ({
    streams: Array.from({ length: 120 }, (_, index) => make(stack, `Orders${index}`)),
  });
  const imported = (stack, id) =>
    Stream.fromStreamArn(stack, id, `arn:aws:kinesis:us-east-1:111111111111:stream/${id}`);
  expect(() => deploy(many((stack, id) => new Stream(stack, id)))).toThrow("4 KB environment");
  expect(deploy(many(imported)).propertiesOf("AWS::Lambda::Function")).toHaveLength(2);
});

const billing = (policy) => ({ stream: "orders", group: "billing", policy });

test.each([
  [{ groups: [billing({ maxRate: 5 })] }, "groups.0.policy.maxRate: is not a known field"],
  [{ groups: [billing({ minRate: 9, maxRatePerWorker: 5 })] }, "groups.0.policy.minRate: 9 is above"],
  [{ groups: [billing({ estimator: "mine" })] }, "groups.0.policy.estimator: must be one of"],
  [{ groups: [billing({ budget: "db" })] }, 'groups.0.policy.budget: "db" is not among'],
  [{ groups: [billing({}), billing({})] }, "groups.1: is listed twice"],
  [{ budgets: { db: -1 } }, "budgets.db"],
  [{ estimators: { names: ["mine"], bundle: "docs" } }, "There is no index.mjs in docs"],
])("%j is refused at synth time", (props, message) => {
  expect(() => deploy(() => props)).toThrow(message);
});
