// Simulated groups, each healthy or with one fault. The seed alone decides a group's size, speed, noise and fault.
import { createReplay } from "../../shared/health/replay.ts";
import { seededRandom } from "../../shared/simulation/random.ts";
import { simulate } from "../../shared/simulation/simulate.ts";
import { MINUTE_MS } from "../../shared/time.ts";

const START = Date.UTC(2026, 0, 5);
const RUN_MS = 32 * MINUTE_MS;

/** A healthy group, which a fault or a quirk then changes. Rates are for one worker. */
function drawGroup(random) {
  const intervalMs = random.pick([200, 500, 1000, 1000, 2000, 5000, 5000, 10_000, 30_000]);
  const speed = random.logBetween(50, 50_000);
  const fixedMs = random.between(0.02, 0.25) * intervalMs;
  const capacity = speed * (1 - fixedMs / intervalMs);
  const load = random.between(0.35, 0.7);
  return {
    intervalMs,
    speed,
    fixedMs,
    capacity,
    load,
    arrivals: load * capacity,
    consumer: random.pick(["queueing", "looping"]),
    lagAs: random.pick(["records", "age"]),
    noise: random.between(0.02, 0.15),
    workers: intervalMs < 1000 ? random.pick([1, 2]) : random.pick([1, 1, 2, 3, 4]),
    shards: random.pick([2, 4, 8]),
    sinkShare: random.between(0.1, 0.4),
    gcShare: random.between(0, 0.06),
    faultMs: random.between(10, 14) * MINUTE_MS,
  };
}

const from = (atMs, before, after) => (nowMs) => (nowMs < atMs ? before : after);

/** From the fault on, a record takes so much longer that arrivals are 1.3 to 2.5 times what a worker can do. */
function slowdown({ faultMs, load, fixedMs, speed }, random) {
  const factor = random.between(1.3, 2.5) / load;
  const costMs = (records, atMs) => fixedMs + ((atMs < faultMs ? 1 : factor) * records * 1000) / speed;
  /** The time that the slowdown added to a batch. */
  const extraMs = ({ doneMs, report: { records, processingMs } }) =>
    Math.round(processingMs * (1 - costMs(records, 0) / costMs(records, doneMs)));
  return { costMs, extraMs };
}

const inFirstWorker = (change) => (worker) => (worker === 0 ? change : {});

/**
 * By the code that should come first. Each gives changes to the `group`, its `settings`, each worker's `scenario`, and
 * each batch's `report` (where null drops it).
 */
export const FAULTS = {
  "under-provisioned": (group, random) =>
    random.chance(0.5)
      ? { scenario: () => ({ arrivals: from(group.faultMs, group.arrivals, random.between(1.3, 3) * group.capacity) }) }
      : { scenario: () => ({ costMs: slowdown(group, seededRandom(group.speed)).costMs }) },
  "slow-worker": (group, random) => ({
    group: { workers: Math.max(2, group.workers) },
    scenario: inFirstWorker({ costMs: slowdown(group, random).costMs }),
  }),
  "slow-sink": (group, random) => {
    const { costMs, extraMs } = slowdown(group, random);
    const report = (batch) => ({
      sinkMs: extraMs(batch) + group.sinkShare * (batch.report.processingMs - extraMs(batch)),
    });
    return { scenario: () => ({ costMs }), report };
  },
  "gc-pressure": (group, random) => {
    const { costMs, extraMs } = slowdown(group, random);
    return { scenario: () => ({ costMs }), report: (batch) => ({ gcMs: extraMs(batch) }) };
  },
  "checkpoint-slow": ({ faultMs, intervalMs }, random) => {
    const everyMs = Math.max(2 * intervalMs, random.between(20_000, 120_000));
    const pauseMs = Math.max(1.5 * intervalMs, random.between(0.1, 0.5) * everyMs);
    const isDue = (atMs) => atMs >= faultMs && (atMs - faultMs) % everyMs < intervalMs;
    return {
      scenario: () => ({ pauseMs: (atMs) => (isDue(atMs) ? pauseMs : 0) }),
      report: ({ readMs, report }) => (isDue(readMs + report.schedulingDelayMs) ? { checkpointMs: pauseMs } : {}),
    };
  },
  "bottleneck-stage": (group, random) => {
    const slow = random.pick([1, 2]);
    const stagesOf = ({ doneMs }) =>
      ["source", "parse", "aggregate", "sink"].map((name, index) => {
        const isLate = doneMs >= group.faultMs;
        const busy = isLate && index === slow ? random.between(880, 1000) : random.between(50, 350);
        const held =
          isLate && index < slow ? random.between(0.6, 1) * (1000 - busy) : random.between(0, 80) * (1 - busy / 1000);
        return { name, busyTimeMsPerSecond: busy, backPressuredTimeMsPerSecond: held };
      });
    const { costMs } = slowdown(group, random);
    return { scenario: () => ({ costMs }), report: (batch) => ({ stages: stagesOf(batch) }) };
  },
  // The simulated source keeps its weights, so the key is hot throughout, and its traffic rises past what a task can do.
  skew: (group, random) => {
    const shardWeights = [random.between(4, 12), ...Array(7).fill(1)];
    const hotShare = shardWeights[0] / (shardWeights[0] + 7);
    const atLoad = (load) => (load * group.capacity) / 8 / hotShare;
    const arrivals = from(group.faultMs, atLoad(group.load), atLoad(random.between(1.3, 2.5)));
    return { group: { shards: 8 }, scenario: inFirstWorker({ shardWeights, taskPerShard: true, arrivals }) };
  },
  "fixed-cost": ({ faultMs, fixedMs, speed, intervalMs }, random) => {
    const fixedAt = from(faultMs, fixedMs, random.between(1.05, 2) * intervalMs);
    return { scenario: () => ({ costMs: (records, atMs) => fixedAt(atMs) + (records * 1000) / speed }) };
  },
  "cap-binding": ({ faultMs, arrivals, shards, intervalMs }, random) => {
    const rate = random.between(0.3, 0.8) * arrivals;
    const cap = random.pick([
      { maxRatePerWorker: rate },
      { maxRatePerShard: Math.max(rate / shards, 1000 / intervalMs) },
      { maxRecordsPerBatch: Math.ceil((rate * intervalMs) / 1000) },
    ]);
    return {
      group: { shards: Math.min(shards, Math.ceil((rate * intervalMs) / 2000)) },
      settings: from(faultMs, {}, cap),
    };
  },
  "at-floor": (group, random) => {
    const { costMs } = slowdown({ ...group, load: group.load / 1.5 }, random);
    return { settings: { minRate: group.arrivals }, scenario: () => ({ costMs }) };
  },
  oscillating: ({ faultMs, capacity, load }, random) => {
    const steady = { estimator: "pid", minRate: capacity / 20 };
    const arrivals = from(faultMs, load * capacity, 1.1 * capacity);
    const settings = from(faultMs, steady, { ...steady, pid: { proportional: random.between(2.1, 3), integral: 0.5 } });
    return { settings, scenario: () => ({ arrivals }) };
  },
  "limit-ignored": ({ faultMs, arrivals, capacity }, random) => {
    const overreads = from(faultMs, 1, random.pick([3, Infinity]));
    const rising = from(faultMs, arrivals, random.between(1.3, 2) * capacity);
    return { group: { consumer: "queueing" }, scenario: () => ({ overreads, arrivals: rising }) };
  },
  "batches-failing": ({ faultMs, intervalMs }, random) => {
    const timeoutMs = random.between(0.2, 1) * intervalMs;
    return { scenario: () => ({ failsAfterMs: from(faultMs, undefined, timeoutMs) }) };
  },
  stalled: ({ faultMs }) => ({ scenario: () => ({ overreads: from(faultMs, 1, 0) }) }),
  silent: ({ faultMs }) => ({ report: ({ doneMs }) => (doneMs < faultMs ? {} : null) }),
  "shard-unread": ({ faultMs, workers }) => ({
    group: { workers: Math.max(2, workers) },
    report: ({ doneMs }, worker) => (doneMs < faultMs || worker > 0 ? {} : null),
  }),
};

/** A stop that is short of silence: the workers neither read nor report. */
function stop({ faultMs }, forMs) {
  const isStopped = (atMs) => atMs >= faultMs && atMs < faultMs + forMs;
  return {
    scenario: () => ({ overreads: (atMs) => (isStopped(atMs) ? 0 : 1) }),
    report: ({ readMs }) => (isStopped(readMs) ? null : {}),
  };
}

export const HEALTHY = {
  steady: () => ({}),
  noisy: ({ intervalMs }, random) => {
    const pauseMs = (atMs) => (seededRandom(atMs).chance(0.01) ? 2 * intervalMs : 0);
    return { group: { noise: random.between(0.2, 0.4) }, scenario: () => ({ pauseMs }) };
  },
  bursty: ({ arrivals, capacity }, random) => {
    const [everyMs, peak] = [random.between(2, 8) * MINUTE_MS, random.between(1.2, 3) * capacity];
    const forMs = random.between(0.03, 0.1) * everyMs;
    return { scenario: () => ({ arrivals: (atMs) => (atMs % everyMs > everyMs - forMs ? peak : 0.7 * arrivals) }) };
  },
  idle: ({ faultMs, arrivals }, random) => {
    const [trickle, untilMs] = [random.pick([0, 0.005, 0.1]), faultMs + random.between(5, 20) * MINUTE_MS];
    return { scenario: () => ({ arrivals: (atMs) => (atMs >= faultMs && atMs < untilMs ? trickle : arrivals) }) };
  },
  restarting: (group, random) => ({ ...stop(group, random.between(5000, 40_000)), renamesAt: group.faultMs }),
  "catching up": (group, random) => stop(group, random.between(40_000, 110_000 - 2 * group.intervalMs)),
};

/** The status at each of the watcher's runs, with `atMs` counted from the fault. */
export function runWith(change, seed) {
  const random = seededRandom(seed);
  const drawn = drawGroup(random);
  const {
    settings = {},
    scenario,
    report: reportOf = () => ({}),
    renamesAt = Infinity,
    ...changed
  } = change(drawn, random);
  const group = { ...drawn, ...changed.group };
  const { consumer, intervalMs, arrivals, lagAs, noise, fixedMs, speed, faultMs } = group;
  const startAt = START + Math.round(random.between(0, MINUTE_MS));

  const entries = Array.from({ length: group.workers }, (_, worker) => {
    const ownSpeed = speed * random.between(0.9, 1.1);
    const healthy = {
      ...{ consumer, intervalMs, arrivals, lagAs, noise, durationMs: RUN_MS },
      costMs: (records) => fixedMs + (records * 1000) / ownSpeed,
      shardWeights: Array.from({ length: group.shards }, () => random.between(0.7, 1.4)),
    };
    const batches = simulate({ ...healthy, ...scenario?.(worker) }, { settings, seed: seed * 8 + worker, startAt });
    return batches.flatMap((batch) => {
      const extra = reportOf(batch, worker);
      if (!extra) return [];
      const { processingMs, shards } = batch.report;
      const report = {
        ...batch.report,
        sinkMs: group.sinkShare * processingMs * random.between(0.8, 1.2),
        gcMs: group.gcShare * processingMs * random.between(0, 2),
        shards: shards.map((shard) => ({ ...shard, id: `${worker}-${shard.id}` })),
        ...extra,
      };
      return { ...batch, report, worker: `${batch.readMs < renamesAt ? "old" : "new"}-${worker}` };
    });
  })
    .flat()
    .sort((a, b) => a.doneMs - b.doneMs);

  const replay = createReplay(typeof settings === "function" ? settings(RUN_MS) : settings);
  const statuses = [];
  let next = 0;
  for (let atMs = random.between(0, MINUTE_MS); atMs < RUN_MS; atMs += MINUTE_MS) {
    while (entries[next]?.doneMs <= atMs) replay.add(entries[next++]);
    statuses.push({ ...replay.statusAt(Math.round(startAt + atMs)), atMs: atMs - faultMs });
  }
  return { group, statuses };
}
