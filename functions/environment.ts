import type { Estimator } from "../shared/control/estimator.ts";
import { createService, type Service } from "../shared/service/service.ts";
import { dynamoClient, type Patience, Table } from "../shared/store/table.ts";

/** The service as the construct configures it for Lambda. */
export function serviceFromEnvironment(
  options: { estimators?: Record<string, Estimator>; patience?: Patience } = {},
): Service {
  const { HEADGATE_TABLE, HEADGATE_DEPLOYMENT = "{}" } = process.env;
  if (!HEADGATE_TABLE) throw new Error("HEADGATE_TABLE is not set.");
  return createService({
    table: new Table(dynamoClient({}, options.patience), HEADGATE_TABLE),
    deployment: JSON.parse(HEADGATE_DEPLOYMENT),
    estimators: options.estimators,
    kinesis: options.patience && { timeoutMs: options.patience.timeoutMs },
  });
}
