import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../../cli/local/listen.ts";
import { OffsetOutOfRangeError } from "../../../client/index.ts";
import { numbered } from "./mock-cluster.ts";
import { startKafkaWorld, until } from "./world.ts";

const MEGABYTE = "x".repeat(900_000);
const findShard = (worker, id) => worker.shards().find((shard) => shard.id === id);

test("several topics are read in order, each partition within its limit, and committed", async () => {
  const { cluster, startWorker, putInEach } = await startKafkaWorld({ maxRatePerShard: 100 }, 3);
  await putInEach((partition) => numbered(100, `o${partition}-`));
  await cluster.put("refunds", 2, [...numbered(99, "r"), null]);
  const worker = startWorker({ source: { topics: ["orders", "refunds"] } });
  await until(() => worker.values().length === 500);
  await worker.stop();

  expect(worker.values().filter((value) => !value?.startsWith("o"))).toEqual([...numbered(99, "r"), null]);
  expect(worker.values().filter((value) => value?.startsWith("o3"))).toEqual(numbered(100, "o3-"));
  const counts = worker
    .findEvents("batch")
    .flatMap(({ batch }) => [...batch.shards.values()].map(({ records }) => records));
  expect(Math.max(...counts)).toBe(20);
  expect(await cluster.committed("billing", "orders")).toEqual([100, 100, 100, 100]);
});

test("a group that is paused for longer than it may go without polling keeps its partitions and reports their lag", async () => {
  const { cluster, startWorker, setPolicy } = await startKafkaWorld({ paused: true });
  const anHourAgo = Date.now() - 3_600_000;
  // Over 4 MiB of buffer, at which the partition is paused.
  await cluster.put("orders", 0, numbered(30_000), anHourAgo);
  const worker = startWorker({ source: { config: { "max.poll.interval.ms": 3000 } } });
  await until(() => findShard(worker, "orders-0")?.lagMs > 0);
  for (let round = 1; round <= 5; round++) {
    await cluster.put("orders", 0, numbered(10));
    await until(() => findShard(worker, "orders-0").lagRecords === 30_000 + 10 * round);
  }
  expect(findShard(worker, "orders-0").lagMs).toBeGreaterThanOrEqual(3_600_000);
  expect(findShard(worker, "orders-1")).toMatchObject({ lagRecords: 0, lagMs: 0 });
  expect([worker.values(), worker.findEvents("shard-claimed").length]).toEqual([[], 4]);

  await setPolicy();
  await until(() => worker.values().length >= 30_050);
  expect(worker.batches.flat().every(({ offset }, index) => offset === index)).toBe(true);
});

test("a bad record holds up only its partition, whose offset is committed up to it", async () => {
  const { cluster, startWorker, putInEach } = await startKafkaWorld();
  await putInEach((partition) => numbered(20, `${partition}-`));
  const sink = (records) => records.some(({ value }) => String(value) === "2-7") && Promise.reject(new Error("bad"));
  const worker = startWorker({ sink });
  await until(
    () => worker.findEvents("batch-failed").some(({ attempts }) => attempts === 2) && worker.values().length === 67,
  );
  await worker.stop();
  expect(worker.findEvents("batch-failed").at(-1)).toMatchObject({ shard: "orders-2", position: "7" });
  expect(await cluster.committed("billing", "orders")).toEqual([20, 20, 7, 20]);
});

test("a start at the latest record is stored at once, so what arrives before a restart is not lost", async () => {
  const { cluster, startWorker } = await startKafkaWorld();
  await cluster.put("orders", 0, ["old"]);
  const first = startWorker({ source: { start: "latest" } });
  await until(() => first.shards().length === 4);
  await first.stop();
  await cluster.put("orders", 0, ["new"]);
  const second = startWorker({ source: { start: "latest" } });
  await until(() => second.values().length > 0);
  expect([first.values(), second.values()]).toEqual([[], ["new"]]);
});

test("a worker that starts while Headgate is down reads at its partitions' last safe rate", async () => {
  const { startWorker, putInEach } = await startKafkaWorld({ initialRate: 400 });
  await putInEach(() => numbered(1000));
  const first = startWorker();
  await until(() => first.batches.length >= 3);
  await first.stop();
  const down = await listen(createServer((_request, response) => response.writeHead(503).end()));
  onTestFinished(down.close);
  const second = startWorker({ url: down.url });
  // The first batch may come before every partition has fetched.
  await until(() => second.batches.length > 1);
  expect(second.batches[1]).toHaveLength(200);
});

async function expireStart(cluster) {
  for (let count = 0; count < 8; count++) await cluster.put("orders", 0, [MEGABYTE]);
}

test("offsets that passed retention while the group was away are an error, unless they may be skipped", async () => {
  const { cluster, startWorker } = await startKafkaWorld();
  await expireStart(cluster);
  await cluster.commit("billing", [{ topic: "orders", partition: 0, offset: 1 }]);
  await expect(startWorker().done).rejects.toThrow("2 unread offsets of orders-0, from 1 on, have passed retention");
  const skipping = startWorker({ source: { onGap: "skip" } });
  await until(() => skipping.values().length === 5 && skipping.findEvents("gap-skipped").length > 0);
  expect(skipping.findEvents("gap-skipped")).toMatchObject([{ shard: "orders-0", gapRecords: 2 }]);
});

test.each(["fail", "skip"])("retention that overtakes a running worker is noticed (onGap: %s)", async (onGap) => {
  const { cluster, startWorker, setPolicy } = await startKafkaWorld({ paused: true });
  const worker = startWorker({ source: { onGap } });
  await until(() => worker.shards().length === 4);
  // Its buffer takes the first few, and the log then moves on without it.
  for (let count = 1; count <= 6; count++) {
    await cluster.put("orders", 0, [MEGABYTE]);
    await until(() => findShard(worker, "orders-0").lagRecords === count);
  }
  await expireStart(cluster);
  await setPolicy();
  if (onGap === "fail") return expect(worker.done).rejects.toThrow(OffsetOutOfRangeError);
  await until(() => worker.batches.flat().at(-1)?.offset === 13 && worker.findEvents("gap-skipped").length > 0);
  expect(worker.findEvents("gap-skipped").map(({ gapRecords }) => gapRecords)).toEqual([14 - worker.values().length]);
});

test("a topic that does not exist is an error that names it", async () => {
  const { startWorker } = await startKafkaWorld();
  await expect(startWorker({ source: { topics: ["orders", "refnuds"] } }).done).rejects.toThrow(
    '"refnuds" does not exist',
  );
});

test("an offset beyond the end of the log is an error, unless the log may be read anew", async () => {
  const { cluster, startWorker } = await startKafkaWorld();
  await cluster.put("orders", 1, numbered(3));
  await cluster.commit("billing", [{ topic: "orders", partition: 1, offset: 500 }]);
  await expect(startWorker().done).rejects.toThrow("offset 500 of orders-1, but the log ends at 3");
  const skipping = startWorker({ source: { onGap: "skip" } });
  await until(() => skipping.values().length === 3 && skipping.findEvents("gap-skipped").length > 0);
  await skipping.stop();
  expect((await cluster.committed("billing", "orders"))[1]).toBe(3);
});

test("the manual's ten lines read a topic, and stop cleanly on SIGTERM", async () => {
  const { cluster, url } = await startKafkaWorld();
  await cluster.put("orders", 0, ["tea", "milk"]);
  const args = ["--import", "tsx", "--import", "./test/engines/kafka/find-client.mjs", "examples/kafka-consumer.ts"];
  const env = { ...process.env, HEADGATE_URL: url, KAFKA_BROKER: cluster.brokers[0] };
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [exit, lines] = [once(child, "exit"), []];
  for await (const line of createInterface(child.stdout)) if (lines.push(line) === 2) child.kill("SIGTERM");
  expect([lines, await exit]).toEqual([
    ["tea", "milk"],
    [0, null],
  ]);
  expect((await cluster.committed("billing", "orders"))[0]).toBe(2);
});

test("with 100 partitions of large records, what is read ahead stays within its bounds", async () => {
  setFlagsFromString("--expose-gc");
  const heldMiB = () => {
    runInNewContext("gc")();
    return process.memoryUsage().arrayBuffers / 2 ** 20;
  };
  const { cluster, putInEach, startWorker } = await startKafkaWorld({ initialRate: 20 });
  const topics = numbered(25, "large-");
  for (const topic of topics) {
    await cluster.create(topic);
    await putInEach(() => Array(3).fill("x".repeat(900_000)), topic);
  }
  const before = heldMiB();
  let [handled, most] = [0, 0];
  const handler = ({ length }) => {
    handled += length;
    most = Math.max(most, heldMiB() - before);
  };
  startWorker({ source: { topics }, maxQueuedBytes: 8 * 2 ** 20, handler });
  await until(() => handled >= 20);
  // The backlog is 257 MiB. The bound is the source's 32 and the queue's 8, and a poll may pass each.
  expect(most).toBeGreaterThan(1);
  expect(most).toBeLessThan(2 * (32 + 8));
});
