// A world's gauge: its true value each second, and the late and noisy readings that are posted of it.
import { maxBy, sum } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { START } from "./clock.ts";
import type { Simulation } from "./simulation.ts";
import { activeTroubles, type GaugeSpec, type World } from "./world.ts";

/** A gauge that follows the load at once still averages it over a few batches. */
const WINDOW_INTERVALS = 3;
/** How full the app's queue is when its latency is at the maximum, and at most. */
const QUEUE = { atMaximum: 0.75, fullest: 0.98 };

export const bearableRate = (world: World, atMs: number): number =>
  (world.gauge?.bears ?? 0) /
  Math.max(
    1,
    maxBy(activeTroubles(world, "less room", atMs), ({ factor }) => factor),
  );

/** `load` is the fleet's rate over what the gauge bears. */
function settledValue({ kind, idle }: GaugeSpec, load: number): number {
  if (kind !== "latency") return idle + (kind === "load" ? (1 - idle) * load : 0);
  const idleQueue = 1 - (1 - QUEUE.atMaximum) / idle;
  return (1 - QUEUE.atMaximum) / (1 - Math.min(QUEUE.fullest, idleQueue + load * (QUEUE.atMaximum - idleQueue)));
}

export function startGauge(world: World, { clock, api, newRandom }: Simulation, storedRecords: () => number) {
  const tally = { overSeconds: 0, bearable: 0 };
  const { gauge, budgets: [budget] = [] } = world;
  if (!gauge || !budget) return { tally };
  const random = newRandom();
  const nowMs = () => clock.now() - START;
  const windowSeconds = Math.ceil((WINDOW_INTERVALS * world.intervalMs) / SECOND_MS);
  const [rates, values]: [number[], number[]] = [[], []];
  let [stored, lagSeconds] = [0, 0];

  const passSecond = () => {
    clock.setTimer(passSecond, SECOND_MS);
    const [rate, bears] = [storedRecords() - stored, bearableRate(world, nowMs())];
    stored += rate;
    rates.push(rate);
    lagSeconds = Math.max(0, lagSeconds + rate / bears - 1);
    const settled = settledValue(gauge, sum(rates.slice(-windowSeconds)) / windowSeconds / bears);
    values.push(settled + (gauge.kind === "replica" ? lagSeconds / (gauge.lagSeconds ?? 1) : 0));
    tally.overSeconds += Number((values.at(-1) ?? 0) > 1);
    tally.bearable += bears;
  };
  const report = () => {
    clock.setTimer(report, gauge.everyMs);
    if (activeTroubles(world, "silent gauge", nowMs()).length > 0) return;
    const [lie] = activeTroubles(world, "lying gauge", nowMs());
    const value = lie?.value ?? values.at(-1 - Math.round(gauge.lateMs / SECOND_MS)) ?? gauge.idle;
    void api.postReadings(
      budget.name,
      { gauge: gauge.unit * value * Math.exp(gauge.noise * random.normal()) },
      "probe",
    );
  };
  clock.setTimer(passSecond, SECOND_MS);
  clock.setTimer(report, random.between(0, gauge.everyMs));
  return { tally };
}
