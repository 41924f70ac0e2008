// Every route, once. The app serves these, the OpenAPI document describes them, and the construct deploys and grants
// them.

export type Role = "consumer" | "viewer" | "probe" | "admin";

export interface Route {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  /** Who may call it besides an admin. */
  roles: Role[];
}

const GROUP = "/v1/streams/{stream}/groups/{group}";
const BUDGET = "/v1/budgets/{name}";

export const routes = {
  report: { method: "POST", path: `${GROUP}/reports`, roles: ["consumer"] },
  sparkProgress: { method: "POST", path: `${GROUP}/spark-progress`, roles: ["consumer"] },
  getLimits: { method: "GET", path: `${GROUP}/limits`, roles: ["consumer", "viewer"] },
  postLimits: { method: "POST", path: `${GROUP}/limits`, roles: ["consumer", "viewer"] },
  leave: { method: "DELETE", path: `${GROUP}/workers`, roles: ["consumer"] },
  getPolicy: { method: "GET", path: `${GROUP}/policy`, roles: ["viewer"] },
  replacePolicy: { method: "PUT", path: `${GROUP}/policy`, roles: [] },
  patchPolicy: { method: "PATCH", path: `${GROUP}/policy`, roles: [] },
  resetPolicy: { method: "DELETE", path: `${GROUP}/policy`, roles: [] },
  getStatus: { method: "GET", path: `${GROUP}/status`, roles: ["viewer"] },
  getHistory: { method: "GET", path: `${GROUP}/history`, roles: ["viewer"] },
  getTimeline: { method: "GET", path: `${GROUP}/timeline`, roles: ["viewer"] },
  deleteGroup: { method: "DELETE", path: GROUP, roles: [] },
  listGroups: { method: "GET", path: "/v1/groups", roles: ["viewer"] },
  getBudget: { method: "GET", path: BUDGET, roles: ["viewer"] },
  setBudget: { method: "PUT", path: BUDGET, roles: [] },
  patchBudget: { method: "PATCH", path: BUDGET, roles: [] },
  postReadings: { method: "POST", path: `${BUDGET}/readings`, roles: ["probe"] },
  getBudgetTimeline: { method: "GET", path: `${BUDGET}/timeline`, roles: ["viewer"] },
  deleteBudget: { method: "DELETE", path: BUDGET, roles: [] },
  getMetrics: { method: "GET", path: "/metrics", roles: ["viewer"] },
  getOpenApi: { method: "GET", path: "/openapi.json", roles: ["viewer"] },
  checkHealth: { method: "GET", path: "/healthz", roles: ["viewer"] },
} satisfies Record<string, Route>;

export type RouteName = keyof typeof routes;

export const namedRoutes = Object.entries(routes) as [RouteName, Route][];

/** The route's path with each `{variable}` replaced. */
export const fillPath = (route: Pick<Route, "path">, valueFor: (variable: string) => string): string =>
  route.path.replace(/\{(\w+)\}/g, (_, variable) => valueFor(variable));
