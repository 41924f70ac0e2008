// Runs a world's workers against its sink, and records what happens in each interval.
import type { Status } from "../../shared/contract/status.ts";
import { sum, sumBy } from "../../shared/numbers.ts";
import { START } from "./clock.ts";
import { startGauge } from "./gauge.ts";
import type { Job, Runner } from "./job.ts";
import { Shard } from "./shard.ts";
import { type Simulation, type SimulationOptions, startSimulation } from "./simulation.ts";
import { Sink } from "./sink.ts";
import { HEADGATE } from "./workers.ts";
import { activeTroubles, type Group, type WorkerKind, type World } from "./world.ts";

export const STREAM = "orders";

/** Totals since the start, as they were at the end of an interval. Lists go by worker. */
export interface Sample {
  stored: number[];
  lag: number[];
  calls: number;
  failures: number;
  /** The seconds for which the gauge has been over its maximum, and the records that it could have borne. */
  overSeconds: number;
  bearable: number;
}

export interface FleetOptions extends SimulationOptions {
  /** By default, Headgate's clients. */
  runners?: Partial<Record<WorkerKind, Runner>>;
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

function createShards({ clock }: Simulation, group: Group, worker: number): Shard[] {
  const { workers, shards = 1, arrivals, backlog = 0, weights } = group;
  const part = (weights ? (weights[worker] ?? 0) / sum(weights) : 1 / workers) / shards;
  return Array.from(
    { length: shards },
    (_, at) => new Shard(`${worker}-${at}`, clock, part * arrivals, part * backlog),
  );
}

export async function startFleet(world: World, seed: number, { runners = HEADGATE, ...options }: FleetOptions = {}) {
  const { intervalMs, budgets = [] } = world;
  const groups = world.groups.map(({ name, policy }) => ({ stream: STREAM, group: name, policy }));
  const simulation = await startSimulation(seed, {
    isWatched: runners === HEADGATE,
    ...options,
    deployment: { budgets },
  });
  const { clock, api, network, newRandom } = simulation;
  for (const { group, policy } of groups) {
    if (policy) await clock.finish(api.group(STREAM, group).replacePolicy(policy));
  }
  const nowMs = () => clock.now() - START;
  const sink = new Sink(world, clock, newRandom());
  network.lostShare = () => sumBy(activeTroubles(world, "lost requests", nowMs()), ({ share }) => share);

  /** One place in the fleet, which a new worker takes when the last has stopped. */
  function createHost(group: Group, shards: Shard[], index: number) {
    const random = newRandom();
    let starts = 0;
    let end: ((isClean: boolean) => Promise<unknown>) | undefined;
    function start(): void {
      const stopping = new AbortController();
      let isKilled = false;
      const unlessKilled = <T>(work: Promise<T>) =>
        new Promise<T>(
          (resolve, reject) =>
            void work.then(
              (value) => isKilled || resolve(value),
              (error) => isKilled || reject(error),
            ),
        );
      const setTimer = (wake: () => void, ms: number) => clock.setTimer(() => isKilled || wake(), ms);
      const names = { stream: STREAM, group: group.name, worker: `worker-${index}-${starts++}` };
      const job: Job = {
        group,
        index,
        shards,
        options: {
          ...simulation.workerOptions(),
          ...names,
          clock: { now: clock.now, setTimer },
          batchIntervalMs: intervalMs,
        },
        worldClock: clock,
        random,
        signal: stopping.signal,
        write: (records) => unlessKilled(sink.write(index, records)),
      };
      const running = runners[group.kind]?.(job);
      end = async (isClean) => {
        end = undefined;
        // Lambda's poller is not the worker's to kill.
        isKilled = !isClean && group.kind !== "lambda";
        if (!isKilled) stopping.abort();
        return isKilled || running;
      };
    }
    clock.setTimer(start, random.between(0, intervalMs));
    return {
      shards,
      restart: (downMs: number) => end?.(random.chance(1 / 2)).then(() => clock.setTimer(start, downMs)),
    };
  }
  const hosts = world.groups
    .flatMap((group) => Array.from({ length: group.workers }, (_, worker) => ({ group, worker })))
    .map(({ group, worker }, index) => createHost(group, createShards(simulation, group, worker), index));

  const churnRandom = newRandom();
  const gauge = startGauge(world, simulation, () => sink.storedRecords);
  function churn(): void {
    for (const { everyMs, downMs } of activeTroubles(world, "churn", nowMs())) {
      for (const host of hosts) if (churnRandom.chance(intervalMs / everyMs)) void host.restart(downMs);
    }
  }

  const takeSample = (): Sample => ({
    stored: hosts.map(({ shards }) => sumBy(shards, ({ committed }) => committed)),
    lag: hosts.map(({ shards }) => sumBy(shards, ({ lag }) => lag)),
    ...sink.tally,
    ...gauge.tally,
  });
  const samples = [takeSample()];
  const sampleAt = (interval: number): Sample => samples.at(interval) ?? takeSample();

  return {
    ...simulation,
    world,
    /** One for the start, and one for each interval since. */
    samples,
    /** Runs until this many intervals have passed since the start. */
    async runUntil(intervals: number): Promise<void> {
      while (samples.length <= intervals) {
        await clock.run(Math.max(0, samples.length * intervalMs - nowMs()));
        samples.push(takeSample());
        churn();
      }
    },
    status: (group = world.groups[0]?.name ?? ""): Promise<Status> =>
      clock.finish(api.group(STREAM, group).getStatus()),
    /** What happened between two intervals. Rates are for a second. */
    between(from: number, until: number) {
      const [first, last, seconds] = [sampleAt(from), sampleAt(until), ((until - from) * intervalMs) / 1000];
      const byWorker = last.stored.map((stored, index) => (stored - (first.stored[index] ?? 0)) / seconds);
      const meanLag = sumBy(samples.slice(from + 1, until + 1), ({ lag }) => sum(lag)) / (until - from);
      return {
        stored: sum(byWorker),
        byWorker,
        calls: (last.calls - first.calls) / seconds,
        failedShare: (last.failures - first.failures) / (last.calls - first.calls),
        overShare: (last.overSeconds - first.overSeconds) / seconds,
        /** What was stored, over what the gauge could have borne. */
        usedShare: (seconds * sum(byWorker)) / (last.bearable - first.bearable),
        /** How long the average record waited, by Little's law. */
        waitMs: (1000 * meanLag) / sumBy(world.groups, ({ arrivals }) => arrivals),
      };
    },
  };
}
