// Takes the real `consume` through a scenario that was written for the estimators.
import { consume, type HeadgateEvent, type Source } from "../../client/index.ts";
import type { SettingsInput } from "../../shared/contract/policy.ts";
import { type Scenario, valueAt } from "../../shared/simulation/scenario.ts";
import type { ScoredBatch } from "../../shared/simulation/score.ts";
import { openSource } from "../../shared/simulation/source.ts";
import { work } from "../../shared/simulation/work.ts";
import { START } from "./clock.ts";
import { startSimulation } from "./simulation.ts";

interface ScenarioOptions {
  settings?: SettingsInput;
  seed?: number;
  /** If false, the worker is never told that it may hold its reports. */
  holdsReports?: boolean;
}

export async function consumeScenario(scenario: Scenario, options: ScenarioOptions = {}) {
  const { settings = {}, seed = 1, holdsReports = true } = options;
  const { clock, api, network, workerOptions } = await startSimulation(seed, { isWatched: false, hasLatency: false });
  await clock.finish(api.group("orders", "billing").replacePolicy(settings));
  const batchIntervalMs = valueAt(scenario.intervalMs, 0);
  const nowMs = () => clock.now() - START;
  const stream = openSource(scenario);

  function listShards() {
    stream.advanceTo(nowMs());
    const [lags, ages] = [stream.lags(), stream.ages()];
    const lagOf = (shard: number) => ({
      records: { lagRecords: lags[shard] },
      age: { lagMs: ages[shard] },
      unknown: {},
    });
    return lags.map((_, shard) => ({ id: String(shard), ...lagOf(shard)[scenario.lagAs ?? "records"] }));
  }

  /** Each record is the number of its shard. */
  const source: Source<number> = {
    shards: listShards,
    read({ shards }) {
      stream.advanceTo(nowMs());
      const most = (shard: number) =>
        Math.min(shards.get(String(shard))?.maxRecords ?? 0, scenario.shardYield?.(shard, nowMs()) ?? Infinity);
      const taken = stream.lags().map((lag, shard) => Math.floor(Math.min(lag, most(shard))));
      stream.take(taken);
      const pages = taken.map((count, shard) => ({ shard: String(shard), records: new Array(count).fill(shard) }));
      return pages.map((page) => ({ ...page, commit() {}, commitPart() {} }));
    },
  };

  async function handler(records: number[]): Promise<void> {
    const taken = stream.lags().map(() => 0);
    for (const shard of records) taken[shard] = (taken[shard] ?? 0) + 1;
    const { processingMs, failed } = work(scenario, taken, nowMs(), seed);
    await clock.sleep(processingMs);
    if (failed) throw new Error("The sink refused");
  }

  const batches: ScoredBatch[] = [];
  function onEvent(event: HeadgateEvent): void {
    if (event.type !== "batch") return;
    const { records, processingMs, schedulingDelayMs = 0, failed, shards: read } = event.batch;
    const shards = listShards().map((shard) => ({ ...shard, records: read?.get(shard.id)?.records ?? 0 }));
    const report = {
      records,
      processingMs,
      schedulingDelayMs,
      failed,
      shards,
      batchIntervalMs,
      completedAt: clock.now(),
    };
    batches.push({ readMs: nowMs() - processingMs - schedulingDelayMs, doneMs: nowMs(), report });
  }

  async function fetchWithoutHold(url: URL, request: RequestInit): Promise<Response> {
    const response = await network.fetch(url, request);
    return response.status === 200 ? Response.json({ ...(await response.json()), hold: undefined }) : response;
  }

  const stopping = new AbortController();
  const running = consume({
    ...workerOptions(),
    ...{ stream: "orders", group: "billing", worker: "worker", batchIntervalMs, source, handler, onEvent },
    fetch: holdsReports ? network.fetch : fetchWithoutHold,
    signal: stopping.signal,
  });
  await clock.run(scenario.durationMs);
  stopping.abort();
  await clock.finish(running, scenario.durationMs);
  return { batches, requests: network.requests };
}
