// The arithmetic of a pool: group caps, named budgets and Kinesis quotas are all shared out by it.
import { waterFill } from "../control/water-fill.ts";
import { groupBy } from "../lists.ts";
import { maxBy, minBy, sum, sumBy } from "../numbers.ts";

export interface Demand {
  /** What the worker would use. */
  want: number;
  /** What it would take if nobody else wanted it, as room for a burst. At least `want`. */
  ceiling: number;
}

/** Until `until`, limits may be in force that allow each ask's `rate`. */
export interface Claim {
  until: number;
  /** One for each of the pool's capacities. */
  asks: (Demand & { rate: number })[];
  /** In a pool whose capacities are per shard: the shards, on each of which the asks hold. */
  shards?: string[];
}

/** A worker's claims, newest first. Older ones stay while they hold more than the newest. */
export interface Entry {
  holder: string;
  group: string;
  claims: Claim[];
}

export interface Request {
  holder: string;
  group: string;
  demands: Demand[];
  shards?: string[];
}

/** Max-min fair by want; what is then left over, likewise up to each ceiling. */
function fairShares(capacity: number, demands: Demand[]): number[] {
  const isScarce = sumBy(demands, ({ want }) => want) >= capacity;
  const vessels = demands.map(({ want, ceiling }) =>
    isScarce ? { weight: 1, floor: 0, cap: want } : { weight: 1, floor: want, cap: ceiling },
  );
  return waterFill(capacity, vessels);
}

/** A rival's claims on one resource, newest first. */
interface Stake {
  group: string;
  claims: Claim[];
  /** Whether its newest claim is among them. If not, it still holds some of the resource but wants none. */
  isAsking: boolean;
}

/** For each resource of the request, the rivals' stakes in it. A pool without shards is one resource. */
function stakesAgainst({ holder, group, shards }: Request, entries: readonly Entry[]): Stake[][] {
  // One worker of a group reads a shard at a time, so there the rivals are groups, and a shard changes hands at once.
  const rivals = groupBy(
    entries.filter((entry) => (shards ? entry.group !== group : entry.holder !== holder)),
    (entry) => (shards ? entry.group : entry.holder),
  );
  const stakes = new Map<string, Stake[]>((shards ?? [""]).map((resource) => [resource, []]));
  for (const rival of rivals.values()) {
    const newest = new Set(rival.map(({ claims }) => claims[0]));
    const held = rival
      .flatMap(({ claims }) => claims)
      .sort((a, b) => Number(newest.has(b)) - Number(newest.has(a)) || b.until - a.until)
      .flatMap((claim) => (claim.shards ?? [""]).map((resource) => ({ resource, claim })));
    for (const [resource, pairs] of groupBy(held, (pair) => pair.resource)) {
      const claims = pairs.map((pair) => pair.claim);
      stakes.get(resource)?.push({ group: rival[0]?.group ?? "", claims, isAsking: newest.has(claims[0]) });
    }
  }
  return [...stakes.values()];
}

const total = (demands: Demand[]): Demand => ({
  want: sumBy(demands, ({ want }) => want),
  ceiling: sumBy(demands, ({ ceiling }) => ceiling),
});

/** Fair between groups first, then between the workers of the group. */
function shareOf(capacity: number, group: string, mine: Demand, stakes: Stake[], unit: number): number {
  const demandsOf = (members: Stake[] = []) => members.flatMap(({ claims }) => claims[0]?.asks[unit] ?? []);
  const groups = groupBy(
    stakes.filter(({ isAsking }) => isAsking),
    (stake) => stake.group,
  );
  const ours = [mine, ...demandsOf(groups.get(group))];
  groups.delete(group);
  const [groupShare = 0] = fairShares(capacity, [ours, ...[...groups.values()].map(demandsOf)].map(total));
  return fairShares(groupShare, ours)[0] ?? 0;
}

export interface Allotment {
  /** What the worker should have once shares settle. */
  fair: number;
  /** What nobody else holds. */
  free: number;
}

export const heldIn = (claims: readonly Claim[], unit = 0): number =>
  Math.max(
    0,
    maxBy(claims, ({ asks }) => asks[unit]?.rate ?? 0),
  );

/** For each of the pool's capacities, the least over the request's resources. `entries` hold only unexpired claims. */
export function allot(capacities: readonly number[], request: Request, entries: readonly Entry[]): Allotment[] {
  const resources = stakesAgainst(request, entries);
  return request.demands.map((demand, unit) => {
    const capacity = capacities[unit] ?? 0;
    const mostHeld = maxBy(resources, (stakes) => sum(stakes.map(({ claims }) => heldIn(claims, unit))));
    return {
      fair: minBy(resources, (stakes) => shareOf(capacity, request.group, demand, stakes, unit)),
      free: Math.max(0, capacity - mostHeld),
    };
  });
}

/** Whether `claim` holds all that `older` does, for at least as long. */
export function covers(claim: Claim, older: Claim): boolean {
  const shards = new Set(claim.shards);
  return (
    claim.until >= older.until &&
    older.asks.every(({ rate }, unit) => rate <= (claim.asks[unit]?.rate ?? 0)) &&
    (older.shards ?? []).every((shard) => shards.has(shard))
  );
}
