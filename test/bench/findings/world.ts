// A simulated group that is as untidy as production, whether or not anything is wrong with it. Workers restart, mostly
// under new names, with or without leaving. Shards move between them. Some shards are quiet, and some groups do not
// count records by shard. Clocks differ, some by minutes. And one report holds an impossible reading. The seed decides
// it all.
import { sum } from "../../../shared/numbers.ts";
import { seededRandom } from "../../../shared/simulation/random.ts";
import { valueAt } from "../../../shared/simulation/scenario.ts";
import { openSource } from "../../../shared/simulation/source.ts";
import { work } from "../../../shared/simulation/work.ts";
import { HOUR_MS, MINUTE_MS } from "../../../shared/time.ts";
import { startSimulation } from "../../simulation/simulation.ts";

export const INCIDENT_MS = HOUR_MS;

/** A healthy group, which a fault or a quirk then changes. Rates and shards are for one host, which runs one worker. */
function drawGroup(random) {
  const intervalMs = random.pick([1000, 2000, 5000, 5000, 5000, 10_000, 10_000, 10_000, 30_000]);
  const speed = random.logBetween(50, 50_000);
  const fixedMs = random.between(0.02, 0.25) * intervalMs;
  const capacity = speed * (1 - fixedMs / intervalMs);
  const load = random.between(0.35, 0.7);
  // biome-ignore format: one line for each kind
  return {
    intervalMs, speed, fixedMs, capacity, load, arrivals: load * capacity,
    consumer: random.pick(["queueing", "looping"]), lagAs: random.pick(["records", "age"]),
    noise: random.between(0.02, 0.15), sinkShare: random.between(0.1, 0.4), gcShare: random.between(0, 0.06),
    hosts: intervalMs < 2000 ? random.pick([1, 2]) : random.pick([1, 2, 2, 3, 4]),
    shards: random.pick([2, 4, 8]), quietShards: random.pick([1, 1, 2]),
    faultMs: random.between(10, 14) * MINUTE_MS,
    keepsNames: random.chance(0.25), countsByShard: random.chance(0.8),
  };
}

/** Times count from now. An action takes no time, and has ended before the next begins. */
function createAgenda(clock) {
  const startAt = clock.now();
  return {
    get nowMs() {
      return clock.now() - startAt;
    },
    at: (atMs, action) => clock.setTimer(action, startAt + atMs - clock.now()),
    after: (ms, action) => clock.setTimer(action, ms),
    runUntil: (endMs) => clock.run(startAt + endMs - clock.now()),
  };
}

function createHost(index, group, change, random) {
  const ownSpeed = group.speed * random.between(0.9, 1.1);
  const scenario = {
    ...group,
    durationMs: Infinity,
    costMs: (records) => group.fixedMs + (records * 1000) / ownSpeed,
    shardWeights: Array.from({ length: group.shards }, () => random.between(0.7, 1.4)),
    ...change.scenario?.(index),
  };
  const { shardWeights, arrivals, intervalMs } = scenario;
  const busy = shardWeights.map((weight) => (atMs) => (valueAt(arrivals, atMs) * weight) / sum(shardWeights));
  const quiet = Array.from({ length: group.quietShards }, () => random.pick([0, 0.003, 0.02]));
  const shards = [...busy, ...quiet].map((rate, shard) => ({
    id: `${index}-${shard}`,
    source: openSource({ arrivals: rate, intervalMs: Math.max(intervalMs, 5000), durationMs: Infinity }),
  }));
  return { index, scenario, shards, starts: 0, process: undefined };
}

/**
 * The status just before each of the watcher's runs, with `atMs` counted from the fault. See faults.ts for what `draw`
 * gives.
 */
export async function runWith(draw, seed, { isWatched = true } = {}) {
  const random = seededRandom(seed);
  const drawn = drawGroup(random);
  const change = draw(drawn, random);
  const group = { ...drawn, ...change.group };
  const { intervalMs, faultMs } = group;
  const endMs = faultMs + INCIDENT_MS;
  const { clock, api, service, runWatcher } = await startSimulation(seed, { isWatched: false, hasLatency: false });
  const { now } = clock;
  const groupApi = api.group("orders", "billing");
  clock.jump(Math.round(random.between(0, MINUTE_MS)));
  const agenda = createAgenda(clock);
  for (const atMs of [0, faultMs]) {
    agenda.at(atMs, () => groupApi.replacePolicy(valueAt(change.settings ?? {}, atMs)));
  }
  const hosts = Array.from({ length: group.hosts }, (_, index) => createHost(index, group, change, random));
  let glitchMs = random.between(2 * MINUTE_MS, endMs);

  function glitch(report) {
    glitchMs = Infinity;
    const [shard, ...others] = report.shards;
    const wild = group.lagAs === "age" ? { lagMs: 23 * HOUR_MS } : { lagRecords: 1e9 };
    const noLag = group.lagAs === "age" ? { lagMs: 0 } : { lagRecords: 0 };
    const shards = random.pick([
      [{ ...shard, ...wild }, ...others],
      report.shards.map((each) => ({ ...each, ...noLag })),
    ]);
    return random.chance(1 / 3) ? { ...report, records: 1000 * report.records } : { ...report, shards };
  }

  async function post(host, batch) {
    const { process } = host;
    const { nowMs } = agenda;
    const { processingMs = 0, taken = new Map(), readMs = nowMs, startMs = nowMs, failed } = batch;
    const shards = host.shards.map((shard) => {
      const { id, source } = shard;
      source.advanceTo(nowMs);
      const lag = group.lagAs === "age" ? { lagMs: source.ages()[0] } : { lagRecords: source.lags()[0] };
      return { id, ...(group.countsByShard && { records: taken.get(shard) ?? 0 }), ...lag };
    });
    const report = {
      worker: process.name,
      completedAt: now() + process.offsetMs,
      batchIntervalMs: intervalMs,
      records: sum([...taken.values()]),
      processingMs,
      schedulingDelayMs: startMs - readMs,
      failed,
      sinkMs: group.sinkShare * processingMs * random.between(0.8, 1.2),
      gcMs: group.gcShare * processingMs * random.between(0, 2),
      shards,
      started: !process.limits,
      cursor: process.limits?.cursor,
    };
    Object.assign(report, change.report?.({ ...batch, doneMs: nowMs, report }, host.index));
    const sent = nowMs >= glitchMs ? glitch(report) : report;
    const byId = Object.fromEntries(sent.shards.map(({ id, ...shard }) => [id, shard]));
    process.limits = await groupApi.report({ ...sent, shards: byId });
  }

  const putBack = ({ taken }) => taken.forEach((records, { source }) => void source.take([-records]));

  function read(host, process) {
    if (host.process !== process) return;
    const { scenario } = host;
    const readMs = agenda.nowMs;
    const overreads = valueAt(scenario.overreads ?? 1, readMs);
    const taken = new Map();
    for (const shard of host.shards) {
      shard.source.advanceTo(readMs);
      const allowed =
        overreads === Infinity ? Infinity : overreads * (process.limits.shards[shard.id]?.maxRecords ?? 0);
      const fetchable = change.fetchable?.(shard.id, readMs) ?? Infinity;
      taken.set(shard, Math.floor(Math.min(shard.source.lags()[0], allowed, fetchable)));
      shard.source.take([taken.get(shard)]);
    }
    const counts = [...taken.values()];
    const startMs = Math.max(readMs, process.queue.at(-1)?.doneMs ?? 0);
    const done = work(scenario, [scenario.loadOf?.(counts) ?? sum(counts)], startMs, seed * 8 + host.index);
    const batch = { ...done, taken, readMs, startMs, doneMs: startMs + done.processingMs };
    process.queue.push(batch);
    agenda.at(batch.doneMs, () => {
      if (host.process !== process) return;
      process.queue.shift();
      if (batch.failed) putBack(batch);
      return post(host, batch);
    });
    const nextMs = Math.max(readMs + intervalMs, scenario.consumer === "looping" ? batch.doneMs : 0);
    agenda.at(nextMs, () => read(host, process));
  }

  async function start(host) {
    if (change.isDown?.(host.index, agenda.nowMs)) return agenda.after(5000, () => start(host));
    const offsetMs = Math.round(random.chance(0.2) ? random.between(-4, 4) * MINUTE_MS : random.between(-2000, 2000));
    const name =
      change.name?.(host.index, agenda.nowMs) ?? `worker-${host.index}-${group.keepsNames ? 0 : host.starts++}`;
    const process = { name, offsetMs, queue: [] };
    host.process = process;
    await post(host, {});
    const crash = change.crash?.(host.index, agenda.nowMs);
    if (crash) agenda.after(crash.afterMs, () => host.process === process && restart(host, { downMs: crash.downMs }));
    if (!crash?.isAtOnce) agenda.after(random.between(1, 200), () => read(host, process));
  }

  /** Meanwhile `standIn`, another host, may take over its shards. */
  async function restart(host, { downMs, leaves = false, standIn = undefined }) {
    if (!host.process) return;
    host.process.queue.forEach(putBack);
    if (leaves) await groupApi.leave(host.process.name);
    host.process = undefined;
    const own = host.shards;
    const isCovered = standIn?.process && standIn !== host && downMs > 2 * intervalMs;
    if (isCovered) standIn.shards = [...standIn.shards, ...own];
    agenda.after(downMs, () => {
      if (isCovered) standIn.shards = standIn.shards.filter((shard) => !own.includes(shard));
      return start(host);
    });
  }

  function swapShards() {
    const [a, b] = [random.pick(hosts), random.pick(hosts)];
    const isSettled = (host) => host.process && host.shards.length === group.shards + group.quietShards;
    // A fault may be bound to a host's first shard, so that one stays.
    const index = 1 + Math.floor(random.uniform() * (a.shards.length - 1));
    if (!isSettled(a) || !isSettled(b)) return;
    [a.shards, b.shards] = [a.shards.with(index, b.shards[index]), b.shards.with(index, a.shards[index])];
  }

  function repeat(drawWaitMs, action) {
    agenda.after(drawWaitMs(), async () => {
      await action();
      repeat(drawWaitMs, action);
    });
  }

  for (const host of hosts) {
    agenda.at(random.between(0, 5000), () => start(host));
    repeat(
      () => random.between(6, 40) * MINUTE_MS,
      () => {
        const standIn = random.chance(0.5) ? random.pick(hosts) : undefined;
        return restart(host, { downMs: random.between(3000, 40_000), leaves: random.chance(0.5), standIn });
      },
    );
    const stop = change.stop?.(host.index);
    if (stop) agenda.at(faultMs, () => restart(host, stop));
  }
  repeat(() => random.between(2, 15) * MINUTE_MS, swapShards);
  const verdicts = [];
  repeat(
    () => MINUTE_MS,
    async () => {
      verdicts.push({ ...(await groupApi.getStatus()), atMs: agenda.nowMs - faultMs });
      if (isWatched) await runWatcher();
    },
  );
  await agenda.runUntil(endMs);
  return { group, verdicts, service };
}
