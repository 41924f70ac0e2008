// How much of a pool a worker should get, and how much is free: between groups first, and then between workers.
import { groupBy } from "../lists.ts";
import { maxBy, minBy, sumBy } from "../numbers.ts";
import type { Demand } from "./demand.ts";
import { heldRate, type LedgerEntry, type Reservation } from "./ledger.ts";
import { divideByPriority, divideFairly, totalDemand } from "./priorities.ts";

/** The worker that asks for a share, named as the ledger names it. */
export interface Applicant extends Pick<LedgerEntry, "holder" | "group" | "priority" | "reads"> {
  /** One for each of the pool's capacities. */
  demands: Demand[];
  shards?: string[];
}

export interface Allotment {
  /** What the worker should have once shares settle. */
  fair: number;
  /** What nobody else holds. */
  free: number;
}

/** Someone else's reservations on one resource: a shard, or the whole of a pool that has no shards. */
interface Rival {
  group: string;
  priority: number;
  /** Newest first. */
  reservations: Reservation[];
  /** False if its newest reservation is on other shards. It then still holds some of this one, but wants none. */
  isAsking: boolean;
}

const WHOLE_POOL = [""];

/** One list of rivals for each resource that the applicant asks for. */
function rivalsByResource({ holder, group, shards }: Applicant, entries: readonly LedgerEntry[]): Rival[][] {
  // A group reads a shard with one worker at a time. So on shards the rivals are the other groups, and a shard can
  // pass between two workers of a group without waiting for a lease to end.
  const others = groupBy(
    entries.filter((entry) => (shards ? entry.group !== group : entry.holder !== holder)),
    (entry) => (shards ? entry.group : entry.holder),
  );
  const rivals = new Map<string, Rival[]>((shards ?? WHOLE_POOL).map((resource) => [resource, []]));
  for (const other of others.values()) {
    const newest = new Set(other.map(({ reservations }) => reservations[0]));
    const held = other
      .flatMap(({ reservations }) => reservations)
      .sort((a, b) => Number(newest.has(b)) - Number(newest.has(a)) || b.until - a.until)
      .flatMap((reservation) => (reservation.shards ?? WHOLE_POOL).map((resource) => ({ resource, reservation })));
    for (const [resource, pairs] of groupBy(held, (pair) => pair.resource)) {
      const reservations = pairs.map((pair) => pair.reservation);
      const { group = "", priority = 0 } = other[0] ?? {};
      rivals.get(resource)?.push({ group, priority, reservations, isAsking: newest.has(reservations[0]) });
    }
  }
  return [...rivals.values()];
}

function fairShare(capacity: number, { group, priority }: Applicant, demand: Demand, rivals: Rival[], unit: number) {
  const demands = (members: Rival[] = []) =>
    members.flatMap(({ reservations }) => reservations[0]?.holdings[unit] ?? []);
  const groups = groupBy(
    rivals.filter(({ isAsking }) => isAsking),
    (rival) => rival.group,
  );
  const ownGroup = [demand, ...demands(groups.get(group))];
  groups.delete(group);
  const others = [...groups.values()].map((members) => ({
    ...totalDemand(demands(members)),
    priority: maxBy(members, (member) => member.priority),
  }));
  const [groupShare = 0] = divideByPriority(capacity, [{ ...totalDemand(ownGroup), priority }, ...others]);
  return divideFairly(groupShare, ownGroup)[0] ?? 0;
}

/** One allotment for each capacity. On shards, it is that of the most contested one. `entries` must be unexpired. */
export function allot(capacities: readonly number[], applicant: Applicant, entries: readonly LedgerEntry[]) {
  const resources = rivalsByResource(applicant, entries);
  return applicant.demands.map((demand, unit): Allotment => {
    const capacity = capacities[unit] ?? 0;
    const mostHeld = maxBy(resources, (rivals) => sumBy(rivals, ({ reservations }) => heldRate(reservations, unit)));
    return {
      fair: minBy(resources, (rivals) => fairShare(capacity, applicant, demand, rivals, unit)),
      free: Math.max(0, capacity - mostHeld),
    };
  });
}
