// Random fleets, most on a shared budget, with one fault whose cause is known. Each is judged through the whole product.
import type { Code } from "../../shared/contract/findings.ts";
import type { Status } from "../../shared/contract/status.ts";
import { type Random, seededRandom } from "../../shared/simulation/random.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { type Fleet, STREAM, startFleet } from "./fleet.ts";
import { guarded } from "./guarded-worlds.ts";
import { ENDLESS, type Group, type Trouble, type World } from "./world.ts";

const ONSET_MINUTES = 6;
const WATCHED_MINUTES = 12;
const fromMs = ONSET_MINUTES * MINUTE_MS;

/** Its workers could read two to four times what arrives, and its budget allows twice that. */
export function healthyWorld(random: Random): World {
  const [workers, arrivals] = [random.pick([2, 3, 4]), random.logBetween(100, 3000)];
  const speed = (arrivals / workers) * random.between(2, 4);
  const kind = random.pick(["consume", "http"] as const);
  return {
    intervalMs: random.pick([3000, 5000]),
    groups: [{ name: "billing", kind, workers, shards: 6, arrivals, policy: { budget: "database" } }],
    sink: { speed, cores: Infinity, overheadMs: random.logBetween(5, 100), noise: random.logBetween(0.03, 0.2) },
    troubles: [{ kind: "lost requests", share: 0.01 }],
    budgets: [{ name: "database", rate: 8 * arrivals }],
  };
}

interface Scene {
  world: World;
  /** What an operator does at the onset. */
  act?(fleet: Fleet): Promise<unknown>;
}

type Fault = { causes: Code[]; arrange(world: World, billing: Group, random: Random): Scene };

const troubled = (world: World, trouble: Trouble): Scene => ({
  world: { ...world, troubles: [...world.troubles, { ...trouble, fromMs }] },
});

function withBackfill(world: World, billing: Group, priority: number): Scene {
  const backfill = {
    ...billing,
    name: "backfill",
    arrivals: 0,
    backlog: ENDLESS,
    policy: { budget: "database", priority },
  };
  return {
    world: { ...world, groups: [billing, backfill] },
    act: ({ api }) => api.setBudget("database", billing.arrivals),
  };
}

export const FAULTS = {
  nothing: { causes: [], arrange: (world) => ({ world }) },
  "nothing, beside a backfill of a lower priority": {
    causes: [],
    arrange: (world, billing) => ({
      ...withBackfill(world, billing, -1),
      act: ({ api }) => api.setBudget("database", 1.5 * billing.arrivals),
    }),
  },
  "a cap that is too low": {
    causes: ["cap-binding"],
    arrange: (world, { arrivals }, random) => ({
      world,
      act: ({ api }) =>
        api.group(STREAM, "billing").patchPolicy({ maxRatePerGroup: arrivals * random.between(0.2, 0.6) }),
    }),
  },
  "a backfill that takes half the budget": {
    causes: ["cap-binding"],
    arrange: (world, billing) => withBackfill(world, billing, 0),
  },
  "a group of a higher priority": {
    causes: ["low-priority"],
    arrange: (world, billing) => withBackfill(world, billing, 1),
  },
  "a guard with too little room": {
    causes: ["cap-binding"],
    arrange(world, { arrivals }, random) {
      const gauge = {
        kind: "latency",
        bears: 2 * arrivals,
        idle: 0.33,
        unit: 80,
        everyMs: 3000,
        lateMs: 3000,
        noise: 0.1,
      } as const;
      return troubled(guarded(world, gauge), { kind: "less room", factor: random.between(3.5, 6) });
    },
  },
  "a quota at the sink": {
    // Until the quota has been learned, the sink is named as what fails batches, or as what the search is capping for.
    causes: ["sink-limit", "batches-failing", "cap-binding"],
    arrange: (world, { arrivals }, random) =>
      troubled(world, {
        kind: "record quota",
        rate: arrivals * random.between(0.3, 0.6),
        burstMs: 2 * world.intervalMs,
      }),
  },
  "an outage": { causes: ["batches-failing"], arrange: (world) => troubled(world, { kind: "outage" }) },
  "a sink that slows": {
    causes: ["slowed"],
    arrange: (world, _, random) => troubled(world, { kind: "stall", factor: random.between(7, 12) }),
  },
  "too few workers": {
    causes: ["under-provisioned"],
    arrange: (world, { arrivals, workers }, random) => ({
      world: { ...world, sink: { ...world.sink, speed: (arrivals / workers) * random.between(0.4, 0.75) } },
    }),
  },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;

export const intervalsIn = ({ intervalMs }: World, minutes: number): number => (minutes * MINUTE_MS) / intervalMs;

/** Returns the fleet as it is at the end, and billing's status at each minute since the onset. */
export async function playFault(name: FaultName, seed: number): Promise<{ fleet: Fleet; statuses: Status[] }> {
  const random = seededRandom(seed, Object.keys(FAULTS).indexOf(name));
  const healthy = healthyWorld(random);
  const { world, act }: Scene = FAULTS[name].arrange(healthy, healthy.groups[0] as Group, random);
  const fleet = await startFleet(world, seed);
  await fleet.runUntil(intervalsIn(world, ONSET_MINUTES));
  if (act) await fleet.clock.finish(act(fleet));
  const statuses: Status[] = [];
  for (let minute = 1; minute <= WATCHED_MINUTES; minute++) {
    await fleet.runUntil(intervalsIn(world, ONSET_MINUTES + minute));
    statuses.push(await fleet.status());
  }
  return { fleet, statuses };
}

export const isAlarmed = ({ health }: Status): boolean => health === "warning" || health === "critical";
