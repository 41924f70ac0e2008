import { Duration, Names, Stack, Token } from "aws-cdk-lib";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import type { Alarm, Dashboard } from "aws-cdk-lib/aws-cloudwatch";
import type { Table } from "aws-cdk-lib/aws-dynamodb";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import type { IStream } from "aws-cdk-lib/aws-kinesis";
import type { IFunction, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import { type ITopic, Topic } from "aws-cdk-lib/aws-sns";
import { Construct } from "constructs";
import * as z from "zod";
import { groupName } from "../shared/contract/group-name.ts";
import { invalidField, parse } from "../shared/contract/problem.ts";
import type { Role } from "../shared/contract/routes.ts";
import { groupRefSchema, name } from "../shared/contract/values.ts";
import { distPath } from "../shared/dist-path.ts";
import { createAlarms, createGroupAlarm, type Monitored } from "./alarms.ts";
import { letReadMetrics } from "./budgets.ts";
import { createDashboard } from "./dashboard.ts";
import { buildDeployment, buildRegistration, kinesisStreams, nameOrPlaceholder, toStreamName } from "./deployment.ts";
import { createGateway, routeArns } from "./http-api.ts";
import { type FleetMetrics, fleetMetrics, type GroupMetrics, groupMetrics } from "./metrics.ts";
import type { GroupProps, HeadgateProps } from "./props.ts";
import { Registrar } from "./registration.ts";
import { runEachMinute } from "./schedule.ts";
import { ServiceFunction } from "./service-function.ts";
import { createTable } from "./table.ts";
import { areKnownToDiffer, canTakeAlarms, letAlarmsPublish, refuseFifo } from "./topics.ts";

/** The whole service: table, API, watcher, alarms and dashboard. Callers need a `HeadgateWorker` or a grant. */
export class Headgate extends Construct {
  /** The API's URL, for clients and the `headgate` command. */
  readonly url: string;
  /** Subscribe to this to be paged. */
  readonly topic: ITopic;
  /** Subscribe chat or mail to this, for warnings and for the cause of each incident. */
  readonly noticeTopic: ITopic;
  readonly table: Table;
  readonly httpApi: HttpApi;
  readonly apiFunction: IFunction;
  readonly watcherFunction: IFunction;
  readonly alarms: Alarm[];
  readonly dashboard: Dashboard;
  readonly metrics: FleetMetrics;

  private readonly props: HeadgateProps;
  private readonly monitored: Monitored;
  private readonly functions: LambdaFunction[];
  private readonly logRetention: RetentionDays;
  /** Made for the first group that is added. */
  private registrar?: Registrar;
  /** The groups that have metrics and alarms of their own. */
  private readonly namedGroups: Set<string>;

  constructor(scope: Construct, id: string, props: HeadgateProps = {}) {
    super(scope, id);
    const { logRetention = RetentionDays.ONE_MONTH, throttle } = props;
    const deployment = buildDeployment(Stack.of(this), props);
    const name = Names.uniqueResourceName(this, { maxLength: 100, separator: "-" });
    this.table = createTable(this);
    this.topic = props.topic ?? new Topic(this, "Topic", { enforceSSL: true });
    this.noticeTopic = props.noticeTopic ?? new Topic(this, "NoticeTopic", { enforceSSL: true });
    letAlarmsPublish(this, this.topic);
    refuseFifo("noticeTopic", this.noticeTopic);
    const warningTopic = canTakeAlarms(this, this.noticeTopic) ? this.noticeTopic : this.topic;
    if (warningTopic !== this.topic) letAlarmsPublish(this, warningTopic);
    const common = { table: this.table, streams: kinesisStreams(props), deployment, logRetention };

    const api = new ServiceFunction(this, "Api", {
      ...common,
      bundle: props.estimators?.bundle ?? distPath("lambda", "api"),
      memorySize: 512,
      timeout: Duration.seconds(29),
    }).function;
    const gateway = createGateway(this, { name, handler: api, throttle, logRetention });
    this.apiFunction = api;
    this.httpApi = gateway.httpApi;
    this.url = this.httpApi.apiEndpoint;

    const watcher = new ServiceFunction(this, "Watcher", {
      ...common,
      bundle: distPath("lambda", "watcher"),
      // CPU bounds a run over many groups, and this is the least memory for which Lambda gives a whole one.
      memorySize: 1769,
      timeout: Duration.minutes(3),
      environment: { HEADGATE_NAME: name, HEADGATE_TOPIC_ARN: this.noticeTopic.topicArn },
    }).function;
    this.watcherFunction = watcher;
    this.noticeTopic.grantPublish(watcher);
    if (deployment.budgets.some(({ metrics }) => metrics)) letReadMetrics(watcher);
    runEachMinute(this, watcher);

    this.props = props;
    this.logRetention = logRetention;
    this.functions = [api, watcher];
    this.namedGroups = new Set(deployment.groups.map(groupName));
    this.monitored = { ...gateway, name, groups: deployment.groups, topic: this.topic, warningTopic };
    this.metrics = fleetMetrics(name);
    const { fleet, byGroup } = createAlarms(this, this.monitored);
    this.alarms = [...fleet, ...byGroup];
    this.dashboard = createDashboard(this, this.monitored, fleet);
  }

  /** The metrics of a group that is among the props' `groups`, or that has a `HeadgateWorker`. */
  groupMetrics(stream: IStream | string, group: string): GroupMetrics {
    const ref = { stream: toStreamName(stream), group };
    if (this.namedGroups.has(groupName(ref))) return groupMetrics(this.monitored.name, ref);
    throw invalidField("group", `"${group}" has no metrics. List it in Headgate's groups, or give it a HeadgateWorker`);
  }

  /**
   * Does what listing the group in the props does, but with resources in `scope`'s stack.
   * `HeadgateWorker` calls it. Returns what a worker must wait for at deploy time.
   */
  addGroup(scope: Construct, props: GroupProps): Construct[] {
    const registration = buildRegistration(props, this.props);
    const { stream, group, policy } = props;
    this.refuseCycle(scope, stream);
    if (this.namedGroups.has(groupName(registration))) {
      if (policy) throw invalidField("policy", `cannot be given here, since "${group}" is already declared elsewhere`);
      return [this.httpApi];
    }
    this.namedGroups.add(groupName(registration));
    this.alarms.push(createGroupAlarm(new Construct(scope, "Alarms"), this.monitored, registration));
    const { table, functions, logRetention } = this;
    this.registrar ??= new Registrar(this, "Registrar", { table, functions, logRetention });
    return [this.httpApi, this.registrar.register(scope, registration, stream)];
  }

  private refuseCycle(scope: Construct, stream: IStream | string): void {
    if (typeof stream === "string" || !Token.isUnresolved(stream.streamName)) return;
    const isBesideWorker = stream.stack === Stack.of(scope) && stream.stack !== Stack.of(this);
    if (!isBesideWorker || !kinesisStreams(this.props).includes(stream)) return;
    throw invalidField(
      "stream",
      "is also among Headgate's streams or groups, so each stack would need the other. Take it out of those, and " +
        "give its policy to HeadgateWorker, which tells Headgate of the stream",
    );
  }

  /** Lets `grantee` report for this one group, read its limits and leave it. */
  grantConsumer(grantee: IGrantable, stream: IStream | string, group: string): Grant {
    const ref: Record<string, string> = { stream: toStreamName(stream), group };
    // A "*" in a name would be a wildcard to IAM.
    parse(groupRefSchema, { stream: nameOrPlaceholder(toStreamName(stream)), group: nameOrPlaceholder(group) });
    return this.grant(grantee, "consumer", (variable) => ref[variable] ?? "");
  }

  /** Lets `grantee` post readings for this one budget, and nothing else. */
  grantProbe(grantee: IGrantable, budget: string): Grant {
    parse(z.object({ budget: name }), { budget: nameOrPlaceholder(budget) });
    return this.grant(grantee, "probe", () => budget);
  }

  /** Lets `grantee` read everything and change nothing. */
  grantViewer(grantee: IGrantable): Grant {
    return this.grant(grantee, "viewer", () => "*");
  }

  grantAdmin(grantee: IGrantable): Grant {
    return this.grant(grantee, "admin", () => "*");
  }

  private grant(grantee: IGrantable, role: Role, valueFor: (variable: string) => string): Grant {
    const { principalAccount } = grantee.grantPrincipal;
    if (areKnownToDiffer(principalAccount, Stack.of(this).account)) {
      throw invalidField(
        "grantee",
        `is in account ${principalAccount}, and an HTTP API admits only its own. Grant a role here for it to assume`,
      );
    }
    const resourceArns = routeArns(this.httpApi, role, valueFor);
    return Grant.addToPrincipal({ grantee, actions: ["execute-api:Invoke"], resourceArns });
  }
}
