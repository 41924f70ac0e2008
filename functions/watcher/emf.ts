// A run's metrics as CloudWatch's embedded format: lines on stdout that become metrics with no call of ours.
import { Metrics } from "@aws-lambda-powertools/metrics";
import { fleetDimensions, groupDimensions, NAMESPACE } from "../../shared/watch/metric-names.ts";
import type { Tally } from "../../shared/watch/tally.ts";
import type { Run } from "../../shared/watch/watch.ts";

export function emitMetrics(deployment: string, { startedAt, fleet, groups }: Run): void {
  const metrics = new Metrics({ namespace: NAMESPACE });
  // The library adds a `service` dimension, with which no alarm would match.
  metrics.clearDefaultDimensions();
  const emit = (dimensions: Record<string, string>, tally: Tally) => {
    metrics.addDimensions(dimensions).setTimestamp(startedAt);
    for (const [{ name, unit }, value] of tally) metrics.addMetric(name, unit, value);
    metrics.publishStoredMetrics();
  };
  emit(fleetDimensions(deployment), fleet);
  for (const { tally, ...ref } of groups) emit(groupDimensions(deployment, ref), tally);
}
