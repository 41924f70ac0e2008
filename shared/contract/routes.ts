// Every route, once. The app serves these, the OpenAPI document describes them, and the construct deploys and grants them.
import * as z from "zod";
import { sparkProgressSchema, sparkQuerySchema } from "../spark/progress.ts";
import { budgetSettingsSchema } from "./budget.ts";
import { settingsSchema } from "./policy.ts";
import { groupListQuerySchema, historyQuerySchema, limitsQuerySchema, workerQuerySchema } from "./queries.ts";
import { reportSchema } from "./report.ts";
import { groupRefSchema, name } from "./values.ts";

export type Role = "consumer" | "viewer" | "admin";

export interface Route {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  summary: string;
  /** Who may call it besides an admin. */
  roles: Role[];
  params?: z.ZodObject;
  query?: z.ZodObject;
  body?: z.ZodType;
}

const inGroup = (rest: string) => ({ path: `/v1/streams/{stream}/groups/{group}${rest}`, params: groupRefSchema });
const budget = { path: "/v1/budgets/{name}", params: z.object({ name }) };

export const routes = {
  report: {
    method: "POST",
    ...inGroup("/reports"),
    summary: "Report a finished batch or a heartbeat, and get the limits for the next",
    roles: ["consumer"],
    body: reportSchema,
  },
  sparkProgress: {
    method: "POST",
    ...inGroup("/spark-progress"),
    summary: "Report a Structured Streaming progress event, unchanged",
    roles: ["consumer"],
    query: sparkQuerySchema,
    body: sparkProgressSchema,
  },
  getLimits: {
    method: "GET",
    ...inGroup("/limits"),
    summary: "The current limits of a worker or of the group. Changes nothing",
    roles: ["consumer", "viewer"],
    query: limitsQuerySchema,
  },
  leave: {
    method: "DELETE",
    ...inGroup("/workers"),
    summary: "A planned exit: frees the worker's share",
    roles: ["consumer"],
    query: workerQuerySchema,
  },
  getPolicy: {
    method: "GET",
    ...inGroup("/policy"),
    summary: "Each effective value and its origin",
    roles: ["viewer"],
  },
  replacePolicy: {
    method: "PUT",
    ...inGroup("/policy"),
    summary: "Replace what was set through the API",
    roles: [],
    body: settingsSchema,
  },
  patchPolicy: {
    method: "PATCH",
    ...inGroup("/policy"),
    summary: "Merge fields into the policy. null removes one",
    roles: [],
    body: z.unknown(),
  },
  resetPolicy: { method: "DELETE", ...inGroup("/policy"), summary: "Remove what was set through the API", roles: [] },
  getStatus: {
    method: "GET",
    ...inGroup("/status"),
    summary: "Health, findings and workers, judged now",
    roles: ["viewer"],
  },
  getHistory: {
    method: "GET",
    ...inGroup("/history"),
    summary: "Past batches, with the limits that they led to",
    roles: ["viewer"],
    query: historyQuerySchema,
  },
  deleteGroup: { method: "DELETE", ...inGroup(""), summary: "Retire a group, which ends its alarms", roles: [] },
  listGroups: {
    method: "GET",
    path: "/v1/groups",
    summary: "All groups, by name",
    roles: ["viewer"],
    query: groupListQuerySchema,
  },
  getBudget: { method: "GET", ...budget, summary: "A budget and its leases", roles: ["viewer"] },
  setBudget: { method: "PUT", ...budget, summary: "Create or change a budget", roles: [], body: budgetSettingsSchema },
  deleteBudget: { method: "DELETE", ...budget, summary: "Delete a budget that no policy names", roles: [] },
  getMetrics: { method: "GET", path: "/metrics", summary: "Every group's figures, for Prometheus", roles: ["viewer"] },
  getOpenApi: { method: "GET", path: "/openapi.json", summary: "This document", roles: ["viewer"] },
  checkHealth: {
    method: "GET",
    path: "/healthz",
    summary: "Whether the service can reach its table",
    roles: ["viewer"],
  },
} satisfies Record<string, Route>;

export type RouteName = keyof typeof routes;

/** The route's path with each `{variable}` replaced. */
export const pathOf = (route: Pick<Route, "path">, valueFor: (variable: string) => string): string =>
  route.path.replace(/\{(\w+)\}/g, (_, variable) => valueFor(variable));
