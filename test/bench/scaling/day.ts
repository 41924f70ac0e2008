// A consumer group through one day, with a scaler that starts and stops its workers. Their limits and the
// group's status come from the service's own code.
import { clamp, maxBy, quantile, sum, sumBy } from "../../../shared/numbers.ts";
import { seededRandom } from "../../../shared/simulation/random.ts";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../../shared/time.ts";
import { START } from "../../simulation/clock.ts";
import { startSimulation } from "../../simulation/simulation.ts";

/** From asking for a container to its first read. It is paid for from the asking. */
const START_UP_MS = 90 * SECOND_MS;
/** Nobody reads for this long when shards are dealt anew. */
const REBALANCE_MS = 3 * SECOND_MS;
/** The first workers begin with low limits, whatever the scaler. The lag of that time is not counted. */
const WARM_UP_MS = 5 * MINUTE_MS;
/** Two opposite changes within this time are a flap. */
const FLAP_MS = 20 * MINUTE_MS;

/** A day's traffic and consumer, drawn from the seed. Load is counted in workers that are busy all the time. */
export function drawDay(seed, { durationMs = 24 * HOUR_MS, intervalMs = 10 * SECOND_MS } = {}) {
  const random = seededRandom(seed);
  const capacity = random.logBetween(500, 5000);
  const [nightLoad, dayLoad] = [random.between(0.7, 1.5), random.between(3, 6)];
  const peak = { at: random.between(0.5, 0.75), width: random.between(0.02, 0.05), load: random.between(3, 6) };
  let wobble = 0;
  const loads = Array.from({ length: durationMs / MINUTE_MS }, (_, minute) => {
    const part = (minute * MINUTE_MS) / durationMs;
    wobble = 0.8 * wobble + 0.03 * random.normal();
    const daily = nightLoad + (dayLoad - nightLoad) * Math.sin(Math.PI * part) ** 2;
    return (daily + peak.load * Math.exp(-(((part - peak.at) / peak.width) ** 2))) * Math.exp(wobble);
  });
  const weights = Array.from({ length: random.pick([24, 32, 48]) }, () => random.between(0.85, 1.15));
  return {
    seed,
    durationMs,
    intervalMs,
    capacity,
    fixedMs: random.between(0.01, 0.05) * intervalMs,
    shardShares: weights.map((weight) => weight / sum(weights)),
    arrivalsAt: (atMs) => capacity * loads[Math.floor(atMs / MINUTE_MS)],
  };
}

/** The workers, the lag of each shard, and the service that they report to. */
async function createGroup(day, random) {
  const { intervalMs, capacity, fixedMs, shardShares } = day;
  const lags = shardShares.map(() => 0);
  const workers = [];
  let [started, dealtTo] = [0, ""];
  const { clock, api, runWatcher } = await startSimulation(day.seed, { isWatched: false, hasLatency: false });
  const groupApi = api.group("orders", "billing");

  async function report(worker, taken, processingMs) {
    const shards = worker.shards.map((index, place) => {
      return [index, { records: taken[place] ?? 0, lagRecords: Math.floor(lags[index]) }];
    });
    const batch = {
      records: sum(taken),
      processingMs,
      batchIntervalMs: intervalMs,
      shards: Object.fromEntries(shards),
    };
    worker.limits = await groupApi.report({ ...batch, worker: worker.name, cursor: worker.limits?.cursor });
  }

  function runBatch(worker) {
    const taken = worker.shards.map((index) =>
      Math.min(Math.floor(lags[index]), worker.limits.shards[index].maxRecords),
    );
    for (const [place, index] of worker.shards.entries()) lags[index] -= taken[place];
    const expectedMs = fixedMs + (1000 * sum(taken)) / (capacity * worker.speed);
    const processingMs = Math.round(expectedMs * Math.exp(0.05 * random.normal()));
    worker.owedMs = Math.max(0, worker.owedMs + processingMs - intervalMs);
    return report(worker, taken, processingMs);
  }

  async function dealShards(running) {
    for (const [place, worker] of running.entries()) {
      worker.shards = [...lags.keys()].filter((index) => index % running.length === place);
      worker.owedMs += REBALANCE_MS;
      await report(worker, [], 0);
    }
  }

  return {
    lags,
    workers,
    async judge() {
      const status = await groupApi.getStatus();
      await runWatcher();
      return status;
    },
    async scaleTo(count, startUpMs = START_UP_MS) {
      for (const { name } of workers.splice(count)) await groupApi.leave(name);
      while (workers.length < count) {
        workers.push({
          name: `task-${started++}`,
          readyAtMs: clock.now() - START + startUpMs,
          speed: random.between(0.95, 1.05),
          owedMs: 0,
        });
      }
    },
    async runInterval(atMs, arrivals) {
      clock.jump(START + atMs - clock.now());
      for (const [index, share] of shardShares.entries()) lags[index] += (share * arrivals * intervalMs) / 1000;
      const running = workers.filter(({ readyAtMs }) => readyAtMs <= atMs);
      const names = running.map(({ name }) => name).join();
      if (names !== dealtTo) await dealShards(running);
      dealtTo = names;
      for (const worker of running) {
        // Overruns and rebalances add up, until the worker has lost a whole turn.
        if (worker.owedMs >= intervalMs) worker.owedMs -= intervalMs;
        else await runBatch(worker);
      }
    },
  };
}

/** `scaler` is asked each minute how many workers there should be. It may answer null, to leave them as they are. */
export async function runDay(day, scaler) {
  const { durationMs, intervalMs, shardShares } = day;
  const random = seededRandom(day.seed, 1);
  const { lags, workers, judge, scaleTo, runInterval } = await createGroup(day, random);
  const [counts, lagsMs] = [[], []];
  await scaleTo(Math.ceil(day.arrivalsAt(0) / day.capacity) + 1, 0);
  for (let atMs = 0; atMs < durationMs; atMs += intervalMs) {
    const arrivals = day.arrivalsAt(atMs);
    await runInterval(atMs, arrivals);
    const lagMs = maxBy(
      [...lags.keys()],
      (index) => (1000 * Math.floor(lags[index])) / (shardShares[index] * arrivals),
    );
    if (atMs >= WARM_UP_MS) lagsMs.push(lagMs);
    if (atMs % MINUTE_MS !== 0) continue;
    // Lag by committed offsets also counts the batches in hand, and what has arrived since they were read.
    const lagRecords = sum(lags) + (random.between(1.25, 1.75) * arrivals * intervalMs) / 1000;
    const wanted = await scaler({ atMs, workers: workers.length, lagRecords, lagMs, judge });
    await scaleTo(clamp(wanted ?? workers.length, 1, shardShares.length));
    counts.push(workers.length);
  }
  return score(counts, lagsMs);
}

/** `counts` are the workers in each minute, and `lagsMs` the lag of the worst shard after each interval. */
function score(counts, lagsMs) {
  const changes = counts.flatMap((count, minute) => {
    const direction = Math.sign(count - (counts[minute - 1] ?? count));
    return direction === 0 ? [] : { atMs: minute * MINUTE_MS, direction };
  });
  const isFlap = ({ atMs, direction }, before) => before?.direction === -direction && atMs - before.atMs <= FLAP_MS;
  return {
    workerHours: sum(counts) / 60,
    meanLagMs: sum(lagsMs) / lagsMs.length,
    highLagMs: quantile(lagsMs, 0.99),
    changes: changes.length,
    flaps: sumBy([...changes.keys()], (index) => Number(isFlap(changes[index], changes[index - 1]))),
    counts,
  };
}
