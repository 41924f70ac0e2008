// Prints a watcher run's metrics in CloudWatch's embedded metric format, which needs no API call.
import { Metrics } from "@aws-lambda-powertools/metrics";
import type { Run } from "../../shared/service/watcher/run.ts";
import { fleetDimensions, groupDimensions, NAMESPACE } from "../../shared/watch/metric-names.ts";
import type { MetricTotals } from "../../shared/watch/totals.ts";

export function emitMetrics(deployment: string, { startedAt, fleet, groups }: Run): void {
  const metrics = new Metrics({ namespace: NAMESPACE });
  // The library adds a `service` dimension by default, and the alarms would not match metrics that have it.
  metrics.clearDefaultDimensions();
  const emit = (dimensions: Record<string, string>, totals: MetricTotals) => {
    metrics.addDimensions(dimensions).setTimestamp(startedAt);
    for (const [{ name, unit }, value] of totals) metrics.addMetric(name, unit, value);
    metrics.publishStoredMetrics();
  };
  emit(fleetDimensions(deployment), fleet);
  for (const { totals, ...ref } of groups) emit(groupDimensions(deployment, ref), totals);
}
