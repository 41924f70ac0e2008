// The state of a new worker whose group has run before. It starts below what a peer did, and earns the rest.
import { CHOSEN } from "./constants.ts";
import { loadForTime } from "./cost-curve.ts";
import { combine, startImm } from "./imm.ts";
import { forecastCost, type Model } from "./model.ts";
import { NO_PAUSES } from "./pauses.ts";
import { firstState, type State } from "./state.ts";
import { loadPerRecord } from "./tasks.ts";

/** The cost, the noise and the kind of worker come from the program, so they carry over. Its speed may well differ. */
const inheritModel = ({ imm, noise, tasks }: Model, intervalMs: number): Model => ({
  imm: startImm(combine(imm), intervalMs),
  noise,
  tasks: { odds: tasks.odds, skew: tasks.skew },
  pauses: NO_PAUSES,
});

/** The peer may have had another interval. If the fixed time alone overruns this one, records get as much time again. */
function loadThatFits(model: Model, intervalMs: number): number {
  const cost = forecastCost(model);
  return loadForTime(cost, cost.fixedMs < intervalMs ? intervalMs : 2 * cost.fixedMs) / loadPerRecord(model.tasks);
}

export function startState(rate: number, peer: State | undefined, intervalMs: number): State {
  const knownLoad = Math.min((rate * intervalMs) / 1000, peer?.model ? loadThatFits(peer.model, intervalMs) : Infinity);
  const early = firstState((Math.max(1, CHOSEN.startShare * knownLoad) * 1000) / intervalMs);
  if (!peer?.model) return early;
  return {
    ...early,
    queue: { ...early.queue, isPollLoop: peer.queue.isPollLoop },
    model: inheritModel(peer.model, intervalMs),
    arrivals: { pressure: CHOSEN.firstPressure, spare: 0, lag: 0, backlog: 0 },
  };
}
