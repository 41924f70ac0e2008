// Short ways for a test to describe a world of one group, and to run it.
import { type Fleet, type FleetOptions, startFleet } from "./fleet.ts";
import type { Group, SinkSpec, Trouble, World } from "./world.ts";

/** A sink in which calls do not slow each other. */
export const unshared = (speed: number) => ({ speed, cores: Infinity });

export const fleetOf = (
  group: Partial<Group> & Pick<Group, "workers" | "arrivals">,
  sink: Partial<SinkSpec> & Pick<SinkSpec, "speed" | "cores">,
  troubles: Trouble[] = [],
): World => ({
  intervalMs: 1000,
  groups: [{ name: "billing", kind: "consume", ...group }],
  sink: { overheadMs: 10, noise: 0.05, ...sink },
  troubles,
});

export async function ranFleet(world: World, intervals: number, seed = 1, options?: FleetOptions): Promise<Fleet> {
  const fleet = await startFleet(world, seed, options);
  await fleet.runUntil(intervals);
  return fleet;
}
