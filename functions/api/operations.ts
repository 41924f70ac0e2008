import * as z from "zod";
import {
  budgetSchema,
  budgetSettingsSchema,
  budgetTimelineSchema,
  maximaSchema,
  readingsQuerySchema,
  readingsSchema,
} from "../../shared/contract/budget.ts";
import { historySchema } from "../../shared/contract/history.ts";
import { limitsSchema } from "../../shared/contract/limits.ts";
import { policyViewSchema, settingsSchema } from "../../shared/contract/policy.ts";
import {
  groupListQuerySchema,
  historyQuerySchema,
  limitsBodySchema,
  limitsQuerySchema,
  timelineQuerySchema,
  workerQuerySchema,
} from "../../shared/contract/queries.ts";
import type { RouteName } from "../../shared/contract/routes.ts";
import { groupListSchema, healthzSchema, statusSchema } from "../../shared/contract/status.ts";
import { timelineSchema } from "../../shared/contract/timeline.ts";
import { groupRefSchema, name } from "../../shared/contract/values.ts";
import { takeReadings } from "../../shared/service/budgets/readings.ts";
import { deleteBudget, patchBudget, setBudget } from "../../shared/service/budgets/settings.ts";
import { getBudget } from "../../shared/service/budgets/status.ts";
import { getBudgetTimeline } from "../../shared/service/budgets/timeline.ts";
import { currentLimits } from "../../shared/service/current-limits.ts";
import { listGroups } from "../../shared/service/groups.ts";
import { readHistory } from "../../shared/service/history.ts";
import { leave } from "../../shared/service/leases/leave.ts";
import { getPolicy, patchPolicy, replacePolicy, resetPolicy } from "../../shared/service/policies.ts";
import { retireGroup } from "../../shared/service/retire.ts";
import { takeSparkProgress } from "../../shared/service/spark.ts";
import { getStatus } from "../../shared/service/status.ts";
import { getTimeline } from "../../shared/service/timeline.ts";
import { sparkProgressSchema, sparkQuerySchema } from "../../shared/spark/progress.ts";
import { readWatcherRun } from "../../shared/store/watcher-run.ts";
import { openApiDocument } from "./openapi.ts";
import { type Operation, operation } from "./operation.ts";
import { report } from "./report.ts";

const budgetName = z.object({ name });

export const operations: Record<RouteName, Operation> = {
  report: { ...report, answer: limitsSchema },
  sparkProgress: operation({
    summary: "Report a Structured Streaming progress event, unchanged",
    params: groupRefSchema,
    query: sparkQuerySchema,
    body: sparkProgressSchema,
    answer: limitsSchema,
    run: (service, { params, query, body }) => takeSparkProgress(service, params, query, body),
  }),
  getLimits: operation({
    summary: "The current limits of a worker or of the group. Changes nothing",
    params: groupRefSchema,
    query: limitsQuerySchema,
    answer: limitsSchema,
    run: (service, { params, query }) => currentLimits(service, params, query),
  }),
  postLimits: operation({
    summary: "The same, for more shards than a URL can hold. Changes nothing",
    params: groupRefSchema,
    body: limitsBodySchema,
    answer: limitsSchema,
    run: (service, { params, body }) => currentLimits(service, params, body),
  }),
  leave: operation({
    summary: "A planned exit: frees the worker's share",
    params: groupRefSchema,
    query: workerQuerySchema,
    run: (service, { params, query }) => leave(service, { ...params, worker: query.worker }, query.done),
  }),
  getPolicy: operation({
    summary: "Each effective value and its origin",
    params: groupRefSchema,
    answer: policyViewSchema,
    run: (service, { params }) => getPolicy(service, params),
  }),
  replacePolicy: operation({
    summary: "Replace what was set through the API",
    params: groupRefSchema,
    body: settingsSchema,
    answer: policyViewSchema,
    run: (service, { params, body }) => replacePolicy(service, params, body),
  }),
  patchPolicy: operation({
    summary: "Merge fields into the policy",
    params: groupRefSchema,
    body: z.unknown().describe("Any of the fields that PUT takes. null removes one"),
    answer: policyViewSchema,
    run: (service, { params, body }) => patchPolicy(service, params, body),
  }),
  resetPolicy: operation({
    summary: "Remove what was set through the API",
    params: groupRefSchema,
    run: (service, { params }) => resetPolicy(service, params),
  }),
  getStatus: operation({
    summary: "Health, findings and workers, judged now",
    params: groupRefSchema,
    answer: statusSchema,
    run: (service, { params }) => getStatus(service, params),
  }),
  getHistory: operation({
    summary: "Past batches, with the limits that they led to",
    params: groupRefSchema,
    query: historyQuerySchema,
    answer: historySchema,
    run: (service, { params, query }) => readHistory(service, params, query),
  }),
  getTimeline: operation({
    summary: "Up to 14 days of figures, with the incidents and policy changes among them",
    params: groupRefSchema,
    query: timelineQuerySchema,
    answer: timelineSchema,
    run: (service, { params, query }) => getTimeline(service, params, query),
  }),
  deleteGroup: operation({
    summary: "Retire a group, which ends its alarms",
    params: groupRefSchema,
    run: (service, { params }) => retireGroup(service, params),
  }),
  listGroups: operation({
    summary: "All groups by name, with their health",
    query: groupListQuerySchema,
    answer: groupListSchema,
    run: (service, { query }) => listGroups(service, query),
  }),
  getBudget: operation({
    summary: "A budget's gauges, the rate in force, and what each group gets",
    params: budgetName,
    answer: budgetSchema,
    run: (service, { params }) => getBudget(service, params.name),
  }),
  setBudget: operation({
    summary: "Create or replace a budget",
    params: budgetName,
    body: budgetSettingsSchema,
    answer: budgetSchema,
    run: (service, { params, body }) => setBudget(service, params.name, body),
  }),
  patchBudget: operation({
    summary: "Create a budget, or merge fields into it",
    params: budgetName,
    body: z.unknown().describe("Any of the fields that PUT takes. null removes one"),
    answer: budgetSchema,
    run: (service, { params, body }) => patchBudget(service, params.name, body),
  }),
  postReadings: operation({
    summary: "Report the values of a budget's gauges",
    params: budgetName,
    query: readingsQuerySchema,
    body: readingsSchema,
    answer: maximaSchema,
    run: (service, { params, query, body }) => takeReadings(service, params.name, body, query),
  }),
  getBudgetTimeline: operation({
    summary: "Up to 14 days of a budget's gauges and rates, with the changes to it",
    params: budgetName,
    query: timelineQuerySchema,
    answer: budgetTimelineSchema,
    run: (service, { params, query }) => getBudgetTimeline(service, params.name, query),
  }),
  deleteBudget: operation({
    summary: "Delete a budget that no policy names",
    params: budgetName,
    run: (service, { params }) => deleteBudget(service, params.name),
  }),
  getMetrics: {
    summary: "Every group's figures, for Prometheus",
    answer: z.string(),
    async run(service) {
      const { metricsText } = await import("../../shared/service/metrics.ts");
      return new Response(await metricsText(service), { headers: { "Content-Type": "text/plain; version=0.0.4" } });
    },
  },
  getOpenApi: { summary: "This document", answer: z.looseObject({}), run: async () => openApiDocument(operations) },
  checkHealth: {
    summary: "Whether the service can read its table, its time, and when the watcher last ran",
    answer: healthzSchema,
    run: async ({ table, now }) => ({ status: "ok", watcherRanAt: await readWatcherRun(table), now: now() }),
  },
};
