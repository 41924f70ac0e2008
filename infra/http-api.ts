import { RemovalPolicy, Stack } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { HttpApi, HttpMethod, LogGroupLogDestination, type ThrottleSettings } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpIamAuthorizer } from "aws-cdk-lib/aws-apigatewayv2-authorizers";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { Metric } from "aws-cdk-lib/aws-cloudwatch";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { FilterPattern, LogGroup, type RetentionDays } from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import { fillPath, type Role, type Route, routes } from "../shared/contract/routes.ts";
import { NAMESPACE } from "../shared/watch/metric-names.ts";
import { EACH_MINUTE } from "./metrics.ts";

/** Any other stage would put its name before every path. */
const STAGE = "$default";
const ACCESS_LOG_LINE =
  "$context.requestId $context.identity.userArn $context.httpMethod $context.path $context.status";

/** A stage may not ask for more than its account's quota, which in some Regions is 2,500 a second in bursts of 1,250. */
const DEFAULT_THROTTLE = { rateLimit: 2000, burstLimit: 1250 };

export interface Gateway {
  httpApi: HttpApi;
  /** Requests that were answered 429, each minute. */
  throttledRequests: Metric;
}

interface GatewayProps {
  /** The deployment's name. */
  name: string;
  handler: IFunction;
  throttle?: ThrottleSettings;
  logRetention: RetentionDays;
}

export function createGateway(scope: Construct, { name, handler, throttle, logRetention }: GatewayProps): Gateway {
  const api = new HttpApi(scope, "HttpApi", {
    apiName: scope.node.path,
    createDefaultStage: false,
    defaultAuthorizer: new HttpIamAuthorizer(),
  });
  const accessLogs = new LogGroup(scope, "AccessLogs", {
    // Under any other prefix, the group is added to a policy that the whole Region shares. A deploy fails once that is
    // full.
    logGroupName: `/aws/vendedlogs/headgate/${name}`,
    retention: logRetention,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  api.addStage("Stage", {
    stageName: STAGE,
    autoDeploy: true,
    throttle: { ...DEFAULT_THROTTLE, ...throttle },
    accessLogSettings: {
      destination: new LogGroupLogDestination(accessLogs),
      format: AccessLogFormat.custom(ACCESS_LOG_LINE),
    },
  });
  const integration = new HttpLambdaIntegration("Integration", handler, { scopePermissionToRoute: false });
  for (const { method, path } of Object.values(routes))
    api.addRoutes({ path, methods: [HttpMethod[method]], integration });

  // The gateway's own metrics count 429 together with every other 4xx, such as a mistyped name.
  const throttled = accessLogs.addMetricFilter("Throttled", {
    filterPattern: FilterPattern.spaceDelimited("...", "status").whereNumber("status", "=", 429),
    metricNamespace: `${NAMESPACE}/${name}`,
    metricName: "ThrottledRequests",
  });
  return { httpApi: api, throttledRequests: throttled.metric({ ...EACH_MINUTE, statistic: "Sum" }) };
}

/**
 * The ARNs of the routes that a role may call, with each path variable filled in by `valueFor`. CDK's own
 * `grantInvoke` turns the first variable and all that follows into a wildcard, which would open every group.
 */
export const routeArns = (api: HttpApi, role: Role, valueFor: (variable: string) => string): string[] =>
  Object.values<Route>(routes)
    .filter(({ roles }) => role === "admin" || roles.includes(role))
    .map((route) =>
      Stack.of(api).formatArn({
        service: "execute-api",
        resource: api.apiId,
        resourceName: `${STAGE}/${route.method}${fillPath(route, valueFor)}`,
      }),
    );
