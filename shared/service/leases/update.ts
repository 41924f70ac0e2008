// What a report does about its worker's leases: it renews those that are due, and frees any that are of no more use.
import type { WorkerRef } from "../../contract/values.ts";
import { findLease, isRenewalDue, type Lease, type LeaseRequest } from "../../sharing/lease.ts";
import type { Worker } from "../../worker/state.ts";
import type { Service } from "../service.ts";
import { freeLeases } from "./leave.ts";
import { isOnStream } from "./pools.ts";
import { renewLeases } from "./renew.ts";

/** A worker just after a report. */
interface LeaseStep {
  ref: WorkerRef;
  worker: Worker;
  requests: LeaseRequest[];
  now: number;
}

export const leasesInUse = ({ requests, worker }: LeaseStep): Lease[] =>
  requests.flatMap(({ pool }) => findLease(worker.leases, pool) ?? []);

/** With `early`, leases that will soon be due count too. */
export const areLeasesDue = ({ requests, worker: { leases, intervalMs }, now }: LeaseStep, early = false): boolean =>
  requests.some((request) => isRenewalDue(findLease(leases, request.pool), request, { now, intervalMs, early }));

export async function updateLeases(service: Service, step: LeaseStep, early: boolean): Promise<Lease[]> {
  const { ref, worker, requests, now } = step;
  const inUse = leasesInUse(step);
  // A worker that names no shards for a moment may still be reading under its lease on them.
  const dropped = worker.leases.filter((lease) => !inUse.includes(lease) && !isOnStream(lease) && lease.until > now);
  const [leases] = await Promise.all([
    areLeasesDue(step, early) ? renewLeases(service, ref, worker, requests) : inUse,
    freeLeases(service, ref, dropped),
  ]);
  return leases;
}
