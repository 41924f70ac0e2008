// The real service, one source's stream, and a count of every record that its workers have stored.
import { expect } from "vitest";
import { startWorld } from "../../client/world.ts";
import { until } from "../../support/python.ts";
import { numbered, PARTITIONS } from "../kafka/mock-cluster.ts";
import { SOURCES } from "./sources.ts";

export async function startContractWorld(source, policy = {}, topicOptions = {}) {
  /** A test can move every clock ahead, so that records expire. */
  const time = { aheadMs: 0 };
  const world = await startWorld({}, { now: () => Date.now() + time.aheadMs });
  const { door, group } = world;
  const topic = await SOURCES[source]({ ...world, time }, topicOptions);
  // A short silentMs keeps workers from holding reports for long.
  const usual = { estimator: "fixed", initialRate: 2000, batchIntervalMs: 100, alarms: { silentMs: 2000 } };
  await group().setPolicy({ ...usual, ...policy });
  const workers = [];
  const stored = () =>
    workers
      .flatMap(({ lines }) => lines.flatMap((line) => JSON.parse(line)))
      .filter((value) => !value.startsWith("filler"));
  const lastShards = () => door.reports.at(-1)?.shards ?? {};
  return {
    topic,
    door,
    stored,
    startWorker(options = {}) {
      workers.push(topic.startWorker(options));
      return workers.at(-1);
    },
    lagOf: (partition) => lastShards()[topic.shardName(partition)]?.lagRecords,
    untilAssigned: (count = PARTITIONS.length) => until(() => Object.keys(lastShards()).length === count),
    async untilStored(values) {
      await until(() => new Set(stored()).size >= values.length).catch(() => {});
      expect(new Set(stored()), workers.at(-1).log).toEqual(new Set(values));
    },
    async putInEach(count, label = "") {
      const values = PARTITIONS.map((partition) => numbered(count, `${label}${partition}-`));
      for (const partition of PARTITIONS) await topic.put(partition, values[partition]);
      return values.flat();
    },
  };
}
