import { Duration, Stack } from "aws-cdk-lib";
import { PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { CfnSchedule } from "aws-cdk-lib/aws-scheduler";
import type { Construct } from "constructs";

/** A run that cannot start within its minute is dropped, not retried: the next one does the same work. */
export function runEachMinute(scope: Construct, target: IFunction): void {
  const maxEventAge = Duration.minutes(1);
  target.configureAsyncInvoke({ maxEventAge, retryAttempts: 0 });
  // The higher-level Schedule would also grant every version and alias of the function, by wildcard.
  const role = new Role(scope, "ScheduleRole", {
    assumedBy: new ServicePrincipal("scheduler.amazonaws.com").withConditions({
      StringEquals: { "aws:SourceAccount": Stack.of(scope).account },
    }),
  });
  role.addToPolicy(new PolicyStatement({ actions: ["lambda:InvokeFunction"], resources: [target.functionArn] }));
  new CfnSchedule(scope, "Schedule", {
    scheduleExpression: "rate(1 minute)",
    flexibleTimeWindow: { mode: "OFF" },
    target: {
      arn: target.functionArn,
      roleArn: role.roleArn,
      retryPolicy: { maximumEventAgeInSeconds: maxEventAge.toSeconds(), maximumRetryAttempts: 2 },
    },
  });
}
