// Import only types from the contract: its schemas would triple the size of the page.
import type { Budget, BudgetTimeline } from "../../../shared/contract/budget.ts";
import type { History } from "../../../shared/contract/history.ts";
import type { PolicyView } from "../../../shared/contract/policy.ts";
import type { GroupList, Status } from "../../../shared/contract/status.ts";
import type { Timeline } from "../../../shared/contract/timeline.ts";
import type { GroupRef } from "../../../shared/contract/values.ts";
import type { Progress } from "../../demo/story.ts";

/** Just past the 30 s at which API Gateway gives up. */
const TIMEOUT_MS = 31_000;

type Query = Record<string, string | number | undefined>;

type TimelineQuery = { from: number; to?: number; points: number };

async function get<Answer>(path: string, signal: AbortSignal, query: Query = {}): Promise<Answer> {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  const deadline = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
  const response = await fetch(`${path}?${new URLSearchParams(given)}`, { signal: deadline }).catch(() => {
    throw new Error(`${location.host} does not answer. Is headgate still running?`);
  });
  if (response.ok) return response.json();
  // The service explains in `detail`, and API Gateway in `message`.
  const { detail, message } = await response.json().catch(() => ({}));
  throw new Error(`${detail ?? message ?? "The service gave no reason"} (HTTP ${response.status})`);
}

const groupPath = ({ stream, group }: GroupRef): string =>
  `/v1/streams/${encodeURIComponent(stream)}/groups/${encodeURIComponent(group)}`;

export const getStatus = (ref: GroupRef, signal: AbortSignal) => get<Status>(`${groupPath(ref)}/status`, signal);

export const getPolicy = (ref: GroupRef, signal: AbortSignal) => get<PolicyView>(`${groupPath(ref)}/policy`, signal);

export const getHistory = (ref: GroupRef, signal: AbortSignal, query: { worker: string; limit: number }) =>
  get<History>(`${groupPath(ref)}/history`, signal, query);

export const getTimeline = (ref: GroupRef, signal: AbortSignal, query: TimelineQuery) =>
  get<Timeline>(`${groupPath(ref)}/timeline`, signal, query);

export const getBudget = (name: string, signal: AbortSignal) =>
  get<Budget>(`/v1/budgets/${encodeURIComponent(name)}`, signal);

export const getBudgetTimeline = (name: string, signal: AbortSignal, query: TimelineQuery) =>
  get<BudgetTimeline>(`/v1/budgets/${encodeURIComponent(name)}/timeline`, signal, query);

export const getDemo = (signal: AbortSignal) => get<Progress>("/demo", signal);

export async function listGroups(signal: AbortSignal, after?: string): Promise<GroupList> {
  const page = await get<GroupList>("/v1/groups", signal, { limit: 1000, after });
  if (!page.next) return page;
  const rest = await listGroups(signal, page.next);
  return { ...rest, groups: page.groups.concat(rest.groups) };
}

export const reportsUrl = (ref: GroupRef): string => `${location.origin}${groupPath(ref)}/reports`;
