// What docs/client.md says that every source promises, for each of the three Kafka sources, in processes of their own.
//
// With KAFKA_BROKERS it runs against those brokers, and adds what only a real one can show. KAFKA_SASL_BROKERS names a
// listener that takes PLAIN logins, where the user "reader", with the password "reader-secret", has no ACLs.
import { describe, expect, test } from "vitest";
import { startWorld } from "../../client/world.ts";
import { startProgram, startPython } from "../../support/python.ts";
import { withKafkaPython } from "../engines.ts";
import { numbered, PARTITIONS } from "./mock-cluster.ts";
import { IS_REAL, startTopic } from "./topic.ts";
import { until } from "./world.ts";

const NODE_WORKER = [
  "--import",
  "tsx",
  "--import",
  "./test/engines/kafka/find-client.mjs",
  "test/engines/kafka/contract-worker.ts",
];
const inPython = (library) => (options) =>
  startPython(["test/engines/python/contract_worker.py", library, options], withKafkaPython());
const SOURCES = {
  kafkaSource: (options) => startProgram(process.execPath, [...NODE_WORKER, options]),
  "confluent-kafka": inPython("confluent-kafka"),
  "kafka-python": inPython("kafka-python"),
};
/** A real broker takes no shorter session by default. */
const SESSION_MS = IS_REAL ? 6000 : 3000;

describe.each(Object.keys(SOURCES))("%s", (source) => {
  async function start(policy = {}) {
    const [topic, { url, door, group }] = [await startTopic(), await startWorld({}, { now: Date.now })];
    // A short silentMs keeps workers from holding reports for long.
    await group().setPolicy({
      estimator: "fixed",
      initialRate: 2000,
      batchIntervalMs: 100,
      alarms: { silentMs: 2000 },
      ...policy,
    });
    const workers = [];
    function startWorker({ config, ...options } = {}) {
      const own = { "group.id": topic.name, "session.timeout.ms": SESSION_MS, "heartbeat.interval.ms": 300, ...config };
      const where = { url, brokers: topic.brokers, topic: topic.name, isMock: !IS_REAL };
      workers.push(SOURCES[source](JSON.stringify({ ...where, ...options, config: own })));
      return workers.at(-1);
    }
    const stored = () =>
      workers
        .flatMap(({ lines }) => lines.flatMap((line) => JSON.parse(line)))
        .filter((value) => !value.startsWith("filler"));
    const lastShards = () => door.reports.at(-1)?.shards ?? {};
    return {
      topic,
      door,
      startWorker,
      stored,
      lagOf: (partition) => lastShards()[`${topic.name}-${partition}`]?.lagRecords,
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

  test("a start at the latest record is stored for every partition, so a restart loses nothing", async () => {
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
  });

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

  test("a bad record stops only its partition, and goes to the dead letters if there are any", async () => {
    const { topic, door, startWorker, untilStored, putInEach } = await start();
    const all = await putInEach(20);
    const first = startWorker({ bad: "2-7" });
    await untilStored(all.filter((value) => !/^2-([7-9]|1\d)/.test(value)));
    await until(() => door.reports.at(-1).shards[`${topic.name}-2`].failing?.position === "7");
    await first.stop();
    startWorker({ bad: "2-7", skips: true });
    await untilStored(all.map((value) => (value === "2-7" ? "dead 2-7" : value)));
  });

  test("a handler that outlasts max.poll.interval.ms keeps its partitions", async () => {
    const { topic, startWorker, untilStored, stored } = await start();
    await topic.put(0, numbered(10));
    const worker = startWorker({ handlerMs: 2 * SESSION_MS, config: { "max.poll.interval.ms": SESSION_MS } });
    await untilStored(numbered(10));
    await worker.stop();
    expect([stored().length, (await topic.committed())[0]]).toEqual([10, 10]);
  });

  test("records that have expired unread end the loop, unless they may be skipped", async () => {
    const { topic, startWorker, untilStored } = await start();
    await topic.put(0, numbered(10, "lost"));
    await topic.commit(0, 2);
    await topic.expire(0);
    await topic.put(0, numbered(3));
    await expect(startWorker().done).rejects.toThrow(/unread offsets of .*-0, from 2 on, have passed retention/);
    const skipping = startWorker({ onGap: "skip" });
    await untilStored(numbered(3));
    await until(() => /passed retention/.test(skipping.log));
  });

  test.skipIf(IS_REAL)("with the brokers down, it says that it cannot read, and a stop still ends it", async () => {
    const { topic, door, startWorker, untilAssigned } = await start();
    const worker = startWorker();
    await untilAssigned();
    await topic.close();
    await until(() => /Kafka cannot be read/.test(door.reports.at(-1).sourceFault));
    await worker.stop();
  });

  describe.runIf(IS_REAL)("on a real broker", () => {
    test("a partition that is added is read from its first record, although the start is the latest", async () => {
      const { topic, startWorker, untilAssigned, untilStored } = await start();
      startWorker({ start: "latest" });
      await untilAssigned();
      await topic.addPartitions(6);
      await topic.put(5, numbered(100));
      await untilStored(numbered(100));
    });

    test("a topic that is deleted ends the loop", async () => {
      const { topic, startWorker, untilAssigned } = await start();
      const worker = startWorker();
      await untilAssigned();
      await topic.remove();
      await expect(worker.done).rejects.toThrow("has been deleted");
    });

    test.each(["fail", "skip"])(
      "a topic that is made anew is noticed, however long it is (on a gap: %s)",
      async (onGap) => {
        const { topic, startWorker, untilStored } = await start();
        await topic.put(0, numbered(30, "old"));
        const worker = startWorker({ onGap });
        await untilStored(numbered(30, "old"));
        worker.child.kill("SIGSTOP");
        await topic.makeAnew();
        await topic.put(0, numbered(100));
        worker.child.kill("SIGCONT");
        if (onGap === "fail") await expect(worker.done).rejects.toThrow("made anew");
        else await untilStored([...numbered(30, "old"), ...numbered(100)]);
      },
    );

    test("only committed records are read, and those behind an open transaction are lag", async () => {
      const { topic, startWorker, untilStored, lagOf, stored } = await start();
      await (await topic.beginTransaction(0, numbered(50, "aborted")))("abort");
      await (await topic.beginTransaction(0, numbered(5, "first")))("commit");
      startWorker();
      await untilStored(numbered(5, "first"));
      await until(() => lagOf(0) === 0);
      const end = await topic.beginTransaction(0, ["open"]);
      await topic.put(0, numbered(100));
      await until(() => lagOf(0) === 101);
      expect(stored()).toHaveLength(5);
      await end("commit");
      await untilStored([...numbered(5, "first"), "open", ...numbered(100)]);
    });

    test("it starts although the transaction's marker at its committed offset has expired", async () => {
      const { topic, startWorker, untilStored } = await start();
      await (await topic.beginTransaction(0, numbered(5, "done")))("commit");
      await topic.commit(0, 5);
      await topic.expire(0);
      await topic.put(0, numbered(3));
      startWorker();
      await untilStored(numbered(3));
    });

    // kafka-python has no cooperative rebalances, and in those librdkafka 2.0 gives up its partitions at a refused
    // commit.
    const strategies = source === "kafkaSource" ? ["cooperative-sticky", undefined] : [undefined];
    test.each(strategies)("clean restarts repeat nothing, with the assignment strategy %s", async (strategy) => {
      const { startWorker, putInEach, stored } = await start({ maxRatePerShard: 100 });
      await putInEach(20_000);
      const options = { handlerMs: 30, config: { "partition.assignment.strategy": strategy } };
      const workers = [startWorker(options), startWorker(options)];
      for (let restart = 0; restart < 16; restart++) {
        await until(() => workers.every(({ lines }) => lines.length > 2));
        await workers.shift().stop();
        workers.push(startWorker(options));
      }
      expect(stored().length - new Set(stored()).size).toBe(0);
    });

    test.runIf(process.env.KAFKA_SASL_BROKERS).each([
      ["a wrong password", "guess", /authenticat/i],
      ["no ACL", "reader-secret", /authoriz/i],
    ])("%s ends the loop, with its cause", async (_, password, cause) => {
      const login = { "sasl.mechanism": "PLAIN", "sasl.username": "reader", "sasl.password": password };
      const brokers = process.env.KAFKA_SASL_BROKERS.split(",");
      const worker = (await start()).startWorker({
        brokers,
        config: { "security.protocol": "SASL_PLAINTEXT", ...login },
      });
      const { message } = await worker.done.catch((error) => error);
      expect(message.match(/^\S*Error: .*/gm).join()).toMatch(cause);
    });
  });
});
