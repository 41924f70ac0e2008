// Random worlds whose fleet is under a guard, and what Headgate promises in them.
import { sumBy } from "../../shared/numbers.ts";
import { seededRandom } from "../../shared/simulation/random.ts";
import { randomWorld, TIMES } from "./random-worlds.ts";
import { sinkCapacity } from "./sink.ts";
import { ENDLESS, type GaugeSpec, type Trouble, type World } from "./world.ts";

/** The world, with its groups on a budget that the gauge guards. */
export function guarded(world: World, gauge: GaugeSpec, rate?: number): World {
  const groups = world.groups.map((group) => ({ ...group, policy: { ...group.policy, budget: "database" } }));
  return { ...world, groups, gauge, budgets: [{ name: "database", rate, guards: { gauge: { max: gauge.unit } } }] };
}

/**
 * A random world with a gauge that has room for its arrivals, so that plain loops remain a fair rival. For a while the
 * gauge may lie, stop, or bear less. Half of the budgets have a set rate too.
 */
export function randomGuardedWorld(seed: number): World {
  const world = randomWorld(seed);
  const random = seededRandom(seed, 1000);
  const { intervalMs, groups, sink } = world;
  const arrivals = sumBy(groups, (group) => group.arrivals);
  const most = Math.min(
    sinkCapacity(world, TIMES.end * intervalMs),
    sink.speed * sumBy(groups, ({ workers }) => workers),
  );
  const kind = random.pick<GaugeSpec["kind"]>(["latency", "load", "replica", "flat"]);
  const gauge: GaugeSpec = {
    kind,
    bears: Math.max(2 * arrivals, most * random.logBetween(0.3, 1.5)),
    idle: {
      latency: random.between(0.26, 0.45),
      load: random.between(0, 0.4),
      replica: 0.02,
      flat: random.between(0, 0.6),
    }[kind],
    lagSeconds: (intervalMs / 1000) * random.logBetween(5, 30),
    unit: random.logBetween(0.001, 1e6),
    everyMs: intervalMs * random.pick([1, 1, 2]),
    lateMs: intervalMs * random.between(0, 4),
    noise: random.logBetween(0.02, 0.15),
  };
  const fromMs = Math.round(intervalMs * random.between(20, 100));
  const times = { fromMs, untilMs: Math.round(fromMs + intervalMs * random.between(10, 60)) };
  const trouble = random.pick<Trouble[]>([
    [],
    [{ kind: "lying gauge", value: random.logBetween(1.2, 20), ...times }],
    [{ kind: "lying gauge", value: 0, ...times }],
    [{ kind: "silent gauge", ...times }],
    [{ kind: "less room", factor: random.between(1.5, 5), ...times }],
  ]);
  const rate = random.chance(1 / 2) ? Math.max(2 * arrivals, gauge.bears * random.between(0.5, 1.5)) : undefined;
  return guarded({ ...world, troubles: [...world.troubles, ...trouble] }, gauge, rate);
}

/** How often and how late each kind of gauge is heard, in seconds. */
export const GAUGE_TIMES = {
  "every second, up to 5 s late": { every: 1, late: [0, 5] },
  "every 5 s, up to 12 s late": { every: 5, late: [3, 12] },
  "every 15 s, up to 45 s late": { every: 15, late: [15, 45] },
} as const;

/** Billing and an endless backfill. For a quarter of the run, the gauge may bear less. */
export function neighboursWorld(seed: number, kind: GaugeSpec["kind"], heard: keyof typeof GAUGE_TIMES) {
  const random = seededRandom(seed);
  const { every, late } = GAUGE_TIMES[heard];
  const lateSeconds = random.between(late[0], late[1]);
  const delaySeconds = 4 + every + lateSeconds;
  const seconds = Math.round(Math.max(400, 30 * delaySeconds));
  const [bears, factor] = [random.logBetween(200, 5000), random.pick([1, 2, 3])];
  const world: World = {
    intervalMs: 1000,
    groups: [
      {
        name: "billing",
        kind: "consume",
        workers: 2,
        arrivals: (random.between(0.1, 0.5) * bears) / factor,
        policy: { priority: 1 },
      },
      { name: "backfill", kind: "consume", workers: 2, arrivals: 0, backlog: ENDLESS },
    ],
    sink: { speed: bears * random.logBetween(2, 8), cores: 1, overheadMs: 10, noise: 0.05 },
    troubles: [{ kind: "less room", factor, fromMs: 400 * seconds, untilMs: 650 * seconds }],
  };
  const gauge: GaugeSpec = {
    ...{ kind, bears, unit: random.logBetween(0.001, 1e6), everyMs: 1000 * every, lateMs: 1000 * lateSeconds },
    idle: kind === "replica" ? 0.02 : random.between(0.26, 0.45),
    lagSeconds: delaySeconds * random.logBetween(0.7, 5),
    noise: random.logBetween(0.03, 0.25),
  };
  return { world: guarded(world, gauge), seconds };
}
