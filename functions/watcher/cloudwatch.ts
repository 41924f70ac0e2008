import {
  CloudWatchClient,
  type CloudWatchClientConfig,
  paginateGetMetricData,
  type StandardUnit,
} from "@aws-sdk/client-cloudwatch";
import type { GaugeMetric } from "../../shared/contract/deployment.ts";
import { maxBy } from "../../shared/numbers.ts";
import type { ReadMetrics } from "../../shared/service/watcher/budgets.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";

const TIMEOUT_MS = 5000;
/** AWS's own metrics come about two minutes late. An older point says too little of now to steer by. */
const LATEST_MS = 8 * MINUTE_MS;

const toQuery = (
  { namespace, metricName, dimensions, statistic, periodSeconds, unit }: GaugeMetric,
  index: number,
) => ({
  Id: `m${index}`,
  MetricStat: {
    Metric: {
      Namespace: namespace,
      MetricName: metricName,
      Dimensions: dimensions.map(({ name, value }) => ({ Name: name, Value: value })),
    },
    Stat: statistic,
    Period: periodSeconds,
    Unit: unit as StandardUnit | undefined,
  },
});

export function createMetricReader(config: CloudWatchClientConfig = {}): ReadMetrics {
  const client = new CloudWatchClient(config);
  return async (metrics, now) => {
    const periodMs = (index: number) => SECOND_MS * (metrics[index]?.periodSeconds ?? 0);
    const longestMs = SECOND_MS * maxBy(metrics, ({ periodSeconds }) => periodSeconds);
    // Periods are counted from the start time. A round one gives the same periods at every run.
    const from = Math.floor((now - LATEST_MS) / longestMs - 1) * longestMs;
    const input = { MetricDataQueries: metrics.map(toQuery), StartTime: new Date(from), EndTime: new Date(now) };
    const latest: Awaited<ReturnType<ReadMetrics>> = metrics.map(() => undefined);
    for await (const page of paginateGetMetricData({ client }, input, {
      abortSignal: AbortSignal.timeout(TIMEOUT_MS),
    })) {
      for (const { Id = "", Timestamps = [], Values = [] } of page.MetricDataResults ?? []) {
        const index = Number(Id.slice(1));
        for (const [row, time] of Timestamps.entries()) {
          const [at, value] = [time.getTime(), Values[row]];
          // A period that is still under way has only part of its sum, and few samples for a percentile.
          const isWhole = at + periodMs(index) <= now;
          if (isWhole && value !== undefined && at > (latest[index]?.at ?? 0)) latest[index] = { at, value };
        }
      }
    }
    return latest;
  };
}
