import { Token } from "aws-cdk-lib";
import { Alarm, type AlarmProps, ComparisonOperator, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import { Construct } from "constructs";
import { groupName } from "../shared/contract/group-name.ts";
import type { GroupRef } from "../shared/contract/values.ts";
import {
  CRITICAL,
  fleetDimensions,
  groupDimensions,
  UNNAMED_CRITICAL,
  WATCHER_ABSENT,
  WATCHER_ERRORS,
} from "../shared/watch/metric-names.ts";
import type { Gateway } from "./http-api.ts";
import { EACH_MINUTE, watcherMetric } from "./metrics.ts";

/** What the alarms and the dashboard of one deployment are made from. */
export interface Monitored extends Gateway {
  /** The deployment's name, which every metric has as a dimension. */
  name: string;
  groups: readonly GroupRef[];
  /** For what is critical, and for warnings. */
  topic: ITopic;
  warningTopic: ITopic;
}

const API_ERRORS = {
  id: "api-errors",
  description: "Over 5% of requests fail, so consumers are falling back to slower rates.",
};
const API_THROTTLED = {
  id: "api-throttled",
  description: "The gateway refuses requests with 429, so consumers are falling back to slower rates.",
};
const IN_THREE_OF_FIVE_MINUTES = {
  evaluationPeriods: 5,
  datapointsToAlarm: 3,
  treatMissingData: TreatMissingData.NOT_BREACHING,
};

type Rule = Partial<AlarmProps> & Pick<AlarmProps, "metric">;

function createAlarm(scope: Construct, topic: ITopic, { id, description }: typeof API_ERRORS, rule: Rule): Alarm {
  const alarm = new Alarm(scope, id, {
    alarmDescription: `${description} Runbook: docs/runbook.md#${id} in the headgate package.`,
    threshold: 1,
    evaluationPeriods: 1,
    // Missing data means that the watcher is not running, which has its own alarm. The others keep their state.
    treatMissingData: TreatMissingData.IGNORE,
    ...rule,
  });
  alarm.addAlarmAction(new SnsAction(topic));
  alarm.addOkAction(new SnsAction(topic));
  return alarm;
}

export function createGroupAlarm(scope: Construct, { name, topic }: Monitored, ref: GroupRef): Alarm {
  const description = `${groupName(ref)}: ${CRITICAL.description} "headgate status ${groupName(ref)}" names the cause.`;
  const metric = watcherMetric(CRITICAL.metric, groupDimensions(name, ref));
  return createAlarm(scope, topic, { id: CRITICAL.id, description }, { metric });
}

export function createAlarms(scope: Construct, monitored: Monitored) {
  const { name, groups, topic, warningTopic, httpApi, throttledRequests } = monitored;
  const fleetScope = new Construct(scope, "Alarms");
  const fleetWide = fleetDimensions(name);
  const add = (alarm: typeof API_ERRORS, rule: Rule) => createAlarm(fleetScope, topic, alarm, rule);
  // Consumers ride out a failing API. If they cannot, their groups become critical, and that pages.
  const warn = (alarm: typeof API_ERRORS, rule: Rule) => createAlarm(fleetScope, warningTopic, alarm, rule);
  const fleet = [
    add(UNNAMED_CRITICAL, { metric: watcherMetric(UNNAMED_CRITICAL.metric, fleetWide) }),
    add(WATCHER_ABSENT, {
      metric: watcherMetric(WATCHER_ABSENT.metric, fleetWide),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 5,
      treatMissingData: TreatMissingData.BREACHING,
    }),
    add(WATCHER_ERRORS, { metric: watcherMetric(WATCHER_ERRORS.metric, fleetWide), evaluationPeriods: 3 }),
    warn(API_ERRORS, {
      // The average of this metric is the share of requests that failed.
      metric: httpApi.metricServerError({ ...EACH_MINUTE, statistic: "Average" }),
      threshold: 0.05,
      ...IN_THREE_OF_FIVE_MINUTES,
    }),
    warn(API_THROTTLED, { metric: throttledRequests, ...IN_THREE_OF_FIVE_MINUTES }),
  ];

  const byGroup = groups.map((ref, index) => {
    const id = Token.isUnresolved(groupName(ref)) ? `Group${index}` : groupName(ref);
    return createGroupAlarm(new Construct(fleetScope, id), monitored, ref);
  });
  return { fleet, byGroup };
}
