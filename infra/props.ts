import type { ThrottleSettings } from "aws-cdk-lib/aws-apigatewayv2";
import type { IMetric } from "aws-cdk-lib/aws-cloudwatch";
import type { IStream } from "aws-cdk-lib/aws-kinesis";
import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { SettingsInput } from "../shared/contract/policy.ts";

export interface GroupProps {
  /** A Kinesis stream, or the name of any other source. */
  readonly stream: IStream | string;
  readonly group: string;
  /** What is set through the API overrides this, field by field. */
  readonly policy?: SettingsInput;
}

export interface GuardProps {
  /** The most that the gauge may read, in its own unit. */
  readonly max: number;

  /**
   * A metric of this account and Region, which the watcher reads each minute. Give it a period of one minute.
   * @default - none: a probe or a program of yours posts the readings
   */
  readonly metric?: IMetric;
}

export interface BudgetProps {
  /**
   * The most records a second, over all its groups.
   * @default - none: it is limited by its guards, and by what Headgate learns of its sink
   */
  readonly rate?: number;

  /**
   * Gauges to keep under a maximum, by name.
   * @default - none
   */
  readonly guards?: Readonly<Record<string, GuardProps>>;
}

export interface HeadgateProps {
  /**
   * Kinesis streams whose shards and read quotas the service should know, besides those given in `groups`.
   * @default - none: every stream is a plain partitioned source
   */
  readonly streams?: readonly IStream[];

  /**
   * Groups with a policy in code, and with metrics and alarms of their own. Other groups need not be listed.
   * @default - none
   */
  readonly groups?: readonly GroupProps[];

  /**
   * Named budgets. A number is a rate, in records a second. One that is "learned" is limited only by what Headgate
   * learns of its sink.
   * @default - none
   */
  readonly budgets?: Readonly<Record<string, number | "learned" | BudgetProps>>;

  /**
   * Receives one alarm for each critical incident: subscribe the pager to it. A standard topic in this Region. Any key must be one of your own.
   * @default - a new topic
   */
  readonly topic?: ITopic;

  /**
   * Receives warnings, and the notices that name the group, its numbers and the likely cause.
   * @default - a new topic
   */
  readonly noticeTopic?: ITopic;

  /**
   * Estimators of your own: their names, and a folder with the ES module bundle `index.mjs` that exports `handler`.
   * @default - the built-in estimators only
   */
  readonly estimators?: { readonly names: readonly string[]; readonly bundle: string };

  /**
   * Requests a second, on each route.
   * @default - 2,000, in bursts of 1,250
   */
  readonly throttle?: ThrottleSettings;

  /** @default RetentionDays.ONE_MONTH */
  readonly logRetention?: RetentionDays;
}
