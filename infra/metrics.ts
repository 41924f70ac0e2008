import { Duration } from "aws-cdk-lib";
import { Metric, type Unit } from "aws-cdk-lib/aws-cloudwatch";
import { type Metric as Emitted, NAMESPACE } from "../shared/watch/metric-names.ts";

export const EACH_MINUTE = { period: Duration.minutes(1) };

/** One that the watcher emits. Its runs may be duplicated, so a sum would count twice. */
export const metricOf = ({ name, unit }: Emitted, dimensionsMap: Record<string, string>): Metric =>
  new Metric({
    ...EACH_MINUTE,
    namespace: NAMESPACE,
    metricName: name,
    unit: unit as Unit,
    dimensionsMap,
    statistic: "Maximum",
  });
