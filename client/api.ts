import { randomUUID } from "node:crypto";
import type { Budget, BudgetSettings, BudgetTimeline, Maxima, Readings } from "../shared/contract/budget.ts";
import type { History } from "../shared/contract/history.ts";
import type { Limits } from "../shared/contract/limits.ts";
import type { PolicyView, SettingsInput } from "../shared/contract/policy.ts";
import type { ReportInput } from "../shared/contract/report.ts";
import type { GroupList, Healthz, Status } from "../shared/contract/status.ts";
import type { Timeline } from "../shared/contract/timeline.ts";
import { withDeadline } from "./clock.ts";
import { answerError, noAnswerError, parseJson } from "./errors.ts";
import { type ClientOptions, requireAtLeast } from "./options.ts";
import { signedFetch } from "./signed-fetch.ts";

export { HeadgateError } from "./errors.ts";

/** The service gives up on a report after 2 s. The rest is for the way there and back. */
const TIMEOUT_MS = 3000;

/**
 * API Gateway allows 10,240 bytes for the request line and headers, and a signature with a session token takes some.
 */
const MAX_PATH_LENGTH = 6000;

function pathSegment(name: string): string {
  // A URL drops "", "." and ".." from its path, so the call would reach another route.
  if (typeof name !== "string" || /^\.{0,2}$/.test(name)) {
    throw new TypeError(`${JSON.stringify(name)} cannot name a stream, group or budget.`);
  }
  return encodeURIComponent(name);
}

function formatQuery(fields: Record<string, string | number | string[] | undefined>): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

type Paging = { limit?: number; after?: string };
/** `from` and `to` are epoch milliseconds, or ISO 8601. */
type TimeQuery = { from?: number | string; to?: number | string; points?: number };
/** Any of the fields of `T`, nested ones too. `null` removes one. */
type Patch<T> = { [Field in keyof T]?: (T[Field] extends unknown[] | undefined ? T[Field] : Patch<T[Field]>) | null };

export type Client = ReturnType<typeof createClient>;
export type GroupClient = ReturnType<Client["group"]>;

/** The HTTP API, typed. A call that fails throws a `HeadgateError`. */
export function createClient({
  url = process.env.HEADGATE_URL,
  timeoutMs = TIMEOUT_MS,
  clock,
  ...signing
}: ClientOptions = {}) {
  if (!url) throw new TypeError("Headgate's URL is missing. Set HEADGATE_URL, or give a url.");
  requireAtLeast("timeoutMs", timeoutMs, 1);
  const send = signedFetch(url, signing);

  const call = async <Answer = void>(method: string, path: string, body?: object): Promise<Answer> => {
    const content = body && { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
    const exchange = async (signal: AbortSignal) => {
      const response = await send(path, { method, ...content, signal });
      return { status: response.status, text: await response.text() };
    };
    const { status, text } = await withDeadline(timeoutMs, exchange, clock).catch((error) =>
      Promise.reject(noAnswerError(url, error)),
    );
    const answer = parseJson(text);
    if (status === 204 || (status < 300 && answer)) return answer;
    throw answerError(`${method} ${path}`, status, text);
  };

  function group(stream: string, name: string) {
    const path = `/v1/streams/${pathSegment(stream)}/groups/${pathSegment(name)}`;
    const cursors = new Map<string | undefined, string | undefined>();
    return {
      /** Adds the cursor from the worker's last limits, which saves the service a read. */
      async report(report: ReportInput): Promise<Limits> {
        const limits = await call<Limits>("POST", `${path}/reports`, { cursor: cursors.get(report.worker), ...report });
        if (!Number.isFinite(limits?.maxRecords))
          throw answerError(`POST ${path}/reports`, 200, "These are not limits");
        cursors.set(report.worker, limits.cursor);
        return limits;
      },
      getLimits(query: { worker?: string; shards?: string[] } = {}) {
        const url = `${path}/limits${formatQuery(query)}`;
        const fitsInUrl = url.length <= MAX_PATH_LENGTH && !query.shards?.some((id) => id.includes(","));
        return fitsInUrl ? call<Limits>("GET", url) : call<Limits>("POST", `${path}/limits`, query);
      },
      /** With `done`, its work is finished, and the group is not paged for its silence. */
      leave(worker?: string, { done = false } = {}) {
        cursors.delete(worker);
        return call("DELETE", `${path}/workers${formatQuery({ worker, done: done ? "true" : undefined })}`);
      },
      getPolicy: () => call<PolicyView>("GET", `${path}/policy`),
      replacePolicy: (policy: SettingsInput) => call<PolicyView>("PUT", `${path}/policy`, policy),
      patchPolicy: (patch: Patch<SettingsInput>) => call<PolicyView>("PATCH", `${path}/policy`, patch),
      resetPolicy: () => call("DELETE", `${path}/policy`),
      getStatus: () => call<Status>("GET", `${path}/status`),
      getHistory: (query: Paging & { worker?: string } = {}) =>
        call<History>("GET", `${path}/history${formatQuery(query)}`),
      getTimeline: (query: TimeQuery = {}) => call<Timeline>("GET", `${path}/timeline${formatQuery(query)}`),
      retire: () => call("DELETE", path),
    };
  }

  const budgetPath = (name: string) => `/v1/budgets/${pathSegment(name)}`;
  const patchBudget = (name: string, patch: Patch<BudgetSettings>) => call<Budget>("PATCH", budgetPath(name), patch);
  const ownName = randomUUID().slice(0, 8);
  return {
    group,
    checkHealth: () => call<Healthz>("GET", "/healthz"),
    listGroups: (query: Paging = {}) => call<GroupList>("GET", `/v1/groups${formatQuery(query)}`),
    getBudget: (name: string) => call<Budget>("GET", budgetPath(name)),
    /** Creates the budget, or changes its rate. Its guards stay as they are. */
    setBudget: (name: string, rate?: number) => patchBudget(name, { rate: rate ?? null }),
    /** Creates the budget, or changes the given fields. `null` removes one. */
    patchBudget,
    deleteBudget: (name: string) => call("DELETE", budgetPath(name)),
    getBudgetTimeline: (name: string, query: TimeQuery = {}) =>
      call<BudgetTimeline>("GET", `${budgetPath(name)}/timeline${formatQuery(query)}`),
    /** Reports gauges. Of several senders' latest readings, the worst counts. Each client is one sender by default. */
    postReadings: (name: string, readings: Readings, sender: string = ownName) =>
      call<Maxima>("POST", `${budgetPath(name)}/readings${formatQuery({ sender })}`, readings),
  };
}
