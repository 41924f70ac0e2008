import type { Budget } from "../shared/contract/budget.ts";
import type { History } from "../shared/contract/history.ts";
import type { Limits } from "../shared/contract/limits.ts";
import type { PolicyView, SettingsInput } from "../shared/contract/policy.ts";
import type { ProblemDocument } from "../shared/contract/problem.ts";
import type { ReportInput } from "../shared/contract/report.ts";
import type { GroupList, Status } from "../shared/contract/status.ts";
import { within } from "./deadline.ts";
import { checked } from "./options.ts";
import { type SigningOptions, signedFetch } from "./signed-fetch.ts";

/** The service gives up on a report after 2 s. The rest is for the way there and back. */
const TIMEOUT_MS = 3000;

export interface ClientOptions extends SigningOptions {
  /** `HEADGATE_URL` by default. */
  url?: string;
  /** The deadline of each call, 3 s by default. Calls are not retried. */
  timeoutMs?: number;
}

export class HeadgateError extends Error {
  override readonly name = "HeadgateError";
  /** Missing if nothing answered. */
  readonly status: number | undefined;
  readonly problem: ProblemDocument | undefined;
  /** Whether the same call may succeed later. If not, the call or the set-up is at fault. */
  readonly isOutage: boolean;

  constructor(
    message: string,
    details: { isOutage: boolean; status?: number; problem?: ProblemDocument } & ErrorOptions,
  ) {
    super(message, details);
    this.status = details.status;
    this.problem = details.problem;
    this.isOutage = details.isOutage;
  }
}

function noAnswer(url: string, error: Error): HeadgateError {
  const isOutage = error.name !== "CredentialsProviderError";
  const reason = (error.cause instanceof Error && error.cause.message) || error.message;
  const what = isOutage ? `Headgate at ${url} did not answer` : "There are no AWS credentials to call Headgate with";
  return new HeadgateError(`${what}: ${reason}`, { isOutage, cause: error });
}

function jsonIn(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function refusal(call: string, status: number, text: string): HeadgateError {
  const body = jsonIn(text);
  const problem: ProblemDocument | undefined = typeof body?.detail === "string" ? body : undefined;
  // Any other answer comes from the gateway, or from whatever else the URL leads to.
  const hint = status === 403 ? "Is this role granted the call?" : status < 429 ? "Is the URL right?" : "";
  const detail = problem?.detail ?? `${String(body?.message ?? text.slice(0, 200))}. ${hint}`.trim();
  const isOutage = status >= 500 || status === 429 || status === 408;
  return new HeadgateError(`Headgate answered ${status} to ${call}: ${detail}`, { isOutage, status, problem });
}

function segment(name: string): string {
  // A URL drops these, and the call would reach another path.
  if (typeof name !== "string" || /^\.{0,2}$/.test(name)) {
    throw new TypeError(`${JSON.stringify(name)} cannot name a stream, group or budget.`);
  }
  return encodeURIComponent(name);
}

function queryOf(fields: Record<string, string | number | string[] | undefined>): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

type Paging = { limit?: number; after?: string };
type Patch<T> = { [Field in keyof T]?: (T[Field] extends unknown[] | undefined ? T[Field] : Patch<T[Field]>) | null };

export type Client = ReturnType<typeof createClient>;
export type GroupClient = ReturnType<Client["group"]>;

/** The HTTP API, typed. A call that fails throws a `HeadgateError`. */
export function createClient({
  url = process.env.HEADGATE_URL,
  timeoutMs = TIMEOUT_MS,
  ...signing
}: ClientOptions = {}) {
  if (!url) throw new TypeError("Headgate's URL is missing. Set HEADGATE_URL, or give a url.");
  checked("timeoutMs", timeoutMs, 1);
  const send = signedFetch(url, signing);

  const call = async <Answer = void>(method: string, path: string, body?: object): Promise<Answer> => {
    const content = body && { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
    const { status, text } = await within(timeoutMs, async (signal) => {
      const response = await send(path, { method, ...content, signal });
      return { status: response.status, text: await response.text() };
    }).catch((error) => Promise.reject(noAnswer(url, error)));
    const answer = jsonIn(text);
    if (status === 204 || (status < 300 && answer)) return answer;
    throw refusal(`${method} ${path}`, status, text);
  };

  function group(stream: string, name: string) {
    const path = `/v1/streams/${segment(stream)}/groups/${segment(name)}`;
    const cursors = new Map<string | undefined, string | undefined>();
    return {
      /** Passes each worker's cursor along. */
      async report(report: ReportInput): Promise<Limits> {
        const limits = await call<Limits>("POST", `${path}/reports`, { cursor: cursors.get(report.worker), ...report });
        if (!Number.isFinite(limits?.maxRecords)) throw refusal(`POST ${path}/reports`, 200, "These are not limits");
        cursors.set(report.worker, limits.cursor);
        return limits;
      },
      getLimits: (query: { worker?: string; shards?: string[] } = {}) =>
        call<Limits>("GET", `${path}/limits${queryOf(query)}`),
      leave(worker?: string) {
        cursors.delete(worker);
        return call("DELETE", `${path}/workers${queryOf({ worker })}`);
      },
      getPolicy: () => call<PolicyView>("GET", `${path}/policy`),
      replacePolicy: (policy: SettingsInput) => call<PolicyView>("PUT", `${path}/policy`, policy),
      /** `null` removes a field. */
      patchPolicy: (patch: Patch<SettingsInput>) => call<PolicyView>("PATCH", `${path}/policy`, patch),
      resetPolicy: () => call("DELETE", `${path}/policy`),
      getStatus: () => call<Status>("GET", `${path}/status`),
      getHistory: (query: Paging & { worker?: string } = {}) =>
        call<History>("GET", `${path}/history${queryOf(query)}`),
      retire: () => call("DELETE", path),
    };
  }

  return {
    group,
    listGroups: (query: Paging = {}) => call<GroupList>("GET", `/v1/groups${queryOf(query)}`),
    getBudget: (name: string) => call<Budget>("GET", `/v1/budgets/${segment(name)}`),
    setBudget: (name: string, rate: number) => call<Budget>("PUT", `/v1/budgets/${segment(name)}`, { rate }),
    deleteBudget: (name: string) => call("DELETE", `/v1/budgets/${segment(name)}`),
  };
}
