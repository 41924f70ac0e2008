import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Duration, Validations } from "aws-cdk-lib";
import { MathExpression, Metric } from "aws-cdk-lib/aws-cloudwatch";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { AwsSolutionsChecks } from "cdk-nag";
import { expect, test } from "vitest";
import { unpackDeployment } from "../../shared/contract/deployment.ts";
import { deploy, resolved } from "../support/template.ts";

const cpu = (props) => new Metric({ namespace: "AWS/RDS", metricName: "CPUUtilization", ...props });
const guardedBy = (metric) => () => ({ budgets: { database: { guards: { cpu: { max: 70, metric } } } } });
const statements = ({ propertiesOf }, idPart) =>
  propertiesOf("AWS::IAM::Policy", idPart).flatMap(({ PolicyDocument }) => PolicyDocument.Statement);

test("the watcher is told of a guard's metric, with names that are known only at deploy time, and may read it", () => {
  const template = deploy((stack) => {
    const metric = new Queue(stack, "Jobs").metricApproximateAgeOfOldestMessage({ period: Duration.minutes(1) });
    return { budgets: { database: { rate: 900, guards: { age: { max: 30, metric }, p99: { max: 80 } } } } };
  });
  const { folder, env } = template.deployed("Watcher", { Jobs: "jobs" });
  const file = readFileSync(join(folder, "deployment.json"), "utf8");
  expect(unpackDeployment(file, env.HEADGATE_DEPLOY_TIME_VALUES).budgets).toEqual([
    {
      ...{ name: "database", rate: 900, guards: { age: { max: 30 }, p99: { max: 80 } } },
      metrics: [
        {
          ...{ guard: "age", namespace: "AWS/SQS", metricName: "ApproximateAgeOfOldestMessage" },
          ...{ dimensions: [{ name: "QueueName", value: "jobs" }], statistic: "Maximum", periodSeconds: 60 },
        },
      ],
    },
  ]);
  expect(statements(template, "Watcher").map(({ Action }) => Action)).toContain("cloudwatch:GetMetricData");
  expect(statements(template, "Api").map(({ Action }) => Action)).not.toContain("cloudwatch:GetMetricData");
});

test("reading metrics passes cdk-nag", () => {
  const { app } = deploy(guardedBy(cpu()));
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  expect(new AwsSolutionsChecks(app).validateScope(app).violations).toEqual([]);
});

test.each([
  [new MathExpression({ expression: "2 * a", usingMetrics: { a: cpu() } }), "not an expression"],
  [cpu({ region: "eu-west-1" }), "account and Region"],
  [cpu({ period: Duration.hours(1) }), "at most five minutes"],
  ["CPUUtilization", "must be a CloudWatch Metric"],
])("a metric that cannot be read is refused at synth: %#", (metric, message) => {
  expect(() => deploy(guardedBy(metric))).toThrow(new RegExp(`budgets.database.guards.cpu.metric: .*${message}`));
});

test("a probe may post readings for its budget, and do nothing else", () => {
  const template = deploy();
  const role = new Role(template.stack, "Prober", { assumedBy: new ServicePrincipal("ecs-tasks.amazonaws.com") });
  template.headgate.grantProbe(role, "database");
  expect(() => template.headgate.grantProbe(role, "*")).toThrow("budget");
  const [{ Resource }] = statements(template, "Prober");
  expect(resolved(Resource)).toMatch(/\/\$default\/POST\/v1\/budgets\/database\/readings$/);
});
