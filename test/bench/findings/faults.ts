// What can go wrong with a simulated group, and what only looks as if it had. Each entry is given the group as drawn, and
// returns any of these changes:
//
//   group, settings          other values for the group, and its policy, which may vary with time
//   scenario(host)           other values for a host's costs, arrivals and behaviour
//   report(batch, host)      other fields for a batch's report
//   fetchable(shard, atMs)   the most records that one read of the shard yields
//   stop(host)               how the host's worker stops at the time of the fault
//   isDown(host, atMs)       whether no worker can start there
//   crash(host, atMs)        how a worker that starts then will crash
//   name(host, atMs)         the name of a worker that starts then
import { seededRandom } from "../../../shared/simulation/random.ts";
import { MINUTE_MS } from "../../../shared/time.ts";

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

const onFirstHost = (change) => (host) => (host === 0 ? change : {});

/** By the code that should come first. */
export const FAULTS = {
  "under-provisioned": (group, random) =>
    random.chance(0.5)
      ? { scenario: () => ({ arrivals: from(group.faultMs, group.arrivals, random.between(1.3, 3) * group.capacity) }) }
      : { scenario: () => ({ costMs: slowdown(group, seededRandom(group.speed)).costMs }) },
  "slow-worker": (group, random) => ({
    group: { hosts: Math.max(2, group.hosts) },
    scenario: onFirstHost({ costMs: slowdown(group, random).costMs }),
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
      report: ({ startMs }) => (isDue(startMs) ? { checkpointMs: pauseMs } : {}),
    };
  },
  "bottleneck-stage": (group, random) => {
    const slow = random.pick([1, 2]);
    const stages = ({ doneMs }) =>
      ["source", "parse", "aggregate", "sink"].map((name, index) => {
        const isLate = doneMs >= group.faultMs;
        const busy = isLate && index === slow ? random.between(880, 1000) : random.between(50, 350);
        const held =
          isLate && index < slow ? random.between(0.6, 1) * (1000 - busy) : random.between(0, 80) * (1 - busy / 1000);
        return { name, busyTimeMsPerSecond: busy, backPressuredTimeMsPerSecond: held };
      });
    const { costMs } = slowdown(group, random);
    return { scenario: () => ({ costMs }), report: (batch) => ({ stages: stages(batch) }) };
  },
  // The simulated source keeps its weights, so the key is hot throughout, and its traffic rises past what a task can do.
  skew: (group, random) => {
    const shardWeights = [random.between(4, 12), ...Array(7).fill(1)];
    const hotShare = shardWeights[0] / (shardWeights[0] + 7);
    const atLoad = (load) => (load * group.capacity) / 8 / hotShare;
    const arrivals = from(group.faultMs, atLoad(group.load), atLoad(random.between(1.3, 2.5)));
    return {
      group: { shards: 8 },
      scenario: onFirstHost({ shardWeights, loadOf: (counts) => 8 * Math.max(...counts), arrivals }),
    };
  },
  // A worker that gives up its deadline still does half of its speed, so it takes more traffic than that to do harm.
  "fixed-cost": ({ faultMs, fixedMs, speed, intervalMs, arrivals }, random) => {
    const fixedAt = from(faultMs, fixedMs, random.between(1.05, 2) * intervalMs);
    const costMs = (records, atMs) => fixedAt(atMs) + (records * 1000) / speed;
    return { scenario: () => ({ costMs, arrivals: from(faultMs, arrivals, 0.7 * speed) }) };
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
  silent: ({ faultMs }, random) => ({
    stop: () => ({ downMs: 0, leaves: random.chance(0.3) }),
    isDown: (_, atMs) => atMs >= faultMs,
  }),
  "shard-unread": ({ faultMs, hosts }) => ({
    group: { hosts: Math.max(2, hosts) },
    stop: (host) => host === 0 && { downMs: 0 },
    isDown: (host, atMs) => host === 0 && atMs >= faultMs,
  }),
  "shard-stuck": ({ faultMs }) => ({ fetchable: (shard, atMs) => (shard === "0-0" && atMs >= faultMs ? 0 : Infinity) }),
  "crash-loop": ({ faultMs }, random) => {
    const crash = () => ({
      isAtOnce: true,
      afterMs: random.between(1000, 10_000),
      downMs: random.between(5000, 45_000),
    });
    return { stop: (host) => host === 0 && crash(), crash: (host, atMs) => host === 0 && atMs >= faultMs && crash() };
  },
  restarting: ({ faultMs, intervalMs, load }, random) => {
    // It runs for so little of the time that it falls behind.
    const afterMs = Math.max(random.between(15_000, 30_000), 1.5 * intervalMs);
    const crash = {
      afterMs,
      downMs: Math.min(random.between(1.2, 2) * (afterMs / load) - afterMs, 110_000 - intervalMs),
    };
    return { stop: (host) => host === 0 && crash, crash: (host, atMs) => host === 0 && atMs >= faultMs && crash };
  },
  "slow-fetch": ({ faultMs, arrivals, shards, intervalMs }, random) => {
    const [share, isTimed] = [random.between(0.3, 0.7), random.chance(0.5)];
    const perRead = Math.ceil((share * arrivals * intervalMs) / 1000 / shards);
    const fetchMs = ({ doneMs, report }) =>
      (doneMs < faultMs ? 0.05 : 0.95) * Math.max(0, intervalMs - report.processingMs);
    return {
      fetchable: (_, atMs) => (atMs < faultMs ? Infinity : perRead),
      report: (batch) => (isTimed ? { fetchMs: fetchMs(batch) } : {}),
    };
  },
  "shared-name": ({ faultMs, hosts }, random) => ({
    group: { hosts: Math.max(2, hosts) },
    stop: () => ({ downMs: random.between(3000, 20_000), leaves: true }),
    name: (_, atMs) => (atMs < faultMs ? undefined : "default"),
  }),
};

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
  "catching up": ({ intervalMs }, random) => {
    // A stop that is short of silence.
    const downMs = random.between(40_000, 110_000 - 2 * intervalMs);
    return { stop: () => ({ downMs, leaves: random.chance(0.5) }) };
  },
};
