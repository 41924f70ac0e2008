// What only Kafka can do to a source, for each of the three Kafka sources.
//
// With KAFKA_BROKERS it runs against those brokers, and adds what only a real one can show. KAFKA_SASL_BROKERS names a
// listener that takes PLAIN logins, where the user "reader", with the password "reader-secret", has no ACLs.
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../../shared/simulation/random.ts";
import { KAFKA_SOURCES, SESSION_MS } from "../contract/sources.ts";
import { startContractWorld } from "../contract/world.ts";
import { numbered } from "./mock-cluster.ts";
import { IS_REAL } from "./topic.ts";
import { until } from "./world.ts";

/** The numbers that Kafka's protocol gives them. */
const REQUESTS = { fetch: 1, offsetCommit: 8, findCoordinator: 10 };
const ERRORS = {
  none: 0,
  notLeader: 6,
  loading: 14,
  notCoordinator: 16,
  topicRefused: 29,
  groupRefused: 30,
};

describe.each(Object.keys(KAFKA_SOURCES))("%s", (source) => {
  const start = (policy, topicOptions) => startContractWorld(source, policy, topicOptions);

  test("a handler that outlasts max.poll.interval.ms keeps its partitions", async () => {
    const { topic, startWorker, untilStored, stored } = await start();
    await topic.put(0, numbered(10));
    const worker = startWorker({ handlerMs: 2 * SESSION_MS, config: { "max.poll.interval.ms": SESSION_MS } });
    await untilStored(numbered(10));
    await worker.stop();
    expect([stored().length, (await topic.committed())[0]]).toEqual([10, 10]);
  });

  describe.skipIf(IS_REAL)("on a mock that answers with a real broker's errors", () => {
    const startFaulty = () => start({}, { isFaulty: true });

    test("leaders and coordinators that move cost no record, and a clean stop commits them all", async () => {
      const { topic, startWorker, putInEach, untilStored } = await startFaulty();
      const all = await putInEach(1000);
      const random = seededRandom(1);
      const draw = (...errors) => Array.from({ length: 8 }, () => random.pick([ERRORS.none, ...errors]));
      await topic.inject(REQUESTS.fetch, draw(ERRORS.notLeader));
      await topic.inject(REQUESTS.offsetCommit, draw(ERRORS.notCoordinator, ERRORS.loading));
      const worker = startWorker();
      await untilStored(all);
      await worker.stop();
      expect(await topic.committed()).toEqual([1000, 1000, 1000, 1000]);
    });

    test.each([
      ["the topic", REQUESTS.fetch, ERRORS.topicRefused],
      ["the group", REQUESTS.findCoordinator, ERRORS.groupRefused],
    ])("a missing ACL for %s ends the loop, with its cause", async (_, request, error) => {
      const { topic, startWorker } = await startFaulty();
      await topic.inject(request, Array(500).fill(error));
      const { message } = await startWorker().done.catch((failure) => failure);
      expect(message.match(/^\S*Error: .*/gm).join()).toMatch(/authoriz/i);
    });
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

    test("a compacted topic is read to its end, and its holes are no gap", async () => {
      const { topic, startWorker, untilStored, lagOf } = await start({}, { isCompacted: true });
      await topic.commit(0, 5);
      const kept = await topic.putAndCompact(0, numbered(100));
      startWorker();
      await untilStored(kept);
      await until(() => lagOf(0) === 0);
    });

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
