// Consumers with an eventful past, for the test and the benchmark of whether `adaptive` ever stays stuck in it.
import { sumBy } from "../../../shared/numbers.ts";
import { seededRandom } from "../../../shared/simulation/random.ts";
import { steps } from "../../../shared/simulation/scenario.ts";
import { simulate } from "../../../shared/simulation/simulate.ts";

const INTERVAL_MS = 2000;
/** The worker has this long to settle, and its throughput is then measured for as long again. */
const SETTLING_MS = 150 * INTERVAL_MS;

/** A spell of one speed, fixed time and traffic. Large batches may spill, and some or all may fail. */
function drawSpell(random, usualSpeed) {
  const speed = usualSpeed * (random.chance(0.5) ? 1 : random.logBetween(0.05, 20));
  const [least, most] = random.pick([
    [0, 0.3],
    [0, 0.3],
    [0.3, 0.85],
    [1.2, 2.5],
  ]);
  return {
    speed,
    fixedMs: random.between(least, most) * INTERVAL_MS,
    spillsFromMs: random.chance(0.15) ? random.between(0.3, 0.9) * INTERVAL_MS : Infinity,
    failedShare: random.chance(0.1) ? random.pick([1, 0.3]) : 0,
    arrivals: speed * random.pick([1.5, 1.5, 0.3, 0.005, 0]),
  };
}

function batchMs({ speed, fixedMs, spillsFromMs }, records) {
  const workMs = (records * 1000) / speed;
  return fixedMs + workMs + 3 * Math.max(0, workMs - spillsFromMs);
}

/** The records that a consumer finishes once it has settled into its last spell, which begins at `lastMs`. */
function settledRecords(consumer, spellAt, lastMs, options) {
  const endMs = lastMs + 2 * SETTLING_MS;
  const scenario = {
    ...consumer,
    durationMs: endMs,
    arrivals: (atMs) => spellAt(atMs).arrivals,
    costMs: (records, atMs) => batchMs(spellAt(atMs), records),
    failsAfterMs: (atMs) =>
      seededRandom(Math.floor(atMs)).chance(spellAt(atMs).failedShare) ? INTERVAL_MS / 2 : undefined,
  };
  const isSettled = ({ doneMs }) => doneMs > endMs - SETTLING_MS && doneMs <= endMs;
  return sumBy(simulate(scenario, options).filter(isSettled), ({ report }) => report.records);
}

/** The throughput of a random consumer that has been through two other spells, over that of one that has not. */
export function throughputAfterPast(seed) {
  const random = seededRandom(seed);
  const usualSpeed = random.logBetween(20, 50_000);
  const [first, second, drawn] = [1, 2, 3].map(() => drawSpell(random, usualSpeed));
  const last = { ...drawn, failedShare: 0, arrivals: drawn.speed * random.pick([1.5, 0.3]) };
  const secondMs = random.between(10, 60) * INTERVAL_MS;
  const lastMs = secondMs + random.between(0, 60) * INTERVAL_MS;
  const drawWeight = (_, shard) => (shard > 0 && random.chance(0.2) ? 0 : random.logBetween(0.5, 3));
  const consumer = {
    intervalMs: INTERVAL_MS,
    consumer: random.pick(["queueing", "looping"]),
    noise: random.between(0.02, 0.3),
    lagAs: random.pick(["records", "age", "unknown"]),
    shardWeights: Array.from({ length: random.pick([1, 2, 4, 8]) }, drawWeight),
    taskPerShard: random.chance(0.2),
  };
  const options = { seed };
  const afterPast = settledRecords(consumer, steps(first, [secondMs, second], [lastMs, last]), lastMs, options);
  return afterPast / settledRecords(consumer, () => last, 0, options);
}
