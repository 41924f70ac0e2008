// Sets an ECS service's tasks to the number of workers that its group needs.
//
// The policy sets an exact count. One that added or removed tasks would overshoot while new tasks were starting, and
// would run to its maximum if they kept crashing.
import { Duration, Stack } from "aws-cdk-lib";
import {
  AdjustmentType,
  MetricAggregationType,
  ScalableTarget,
  ServiceNamespace,
  StepScalingAction,
} from "aws-cdk-lib/aws-applicationautoscaling";
import { MathExpression, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { ApplicationScalingAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import type { IBaseService } from "aws-cdk-lib/aws-ecs";
import { Role } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import * as z from "zod";
import { parse } from "../shared/contract/problem.ts";
import { EACH_MINUTE, type GroupMetrics } from "./metrics.ts";

/** Application Auto Scaling's quota for one policy. */
const MAX_STEPS = 20;
const SERVICE_LINKED_ROLE =
  "aws-service-role/ecs.application-autoscaling.amazonaws.com/AWSServiceRoleForApplicationAutoScaling_ECSService";

export interface TaskRange {
  /** @default 1 */
  readonly minTasks?: number;
  readonly maxTasks: number;
}

// With no task there would be no report, and so nothing to scale up from.
const rangeSchema = z
  .object({ minTasks: z.int().min(1).default(1), maxTasks: z.int() })
  .refine(({ minTasks, maxTasks }) => minTasks < maxTasks, { path: ["maxTasks"], message: "must be above minTasks" });

/** Every count in the range if there are few enough. Otherwise the gaps widen as the counts rise. */
function taskCounts(least: number, most: number): number[] {
  const counts = [least];
  for (let last = least; last < most; counts.push(last)) {
    const growth = (most / last) ** (1 / (MAX_STEPS - counts.length));
    last = Math.max(last + 1, Math.round(last * growth));
  }
  return counts;
}

export function scaleService(scope: Construct, service: IBaseService, metrics: GroupMetrics, range: TaskRange): void {
  const { minTasks, maxTasks } = parse(rangeSchema, range);
  const roleArn = Stack.of(scope).formatArn({
    service: "iam",
    region: "",
    resource: "role",
    resourceName: SERVICE_LINKED_ROLE,
  });
  const scalingTarget = new ScalableTarget(scope, "Tasks", {
    serviceNamespace: ServiceNamespace.ECS,
    scalableDimension: "ecs:service:DesiredCount",
    resourceId: `service/${service.cluster.clusterName}/${service.serviceName}`,
    minCapacity: minTasks,
    maxCapacity: maxTasks,
    role: Role.fromRoleArn(scope, "ScalingRole", roleArn),
  });
  const action = new StepScalingAction(scope, "FollowWorkersNeeded", {
    scalingTarget,
    adjustmentType: AdjustmentType.EXACT_CAPACITY,
    metricAggregationType: MetricAggregationType.MAXIMUM,
    cooldown: Duration.minutes(1),
  });
  // A step's bounds count from the alarm's threshold, which is 1. The lower bound is inclusive.
  taskCounts(minTasks, maxTasks).forEach((count, index, counts) => {
    action.addAdjustment({
      adjustment: count,
      lowerBound: counts[index - 1] ?? 0,
      upperBound: count < maxTasks ? count : undefined,
    });
  });

  new MathExpression({
    ...EACH_MINUTE,
    label: "Workers needed, while that is not how many run",
    // The watcher emits both together, and late. FILL would supply the newest point, and the alarm would never change.
    expression: "IF(needed != running, needed, 0)",
    usingMetrics: { needed: metrics.workersNeeded, running: metrics.workers },
  })
    .createAlarm(scope, "WorkersDiffer", {
      alarmDescription:
        "Scales the service while it runs more or fewer workers than Headgate says it needs. It pages nobody.",
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
    })
    .addAlarmAction(new ApplicationScalingAction(action));
}
