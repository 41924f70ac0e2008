// What docs/consumers.md says that every source promises, for each of them. With KAFKA_BROKERS, the Kafka sources run
// against those brokers.
import { describe, expect, test } from "vitest";
import { until } from "../../support/python.ts";
import { numbered } from "../kafka/mock-cluster.ts";
import { IS_REAL } from "../kafka/topic.ts";
import { SOURCES } from "./sources.ts";
import { startContractWorld } from "./world.ts";

describe.each(Object.keys(SOURCES))("%s", (source) => {
  const start = () => startContractWorld(source);
  /** On Lambda, the mapping reads the stream and keeps the positions. */
  const ownsPositions = source !== "lambdaHandler";

  test.runIf(ownsPositions)(
    "a start at the latest record is stored for every shard, so a restart loses nothing",
    async () => {
      const { topic, startWorker, untilAssigned, untilStored, putInEach, stored } = await start();
      await putInEach(5, "old");
      const first = startWorker({ start: "latest" });
      await untilAssigned();
      await topic.put(1, numbered(10));
      await untilStored(numbered(10));
      await first.stop();
      const later = await putInEach(50);
      startWorker({ start: "latest" });
      await untilStored([...numbered(10), ...later]);
      expect(stored()).toHaveLength(210);
    },
  );

  test("with a sink that keeps failing, a clean stop repeats nothing, and a kill loses nothing", async () => {
    const { startWorker, untilStored, putInEach, stored } = await start();
    const all = await putInEach(1500);
    const first = startWorker({ failsEvery: 4 });
    await until(() => stored().length > 1000);
    await first.stop();
    const second = startWorker({ failsEvery: 4 });
    await until(() => second.lines.length > 3);
    second.child.kill("SIGKILL");
    expect(new Set(stored()).size).toBe(stored().length);
    startWorker();
    await untilStored(all);
  });

  test("a bad record stops only its shard, and goes to the dead letters if there are any", async () => {
    const { topic, door, startWorker, untilStored, putInEach } = await start();
    const all = await putInEach(20);
    const first = startWorker({ bad: "2-7" });
    await untilStored(all.filter((value) => !/^2-([7-9]|1\d)/.test(value)));
    await until(() => door.reports.some(({ shards }) => shards?.[topic.shardName(2)]?.failing?.position));
    await first.stop();
    startWorker({ bad: "2-7", skips: true });
    await untilStored(all.map((value) => (value === "2-7" ? "dead 2-7" : value)));
  });

  test.runIf(ownsPositions)("records that have expired unread end the loop, unless they may be skipped", async () => {
    const { topic, startWorker, untilStored } = await start();
    await topic.put(0, numbered(2, "read"));
    const first = startWorker();
    await untilStored(numbered(2, "read"));
    await first.stop();
    await topic.put(0, numbered(8, "lost"));
    await topic.expire(0);
    await topic.put(0, numbered(3));
    await expect(startWorker().done).rejects.toThrow(/passed retention/);
    const skipping = startWorker({ onGap: "skip" });
    await untilStored([...numbered(2, "read"), ...numbered(3)]);
    await until(() => /passed retention/.test(skipping.log));
  });

  test.runIf(ownsPositions && !IS_REAL)(
    "with the stream down, it says that it cannot read, and a stop ends it",
    async () => {
      const { topic, door, startWorker, untilAssigned } = await start();
      const worker = startWorker();
      await untilAssigned();
      await topic.close();
      await until(() => /cannot be read/.test(door.reports.at(-1).sourceFault));
      await worker.stop();
    },
  );
});
