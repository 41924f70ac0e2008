// Worlds drawn at random: a fleet, a sink, and up to three troubles that last throughout or for a while.
import { type Random, seededRandom } from "../../shared/simulation/random.ts";
import { sinkCapacity } from "./sink.ts";
import { ENDLESS, type Fault, type Trouble, type WorkerKind, type World } from "./world.ts";

/** In intervals. Every trouble that ends has ended by `calmFrom`. */
export const TIMES = { calmFrom: 160, end: 300 };

/** What a trouble is drawn in proportion to. `rate` is about the most that the fleet could store without any. */
interface Scale {
  random: Random;
  intervalMs: number;
  workers: number;
  rate: number;
}

type SinkFault = Exclude<Fault["kind"], "less room" | "lying gauge" | "silent gauge">;

const DRAW_FAULT: { [Kind in SinkFault]: (scale: Scale) => Omit<Fault & { kind: Kind }, "kind"> } = {
  latency: ({ random, intervalMs, workers }) => ({
    ms: intervalMs * random.logBetween(0.1, 2.5),
    workers: random.chance(0.4) ? Math.ceil(workers * random.between(0.1, 0.8)) : undefined,
  }),
  outage: () => ({}),
  stall: ({ random }) => ({ factor: random.logBetween(2, 30) }),
  "record quota": ({ random, intervalMs, rate }) => ({
    rate: rate * random.between(0.2, 0.8),
    burstMs: intervalMs * random.logBetween(1, 4),
  }),
  "call quota": ({ random, intervalMs, workers }) => {
    const callsAnInterval = workers * random.between(0.3, 0.9);
    return { rate: (1000 * callsAnInterval) / intervalMs, burstMs: intervalMs * Math.max(1, 1.5 / callsAnInterval) };
  },
  knee: ({ random, intervalMs, workers, rate }) => ({
    rows: ((rate * intervalMs) / 1000) * random.between(0.3, 0.8) * Math.max(1, 4 / workers),
    power: random.between(1, 3),
    floor: random.between(0.15, 0.5),
  }),
  contention: ({ random, workers }) => {
    const bestCalls = Math.max(1.5, workers * random.between(0.15, 0.5));
    const waits = random.between(0, 0.4) / bestCalls;
    return { waits, crossTalk: (1 - waits) / bestCalls ** 2 };
  },
  pool: ({ random, workers }) => ({ connections: Math.ceil(workers * random.between(0.3, 0.7)) }),
  timeout: ({ random, intervalMs }) => ({ ms: intervalMs * random.between(0.6, 2) }),
  "chance failures": ({ random }) => ({ share: random.logBetween(0.02, 0.5), failsAfterWork: random.chance(0.5) }),
  churn: ({ random, intervalMs }) => ({
    everyMs: intervalMs * random.between(40, 200),
    downMs: intervalMs * random.between(1, 10),
  }),
  "lost requests": ({ random }) => ({ share: random.logBetween(0.02, 0.3) }),
};

const KINDS = Object.keys(DRAW_FAULT) as [SinkFault, ...SinkFault[]];

function drawTrouble(kind: SinkFault, scale: Scale): Trouble {
  const { random, intervalMs } = scale;
  const fault = { kind, ...DRAW_FAULT[kind](scale) } as Fault;
  if (kind !== "outage" && kind !== "stall" && random.chance(0.6)) return fault;
  const from = random.chance(0.2) ? 0 : random.between(20, 100);
  const until = Math.min(TIMES.calmFrom, from + random.logBetween(10, 140));
  return { ...fault, fromMs: Math.round(from * intervalMs), untilMs: Math.round(until * intervalMs) };
}

export function randomWorld(seed: number): World {
  const random = seededRandom(seed);
  const kind = random.pick<WorkerKind>(["consume", "consume", "consume", "consume", "http", "pacer", "lambda"]);
  const isChunked = kind === "pacer" || kind === "lambda";
  const intervalMs = random.pick(kind === "lambda" ? [1000] : [500, 1000, 1000, 1000, 2000, 5000]);
  const workers = Math.round(random.logBetween(1, isChunked ? 6 : 12));
  const cores = random.pick([1, 1, 2, 4, Infinity]);
  // What a worker could store in an interval. Lambda's records are whole events, so there are fewer.
  const records = kind === "lambda" ? random.logBetween(60, 200) : random.logBetween(100, 2000);
  const rate = (1000 * workers * records) / intervalMs;
  const scale = { random, intervalMs, workers, rate };
  const kinds = new Set(Array.from({ length: random.pick([1, 2, 2, 3]) }, () => random.pick(KINDS)));
  const world: World = {
    intervalMs,
    groups: [],
    sink: {
      speed: rate / Math.min(cores, workers),
      cores,
      overheadMs: intervalMs * random.logBetween(0.005, isChunked ? 0.02 : 0.08),
      noise: random.logBetween(0.02, 0.25),
    },
    troubles: [...kinds].map((each) => drawTrouble(each, scale)),
  };
  const arrivals = random.between(0.15, 0.75) * Math.min(rate, sinkCapacity(world, TIMES.calmFrom * intervalMs));
  const backlog = random.pick([0, 0, (random.between(10, 80) * arrivals * intervalMs) / 1000, ENDLESS]);
  const chunk = isChunked ? Math.ceil(records * random.between(0.25, kind === "lambda" ? 3 : 0.6)) : undefined;
  const shards = kind === "consume" ? random.pick([1, 1, 3]) : 1;
  const weights = random.chance(0.25) ? Array.from({ length: workers }, () => random.between(0.75, 1.25)) : undefined;
  return { ...world, groups: [{ name: "billing", kind, workers, shards, arrivals, backlog, weights, chunk }] };
}

/** The troubles that set each kind of sink's limit. */
const LIMITS: Record<string, SinkFault[]> = {
  knee: ["knee"],
  contention: ["contention"],
  timeouts: ["contention", "timeout"],
  quota: ["record quota"],
  "connection pool": ["pool"],
  "evenly shared": [],
  "nothing shared": [],
};

/** A fleet of `consume` workers with an endless backlog. Consecutive seeds go through every kind of sink. */
export function backloggedWorld(seed: number): { kind: string; world: World } {
  const random = seededRandom(seed);
  const sinks = Object.entries(LIMITS);
  const [kind = "", faults = []] = sinks[seed % sinks.length] ?? [];
  const intervalMs = random.pick([500, 1000, 1000, 1000, 2000, 5000]);
  const workers = Math.round(random.logBetween(3, 24));
  const rate = (1000 * workers * random.logBetween(100, 2000)) / intervalMs;
  const cores = kind === "knee" || kind === "evenly shared" ? 1 : Infinity;
  const scale = { random, intervalMs, workers, rate };
  const halving: Trouble = { kind: "stall", factor: 2, fromMs: 140 * intervalMs, untilMs: 220 * intervalMs };
  const lasting = (each: SinkFault) => ({ kind: each, ...DRAW_FAULT[each](scale) }) as Trouble;
  const twists = random.pick([[], [halving], [lasting("churn")], [lasting("chance failures")]]);
  const overheadMs = intervalMs * random.logBetween(0.005, 0.08);
  const world: World = {
    intervalMs,
    groups: [{ name: "billing", kind: "consume", workers, arrivals: rate / 10, backlog: ENDLESS }],
    sink: { speed: rate / Math.min(cores, workers), cores, overheadMs, noise: random.logBetween(0.02, 0.2) },
    troubles: [...faults.map(lasting), ...twists],
  };
  return { kind, world };
}
