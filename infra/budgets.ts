// The construct's budgets, as the functions read them.
import { type Stack, Validations } from "aws-cdk-lib";
import type { IMetric } from "aws-cdk-lib/aws-cloudwatch";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import * as z from "zod";
import { budgetSettingsSchema, guardSettingsSchema, guardsSchema } from "../shared/contract/budget.ts";
import type { Deployment, GaugeMetric } from "../shared/contract/deployment.ts";
import { invalidField, parse } from "../shared/contract/problem.ts";
import { name, rate } from "../shared/contract/values.ts";
import type { HeadgateProps } from "./props.ts";
import { areKnownToDiffer } from "./topics.ts";

/** What one call to CloudWatch takes. */
const MAX_METRICS = 500;
const LONGEST_PERIOD_SECONDS = 300;

const isMetric = (value: unknown) => typeof (value as IMetric | null)?.toMetricConfig === "function";
const guardSchema = guardSettingsSchema.extend({
  metric: z.custom<IMetric>(isMetric, "must be a CloudWatch Metric").optional(),
});
const budgetSchema = budgetSettingsSchema.extend({ guards: guardsSchema(guardSchema).optional() });
const shortForm = z.union([rate, z.literal("learned")], 'must be a rate of 0 or more, "learned", or an object');

function toGaugeMetric(stack: Stack, field: string, guard: string, metric: IMetric): GaugeMetric {
  const { metricStat } = metric.toMetricConfig();
  if (!metricStat) throw invalidField(field, "must be a Metric, and not an expression");
  const { namespace, metricName, dimensions = [], statistic, period, unitFilter, account, region } = metricStat;
  if (areKnownToDiffer(account, stack.account) || areKnownToDiffer(region, stack.region)) {
    throw invalidField(field, "must be of Headgate's account and Region. For any other, run headgate probe there");
  }
  const periodSeconds = period.toSeconds();
  if (periodSeconds > LONGEST_PERIOD_SECONDS) throw invalidField(field, "must have a period of at most five minutes");
  return { guard, namespace, metricName, dimensions, statistic, periodSeconds, unit: unitFilter };
}

function buildBudget(stack: Stack, budget: string, props: unknown): Deployment["budgets"][number] {
  // Each form is checked alone, so that a mistake in an object is named by its field.
  const check = <Value>(schema: z.ZodType<Value>) =>
    parse(z.object({ budgets: z.record(name, schema) }), { budgets: { [budget]: props } }).budgets[budget] as Value;
  if (typeof props !== "object") {
    const size = check(shortForm);
    return { name: budget, ...(size !== "learned" && { rate: size }) };
  }
  const { guards = {}, ...settings } = check(budgetSchema);
  const metrics = Object.entries(guards).flatMap(([guard, { metric }]) =>
    metric ? toGaugeMetric(stack, `budgets.${budget}.guards.${guard}.metric`, guard, metric) : [],
  );
  const maxima = Object.fromEntries(Object.entries(guards).map(([guard, { max }]) => [guard, { max }]));
  return { name: budget, ...settings, guards: maxima, ...(metrics.length > 0 && { metrics }) };
}

export function buildBudgets(stack: Stack, { budgets = {} }: HeadgateProps): Deployment["budgets"] {
  const built = Object.entries(budgets).map(([budget, props]) => buildBudget(stack, budget, props));
  if (built.flatMap(({ metrics = [] }) => metrics).length > MAX_METRICS) {
    throw invalidField("budgets", `may have at most ${MAX_METRICS} guards with a metric`);
  }
  return built;
}

export function letReadMetrics(watcher: IFunction): void {
  watcher.addToRolePolicy(new PolicyStatement({ actions: ["cloudwatch:GetMetricData"], resources: ["*"] }));
  Validations.of(watcher.role ?? watcher).acknowledge({
    id: "AwsSolutions-IAM5[Resource::*]",
    reason: "CloudWatch has no resource to limit GetMetricData to.",
  });
}
