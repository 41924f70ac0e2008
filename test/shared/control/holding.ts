// Runs `consume` through each scenario twice: holding its reports, and posting every batch.
import { valueAt } from "../../../shared/simulation/scenario.ts";
import { score } from "../../../shared/simulation/score.ts";
import { consumeScenario } from "../../simulation/scenarios.ts";
import { mean, NEGLIGIBLE } from "./comparison.ts";

/** The same story with time sped up or slowed, so that its interval is 1 s. */
export function atOneSecond(scenario) {
  const scale = scenario.intervalMs / 1000;
  return {
    ...scenario,
    intervalMs: 1000,
    durationMs: scenario.durationMs / scale,
    costMs: (records, atMs) => scenario.costMs(records, atMs * scale) / scale,
    arrivals: (atMs) => valueAt(scenario.arrivals, atMs * scale) * scale,
    pauseMs: (atMs) => valueAt(scenario.pauseMs ?? 0, atMs * scale) / scale,
    initialRate: scenario.initialRate * scale,
  };
}

async function run(scenario, seed, holdsReports) {
  const settings = { initialRate: scenario.initialRate };
  const { batches, requests } = await consumeScenario(scenario, { settings, seed, holdsReports });
  return { ...score(scenario, batches), requests };
}

/** Requests, lateness and throughput, each against posting every batch. */
export async function compareHolding(scenarios, seeds) {
  const pairs = [];
  for (const scenario of scenarios.map(atOneSecond)) {
    for (const seed of seeds) pairs.push([await run(scenario, seed, true), await run(scenario, seed, false)]);
  }
  const ratio = (pick) => Math.exp(mean(pairs, ([held, posted]) => Math.log(pick(held) / pick(posted))));
  return {
    requests: mean(pairs, ([held, posted]) => held.requests / posted.requests),
    lateness: ratio(({ lateness }) => lateness + NEGLIGIBLE),
    throughput: ratio(({ throughput }) => throughput),
  };
}
