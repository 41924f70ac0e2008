// What Headgate promises in every world. Each is judged against another run: of a new fleet, or of plain loops.
import { maxBy, minBy, sum, sumBy } from "../../shared/numbers.ts";
import { type Fleet, startFleet } from "./fleet.ts";
import { TIMES } from "./random-worlds.ts";
import { PLAIN } from "./rivals.ts";
import { sinkCapacity } from "./sink.ts";
import type { World } from "./world.ts";

/** The least share of what a new fleet stores, and the least share of the sink's capacity that may be blamed on it. */
export const BARS = { recovery: 0.8, blame: 0.7 };

/** A status has three digits. */
const ROUNDING = 1.005;

/** In intervals. A fleet gets `given` to recover, and is then measured for `measured`. */
const RECOVERY = { given: 60, measured: 80 };
/** The status is read this often. A rate that it names may be as old as `GRACE`, since only a probe can outdate it. */
const STATUS_EVERY = 10;
const GRACE = 40;
/** A fleet has caught up if no more than this many intervals' arrivals wait. */
const CAUGHT_UP = 10;

export interface Judgement {
  /** No trap: what it stored after the last trouble had ended, over what a new fleet did. Missing if none ended. */
  recovery?: number;
  /** No harm: whether it kept up. Missing if plain loops did not. */
  keptUp?: boolean;
  /** No false blame: the lowest rate that was said to be the sink's, over the sink's capacity. Missing if none was. */
  blame?: number;
  /** A set rate holds: the most that the workers' limits came to, over the budget's rate. Missing if it has none. */
  granted?: number;
  /**
   * How long the average record waited, in intervals, and what was stored in the second half: here and in plain loops.
   */
  wait: [number, number];
  stored: [number, number];
}

export const brokenPromises = ({ recovery = 1, keptUp = true, blame = 1, granted = 1 }: Judgement): string[] => [
  ...(recovery < BARS.recovery ? ["no trap"] : []),
  ...(keptUp ? [] : ["no harm"]),
  ...(blame < BARS.blame ? ["no false blame"] : []),
  ...(granted > ROUNDING ? ["a set rate holds"] : []),
];

const arrivalRate = ({ groups }: World): number => sumBy(groups, ({ arrivals }) => arrivals);

const hasCaughtUp = (fleet: Fleet, from: number, until: number): boolean =>
  fleet.between(from, until).waitMs <= CAUGHT_UP * fleet.world.intervalMs;

/** Runs the world to its end, and reads the status as it goes. */
async function runAndWatch(fleet: Fleet): Promise<Pick<Judgement, "blame" | "granted">> {
  const { world } = fleet;
  const [budget] = world.budgets ?? [];
  const shares: number[] = [];
  let granted: number | undefined;
  for (let interval = STATUS_EVERY; interval <= TIMES.end; interval += STATUS_EVERY) {
    await fleet.runUntil(interval);
    const { findings } = await fleet.status();
    const named = findings.find(({ code }) => code === "sink-limit")?.evidence.sinkRate;
    const lately = Array.from({ length: GRACE + 1 }, (_, back) => Math.max(0, interval - back) * world.intervalMs);
    if (named !== undefined) shares.push(Number(named) / minBy(lately, (atMs) => sinkCapacity(world, atMs)));
    const { leased = 0 } = budget?.rate ? await fleet.clock.finish(fleet.api.getBudget(budget.name)) : {};
    if (budget?.rate) granted = Math.max(granted ?? 0, leased / budget.rate);
  }
  return { blame: shares.length > 0 ? Math.min(...shares) : undefined, granted };
}

/** The new fleet starts when the last trouble ends, with the same backlog and the troubles that last. */
async function measureRecovery(fleet: Fleet, seed: number): Promise<number | undefined> {
  const { world, samples } = fleet;
  const { intervalMs, troubles } = world;
  const endedAt = Math.ceil(maxBy(troubles, ({ untilMs = -Infinity }) => untilMs) / intervalMs);
  if (endedAt < 0) return undefined;
  const [from, until] = [RECOVERY.given, RECOVERY.given + RECOVERY.measured];
  // A fleet that has caught up stores all that there is.
  if (hasCaughtUp(fleet, endedAt + until - CAUGHT_UP, endedAt + until)) return 1;
  const lags = [...(samples[endedAt]?.lag ?? [])];
  const groups = world.groups.map((group) => ({ ...group, backlog: sum(lags.splice(0, group.workers)) }));
  const fresh = await startFleet({ ...world, groups, troubles: troubles.filter(({ untilMs }) => !untilMs) }, seed);
  await fresh.runUntil(until);
  return fleet.between(endedAt + from, endedAt + until).stored / fresh.between(from, until).stored;
}

export async function judgeWorld(world: World, seed: number): Promise<Judgement> {
  const fleet = await startFleet(world, seed);
  const watched = await runAndWatch(fleet);
  const plain = await startFleet(world, seed, { runners: PLAIN });
  await plain.runUntil(TIMES.end);
  const [lately, end] = [TIMES.end - 40, TIMES.end];
  // A fleet that is still working off a backlog keeps up too.
  const keepsUp = hasCaughtUp(fleet, lately, end) || fleet.between(TIMES.end - 80, end).stored > arrivalRate(world);
  const both = (measure: (each: Fleet) => number): [number, number] => [measure(fleet), measure(plain)];
  return {
    recovery: await measureRecovery(fleet, seed),
    keptUp: hasCaughtUp(plain, lately, end) ? keepsUp : undefined,
    ...watched,
    wait: both((each) => each.between(0, end).waitMs / world.intervalMs),
    stored: both((each) => each.between(end / 2, end).stored),
  };
}
