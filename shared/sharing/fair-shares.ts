// How much of a pool a worker should get, and how much is free: max-min fair between groups, then between workers.
import { waterFill } from "../control/water-fill.ts";
import { groupBy } from "../lists.ts";
import { maxBy, minBy, sumBy } from "../numbers.ts";
import type { Demand } from "./demand.ts";
import { heldRate, type LedgerEntry, type Reservation } from "./ledger.ts";

/** The worker that asks for a share, named as the ledger names it. */
export interface Applicant extends Pick<LedgerEntry, "holder" | "group"> {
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

/** Max-min fair by want. What is then left over is shared in the same way, up to each ceiling. */
export function divideFairly(capacity: number, demands: Demand[]): number[] {
  const isScarce = sumBy(demands, ({ want }) => want) >= capacity;
  const vessels = demands.map(({ want, ceiling }) =>
    isScarce ? { weight: 1, floor: 0, cap: want } : { weight: 1, floor: want, cap: ceiling },
  );
  return waterFill(capacity, vessels);
}

/** Someone else's reservations on one resource: a shard, or the whole of a pool that has no shards. */
interface Rival {
  group: string;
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
      rivals.get(resource)?.push({ group: other[0]?.group ?? "", reservations, isAsking: newest.has(reservations[0]) });
    }
  }
  return [...rivals.values()];
}

export const totalDemand = (demands: Demand[]): Demand => ({
  want: sumBy(demands, ({ want }) => want),
  ceiling: sumBy(demands, ({ ceiling }) => ceiling),
});

function fairShare(capacity: number, group: string, demand: Demand, rivals: Rival[], unit: number): number {
  const demands = (members: Rival[] = []) =>
    members.flatMap(({ reservations }) => reservations[0]?.holdings[unit] ?? []);
  const groups = groupBy(
    rivals.filter(({ isAsking }) => isAsking),
    (rival) => rival.group,
  );
  const ownGroup = [demand, ...demands(groups.get(group))];
  groups.delete(group);
  const [groupShare = 0] = divideFairly(capacity, [ownGroup, ...[...groups.values()].map(demands)].map(totalDemand));
  return divideFairly(groupShare, ownGroup)[0] ?? 0;
}

/** One allotment for each capacity. On shards, it is that of the most contested one. `entries` must be unexpired. */
export function allot(capacities: readonly number[], applicant: Applicant, entries: readonly LedgerEntry[]) {
  const resources = rivalsByResource(applicant, entries);
  return applicant.demands.map((demand, unit): Allotment => {
    const capacity = capacities[unit] ?? 0;
    const mostHeld = maxBy(resources, (rivals) => sumBy(rivals, ({ reservations }) => heldRate(reservations, unit)));
    return {
      fair: minBy(resources, (rivals) => fairShare(capacity, applicant.group, demand, rivals, unit)),
      free: Math.max(0, capacity - mostHeld),
    };
  });
}
