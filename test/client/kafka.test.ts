// What needs no broker. The source itself is tested in test/engines/kafka.
import { expect, test } from "vitest";
import { kafkaSource } from "../../client/index.ts";
import { formatNotes, parseNotes } from "../../client/kafka/commit-notes.ts";
import { Partition } from "../../client/kafka/partition.ts";

const NOW = 1_800_000_000_000;
const record = (offset, timestamp = NOW) => ({ offset, timestamp, size: 10 });

function partitionWith(...records) {
  const partition = new Partition("orders-0", { topic: "orders", partition: 0 }, 0);
  for (const each of records) partition.add(each);
  return partition;
}

test("a transaction's marker is no lag, and is committed only once the records before it are done", () => {
  const partition = partitionWith(record(0), record(1));
  partition.reachEnd(3);
  partition.noteEnd(3, NOW);
  const taken = [];
  partition.take(taken, 10, Infinity, NOW);
  expect([partition.describe(NOW).lagRecords, partition.done]).toEqual([0, 0]);
  partition.finish(taken[0]);
  expect(partition.done).toBe(1);
  partition.finish(taken[1]);
  expect(partition.done).toBe(3);
  partition.add(record(3));
  expect(partition.done).toBe(3);
});

test("a record that its producer dated long ago has waited only since the partition was drained", () => {
  const partition = partitionWith();
  partition.noteEnd(0, NOW);
  partition.add(record(0, NOW - 86_400_000));
  expect(partition.describe(NOW + 500)).toMatchObject({ lagRecords: 1, lagMs: 500 });
});

test("lag is unknown, not zero, once the broker has long been silent", () => {
  const partition = partitionWith();
  partition.noteEnd(0, NOW);
  expect(partition.describe(NOW + 60_000)).toEqual({ id: "orders-0" });
});

test("a read stops at its bytes, but always takes one record", () => {
  const [partition, taken] = [partitionWith(record(0), record(1), record(2)), []];
  expect([partition.take(taken, 10, 1, NOW), taken.length]).toEqual([10, 1]);
});

const brokers = ["kafka:9092"];

test.each([
  [undefined, "needs a list of brokers"],
  [{ brokers: "kafka:9092" }, "needs a list of brokers"],
  [{ brokers, topics: ["^orders.*"] }, "not of patterns"],
  [{ brokers, start: "earliest" }, 'start must be "oldest"'],
  [{ brokers, config: { "enable.auto.commit": true } }, "sets enable.auto.commit itself"],
])("%j is refused", (options, message) => {
  expect(() => kafkaSource(options)).toThrow(message);
});

test("records behind an open transaction are lag, and the transaction is named once it has lasted a minute", () => {
  const partition = partitionWith();
  partition.noteEnd(0, NOW, 100);
  expect([partition.describe(NOW).lagRecords, partition.isHeldUpByTransaction]).toEqual([100, false]);
  partition.noteEnd(0, NOW + 61_000, 1651);
  expect([partition.describe(NOW + 61_000).lagRecords, partition.isHeldUpByTransaction]).toEqual([1651, true]);
  partition.noteEnd(1652, NOW + 62_000, 1700);
  expect(partition.isHeldUpByTransaction).toBe(false);
});

test("the safe rate in a commit's metadata is read, with or without a topic's id beside it", () => {
  expect(parseNotes("headgate.safeRate=12.5")).toEqual({ safeRate: 12.5 });
  expect(parseNotes(formatNotes({ safeRate: 1e21, topicId: "a+b/c" }))).toEqual({ safeRate: 1e21, topicId: "a+b/c" });
  expect(parseNotes("another client's note")).toEqual({});
});
