import type * as z from "zod";
import type { Route, RouteName, routes } from "../../shared/contract/routes.ts";
import { deleteBudget, getBudget, setBudget } from "../../shared/service/budgets.ts";
import { currentLimits } from "../../shared/service/current-limits.ts";
import { readHistory } from "../../shared/service/history.ts";
import { leave } from "../../shared/service/leave.ts";
import { getPolicy, patchPolicy, replacePolicy, resetPolicy } from "../../shared/service/policies.ts";
import { takeReport } from "../../shared/service/reports.ts";
import type { Service } from "../../shared/service/service.ts";
import { takeSparkProgress } from "../../shared/service/spark.ts";
import { deleteGroup } from "../../shared/store/groups.ts";

type Part = "params" | "query" | "body";
type Input<R extends Route> = { [P in Part]: R[P] extends z.ZodType ? z.output<R[P]> : unknown };

/** Returns what to answer as JSON, a response of its own, or nothing for a 204. */
export type Handler<R extends Route> = (service: Service, input: Input<R>) => Promise<unknown>;

// What consumers never call is imported on first use, to keep it out of their cold starts.
export const handlers: { [Name in RouteName]: Handler<(typeof routes)[Name]> } = {
  report: (service, { params, body }) => takeReport(service, params, body),
  sparkProgress: (service, { params, query, body }) => takeSparkProgress(service, params, query, body),
  getLimits: (service, { params, query }) => currentLimits(service, params, query),
  leave: (service, { params, query }) => leave(service, { ...params, ...query }),
  getPolicy: (service, { params }) => getPolicy(service, params),
  replacePolicy: (service, { params, body }) => replacePolicy(service, params, body),
  patchPolicy: (service, { params, body }) => patchPolicy(service, params, body),
  resetPolicy: (service, { params }) => resetPolicy(service, params),
  getHistory: (service, { params, query }) => readHistory(service, params, query),
  deleteGroup: (service, { params }) => deleteGroup(service.table, params),
  getBudget: (service, { params }) => getBudget(service, params.name),
  setBudget: (service, { params, body }) => setBudget(service, params.name, body.rate),
  deleteBudget: (service, { params }) => deleteBudget(service, params.name),
  getStatus: async (service, { params }) => (await import("../../shared/service/status.ts")).getStatus(service, params),
  listGroups: async (service, { query }) => (await import("../../shared/service/groups.ts")).listGroups(service, query),
  async getMetrics(service) {
    const { metricsText } = await import("../../shared/service/metrics.ts");
    return new Response(await metricsText(service), { headers: { "Content-Type": "text/plain; version=0.0.4" } });
  },
  getOpenApi: async () => (await import("./openapi.ts")).openApiDocument(),
  async checkHealth({ table }) {
    await table.get({ pk: "healthz", sk: "healthz" });
    return { status: "ok" };
  },
};
