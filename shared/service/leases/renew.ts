// Renews a worker's leases, one pool after the other. Each renewal reserves a share, and then confirms it.

import { groupName } from "../../contract/group-name.ts";
import { MAX_RATE, type WorkerRef } from "../../contract/values.ts";
import { findLease, type Lease, type LeaseRequest } from "../../sharing/lease.ts";
import { totalReads, unexpiredEntries } from "../../sharing/ledger.ts";
import { readAllPages } from "../../store/ledgers.ts";
import type { Worker } from "../../worker/state.ts";
import { type LoadedBudget, loadBudget } from "../budgets/load.ts";
import type { Service } from "../service.ts";
import { confirm } from "./confirm.ts";
import { holderId } from "./pools.ts";
import { type Renewal, reserve, roundDown } from "./reserve.ts";

/** One that has been deleted grants nothing. Workers that only observe divide what the others would leave them. */
async function budgetCapacity({ table, now }: Service, { pool, priority }: LeaseRequest, budget?: LoadedBudget) {
  const { rate } = budget?.settings ?? { rate: 0 };
  if (!rate || !pool.adviceOn) return rate ?? MAX_RATE;
  const entries = unexpiredEntries((await readAllPages(table, pool.adviceOn)).entries, now());
  const left = Math.max(0, rate - totalReads(entries.filter((entry) => entry.priority > priority)));
  return Math.max(left / 2, left - totalReads(entries.filter((entry) => entry.priority === priority)));
}

/** The worker asks for no more than `usableRate`. */
async function prepareRenewal(
  service: Service,
  ref: WorkerRef,
  { leases, intervalMs }: Worker,
  request: LeaseRequest,
  usableRate: number,
): Promise<Renewal> {
  const { pool, shards, priority, reads } = request;
  const demands = request.demands.map(({ want, ceiling }) => ({
    want: roundDown(Math.min(want, usableRate)),
    ceiling: roundDown(Math.min(ceiling, usableRate)),
  }));
  // All the holders in a group's own pool have the same group, so its name would only take up room.
  const group = pool.limiter === "maxRatePerGroup" ? "" : groupName(ref);
  const budget = pool.budget === undefined ? undefined : await loadBudget(service, pool.budget);
  return {
    request,
    applicant: { holder: holderId(ref), group, priority, reads, demands, shards },
    capacities: pool.capacities ?? [await budgetCapacity(service, request, budget)],
    budget,
    previous: findLease(leases, pool),
    intervalMs,
  };
}

export async function renewLeases(service: Service, ref: WorkerRef, worker: Worker, requests: LeaseRequest[]) {
  const leases: Lease[] = [];
  // A worker asks no more of a budget than its group's cap lets it use.
  let usableRate = Infinity;
  for (const request of requests) {
    const renewal = await prepareRenewal(service, ref, worker, request, request.shards ? Infinity : usableRate);
    const reserved = await service.table.retryConflicts(() => reserve(service, renewal));
    leases.push(await confirm(service, renewal, reserved));
    usableRate = reserved.shares[0]?.fair ?? 0;
  }
  return leases;
}
