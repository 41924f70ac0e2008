import { type Alarm, AlarmStatusWidget, Dashboard, GraphWidget, type IMetric } from "aws-cdk-lib/aws-cloudwatch";
import type { Construct } from "constructs";
import { groupName } from "../shared/contract/group-name.ts";
import {
  FINDING_METRICS,
  fleetDimensions,
  GROUPS,
  groupDimensions,
  TOTAL_FIGURES,
  WORST_FIGURES,
} from "../shared/watch/metric-names.ts";
import type { Monitored } from "./alarms.ts";
import { EACH_MINUTE, watcherMetric } from "./metrics.ts";

const graph = (title: string, left: IMetric[]) => new GraphWidget({ title, left, width: 8, leftYAxis: { min: 0 } });

function figureGraphs(label: string, dimensions: Record<string, string>): GraphWidget[] {
  return [
    graph(`${label}: lag`, [watcherMetric(WORST_FIGURES.lagMs, dimensions)]),
    graph(`${label}: scheduling delay`, [watcherMetric(WORST_FIGURES.schedulingDelayMs, dimensions)]),
    graph(
      `${label}: records a second`,
      Object.values(TOTAL_FIGURES).map((metric) => watcherMetric(metric, dimensions)),
    ),
  ];
}

export function createDashboard(scope: Construct, monitored: Monitored, alarms: Alarm[]): Dashboard {
  const { name, groups, httpApi, throttledRequests } = monitored;
  const fleet = fleetDimensions(name);
  const counts = [GROUPS, ...FINDING_METRICS.map(({ metric }) => metric)];
  return new Dashboard(scope, "Dashboard", {
    widgets: [
      [new AlarmStatusWidget({ title: "Alarms", alarms, width: 24, height: 3 })],
      figureGraphs("All groups", fleet),
      [
        graph(
          "Groups, and those in trouble",
          counts.map((metric) => watcherMetric(metric, fleet)),
        ),
        graph("API requests", [
          httpApi.metricCount(EACH_MINUTE),
          httpApi.metricClientError(EACH_MINUTE),
          httpApi.metricServerError(EACH_MINUTE),
          throttledRequests,
        ]),
        graph(
          "API latency",
          ["p50", "p99"].map((statistic) => httpApi.metricLatency({ ...EACH_MINUTE, statistic })),
        ),
      ],
      ...groups.map((ref) => figureGraphs(groupName(ref), groupDimensions(name, ref))),
    ],
  });
}
