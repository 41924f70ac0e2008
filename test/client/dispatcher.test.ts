// The handling of failures alone, on a clock that moves only when the dispatcher has nothing to do.
import {
  ProvisionedThroughputExceededException,
  RequestLimitExceeded,
  ThrottlingException,
} from "@aws-sdk/client-dynamodb";
import { KMSThrottlingException, LimitExceededException } from "@aws-sdk/client-kinesis";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Dispatcher } from "../../client/handling/dispatcher.ts";
import { groupBy } from "../../shared/lists.ts";
import { seededRandom } from "../../shared/simulation/random.ts";

const range = (length) => Array.from({ length }, (_, index) => index);

/** Offers each shard's records in pages of `pageSize`, a page a second. `fails(records, time)` plays the sink. */
async function run({ backlogs, fails, pageSize = 20, seconds = 300, hasDeadLetter = true, seed = 1, ...options }) {
  const { error = new Error("refused") } = options;
  let time = 0;
  const result = { stored: [], dead: [], reports: [], committed: {}, calls: 0, callTimes: [] };
  const clock = { now: () => time, setTimer: () => () => {} };
  function handler(records) {
    result.calls++;
    result.callTimes.push(time);
    const failure = fails(records, time);
    if (failure) throw failure instanceof Error ? failure : error;
    result.stored.push(...records);
  }
  const deadLetter = hasDeadLetter ? (record) => result.dead.push(record) : undefined;
  const report = (batch) => result.reports.push(batch);
  const host = { clock, random: seededRandom(seed).uniform, emit() {}, intervalMs: () => 1000, report };
  const dispatcher = new Dispatcher({ handler, deadLetter, ...options }, host);
  const { pending } = dispatcher;

  const taken = {};
  function readPage([shard, backlog]) {
    const from = taken[shard] ?? 0;
    const records = range(Math.min(pageSize, backlog - from)).map((index) => `${shard}${from + index}`);
    taken[shard] = from + records.length;
    const commitPart = (count) => Object.assign(result.committed, { [shard]: from + count });
    return { shard, records, commitPart, commit: () => commitPart(records.length), position: (at) => `${from + at}` };
  }
  for (let second = 1; second <= seconds; second++) {
    const blocked = pending.blockedShards();
    const readable = Object.entries(backlogs).filter(([shard]) => pending.waiting === 0 && !blocked.has(shard));
    pending.add(readable.map(readPage));
    while (pending.dueAt < 1000 * second) {
      time = Math.max(time, pending.dueAt);
      await dispatcher.step(Infinity);
    }
    time = 1000 * second;
  }
  return { ...result, failing: (shard) => pending.failing(shard) };
}

const poisoned =
  (...bad) =>
  (records) =>
    records.some((record) => bad.includes(record));
/** The records in the order of their last writes. */
const lastWrites = (stored) => [...new Set(stored.toReversed())].reverse();
const mostHandlings = (stored) =>
  Math.max(...[...groupBy(stored, (record) => record).values()].map(({ length }) => length));
const names = (shard, length) => range(length).map((index) => `${shard}${index}`);

test("without deadLetter, a bad record stops its own shard just before it, and nothing is skipped", async () => {
  const { stored, committed, failing } = await run({
    backlogs: { a: 100, b: 100 },
    fails: poisoned("a37"),
    hasDeadLetter: false,
  });
  expect(stored.filter((record) => record[0] === "a")).toEqual(names("a", 37));
  expect(committed).toEqual({ a: 37, b: 100 });
  expect([failing("a"), failing("b")]).toEqual([{ position: "37", attempts: expect.any(Number) }, undefined]);
});

test("a bad record is reported as the three tries of its whole batch, however long it stays", async () => {
  const { reports } = await run({ backlogs: { a: 100, b: 6000 }, fails: poisoned("a37"), hasDeadLetter: false });
  expect(reports.filter(({ failed }) => failed)).toHaveLength(3);
});

test("the search for each of many bad records is not reported as failed batches", async () => {
  const bad = range(10).map((index) => `${"ab"[index % 2]}${215 + 400 * index}`);
  const { reports, dead } = await run({ backlogs: { a: 5000, b: 5000 }, fails: poisoned(...bad) });
  expect(dead).toEqual(bad);
  expect(reports.filter(({ failed }) => failed)).toHaveLength(3 * bad.length);
});

test("after a bad record, a batch that is too large for the sink is still reported as failed", async () => {
  const fails = (records, time) => records.includes("a15") || (time > 100_000 && records.length > 10);
  const { reports } = await run({ backlogs: { a: 5000 }, fails, seconds: 110 });
  expect(reports.filter(({ failed, records }) => failed && records === 20).length).toBeGreaterThan(3);
});

test.each(
  [["a0"], ["a37"], ["a19"], ["a5", "a6", "a7"], ["a5", "a7", "a60"], names("a", 9), names("a", 31).slice(22)].map(
    (bad) => [bad],
  ),
)("on a lone shard, %j go to deadLetter and the rest are stored once each, in order", async (bad) => {
  const { stored, dead, committed } = await run({ backlogs: { a: 100 }, fails: poisoned(...bad) });
  expect(dead).toEqual(bad);
  expect(stored).toEqual(names("a", 100).filter((record) => !bad.includes(record)));
  expect(committed).toEqual({ a: 100 });
});

test.each([1, 20])("a long run of bad records at the very start, in pages of %i, is got through", async (pageSize) => {
  const bad = names("a", 30);
  const { dead, committed } = await run({ backlogs: { a: 60 }, fails: poisoned(...bad), pageSize, seconds: 900 });
  expect([dead, committed]).toEqual([bad, { a: 60 }]);
});

test.each([
  [["a9"], ["a8", "a8"]],
  [["a6", "a7", "a8"], ["a9"]],
  [
    ["a7", "a9"],
    ["a8", "a8"],
  ],
])("%j, with too few records after them, are proved bad by repeating %j", async (bad, repeats) => {
  for (const pageSize of [1, 20]) {
    const { stored, dead } = await run({ backlogs: { a: 10 }, fails: poisoned(...bad), pageSize });
    expect([dead, stored]).toEqual([bad, [...names("a", 10).filter((record) => !bad.includes(record)), ...repeats]]);
  }
});

test.each([3, 30])(
  "a record fails alone maxAttempts times, %i, or as often as the proof needs",
  async (maxAttempts) => {
    let alone = 0;
    function fails(records) {
      alone += Number(records.join() === "a37");
      return records.includes("a37");
    }
    expect((await run({ backlogs: { a: 100, b: 6000 }, fails, maxAttempts, seconds: 400 })).dead).toEqual(["a37"]);
    expect(alone).toBeGreaterThanOrEqual(maxAttempts);
    expect(alone).toBeLessThanOrEqual(Math.max(maxAttempts, 20));
  },
);

test("a record that deadLetter refuses stays in its place, and is offered again", async () => {
  let refusals = 2;
  const dead = [];
  const deadLetter = (record) => (refusals-- > 0 ? Promise.reject(new Error("queue down")) : dead.push(record));
  const { committed } = await run({ backlogs: { a: 100 }, fails: poisoned("a37"), deadLetter });
  expect([dead, committed]).toEqual([["a37"], { a: 100 }]);
});

test("a deadLetter that keeps failing lets no records past the bad one but its canaries", async () => {
  const deadLetter = () => Promise.reject(new Error("queue down"));
  const { stored, committed } = await run({ backlogs: { a: 100 }, fails: poisoned("a25"), deadLetter });
  expect(committed).toEqual({ a: 25 });
  expect(stored.length).toBeLessThanOrEqual(25 + 7);
});

/** Sinks that fail good records. Each takes a source of random numbers. */
const erraticSinks = {
  "fails 3 calls in 10 at random": (random) => () => random() < 0.3,
  "fails 6 calls in 10 at random": (random) => () => random() < 0.6,
  "takes only every third call":
    (_random, calls = 0) =>
    () =>
      ++calls % 3 > 0,
  "is up for one second in three": () => (_records, time) => time % 3000 >= 1000,
};

test.each(Object.keys(erraticSinks))(
  "a sink that %s sends only bad records to deadLetter, and its last writes are in order",
  async (name) => {
    for (const [seed, backlogs] of [{ a: 200 }, { a: 200, b: 200, c: 200 }].entries()) {
      const isDown = erraticSinks[name](seededRandom(seed, 1).uniform);
      const fails = (records, time) => isDown(records, time) || records.includes("a150");
      const { stored, dead, committed } = await run({ backlogs, fails, seconds: 600, seed });
      expect([dead, committed]).toEqual([["a150"], backlogs]);
      const ofShard = stored.filter((record) => record[0] === "a");
      expect(lastWrites(ofShard)).toEqual(names("a", 200).toSpliced(150, 1));
      expect(mostHandlings(stored)).toBeLessThanOrEqual(3);
    }
  },
);

test("a sink that is down is reported as failed batches, and no record is named", async () => {
  const { reports, failing, calls } = await run({
    backlogs: { a: 99, b: 99 },
    fails: () => true,
    hasDeadLetter: false,
  });
  expect([failing("a"), failing("b")]).toEqual([undefined, undefined]);
  expect(reports.filter(({ failed }) => failed)).toHaveLength(calls);
  expect(calls).toBeLessThanOrEqual(300);
});

test("whenever the sink is down, and whichever records are bad, only those go to deadLetter and order is kept", async () => {
  const record = fc.tuple(fc.constantFrom("a", "b", "c"), fc.nat(39)).map((parts) => parts.join(""));
  const outage = fc.record({ from: fc.nat(20_000), ms: fc.integer({ min: 1000, max: 60_000 }) });
  const situation = fc.record({
    shards: fc.subarray(["a", "b", "c"], { minLength: 1 }),
    bad: fc.uniqueArray(record, { maxLength: 6 }),
    outages: fc.array(outage, { maxLength: 2 }),
    pageSize: fc.integer({ min: 1, max: 30 }),
    maxAttempts: fc.integer({ min: 3, max: 6 }),
  });
  const property = fc.asyncProperty(situation, async ({ shards, bad, outages, ...rest }) => {
    const isDown = (time) => outages.some(({ from, ms }) => time >= from && time < from + ms);
    const fails = (records, time) => isDown(time) || poisoned(...bad)(records);
    const backlogs = Object.fromEntries(shards.map((shard) => [shard, 40]));
    const { stored, dead, committed } = await run({ backlogs, fails, seconds: 400, ...rest });
    expect(dead.toSorted()).toEqual(bad.filter((each) => shards.includes(each[0])).sort());
    expect(committed).toEqual(backlogs);
    expect(mostHandlings(stored)).toBeLessThanOrEqual(3);
    for (const [shard, ofShard] of groupBy(stored, (each) => each[0])) {
      expect(lastWrites(ofShard)).toEqual(names(shard, 40).filter((each) => !bad.includes(each)));
    }
  });
  await fc.assert(property, { seed: 14, numRuns: 300 });
});

test("a batch that fails is tried again whole, after waits that differ from worker to worker", async () => {
  async function retryTimes(seed) {
    const sizes = [];
    const { callTimes } = await run({ backlogs: { a: 20 }, fails: ({ length }) => sizes.push(length) <= 2, seed });
    expect(sizes).toEqual([20, 20, 20]);
    return callTimes;
  }
  const [first, second] = [await retryTimes(1), await retryTimes(2)];
  expect(first[2] - first[1]).toBeGreaterThan(first[1] - first[0]);
  expect(first).not.toEqual(second);
});

const errorWith = (fields) => Object.assign(new Error("Slow down"), fields);
const sdkError = (Type) => new Type({ message: "Slow down", $metadata: {} });

test.each([
  ["status 429", errorWith({ status: 429 })],
  ["a response of 429", errorWith({ response: { status: 429 } })],
  ["retryAfterMs", errorWith({ retryAfterMs: 100 })],
  ["a cause that is throttling", new Error("Cannot save", { cause: errorWith({ statusCode: 429 }) })],
  ["the code SlowDown", errorWith({ code: "SlowDown" })],
  ...[
    ProvisionedThroughputExceededException,
    RequestLimitExceeded,
    ThrottlingException,
    KMSThrottlingException,
    LimitExceededException,
  ].map((Type) => [`the name ${Type.name}`, sdkError(Type)]),
])("an error with %s puts no record under suspicion", async (_, error) => {
  const { dead, failing, reports, calls } = await run({ backlogs: { a: 100 }, fails: poisoned("a37"), error });
  expect([dead, failing("a")]).toEqual([[], undefined]);
  expect(reports).toHaveLength(calls);
});

test("the wait that an error asks for is kept, and the batch then comes whole", async () => {
  const sizes = [];
  const fails = ({ length }) => sizes.push(length) <= 5;
  const { callTimes } = await run({ backlogs: { a: 20 }, fails, error: errorWith({ retryAfterMs: 7000 }) });
  expect(sizes).toEqual(Array(6).fill(20));
  for (const [index, at] of callTimes.slice(1).entries()) {
    expect(at - callTimes[index]).toBeGreaterThanOrEqual(7000);
    expect(at - callTimes[index]).toBeLessThanOrEqual(7700);
  }
});

test("while one shard's writes are refused, none of its records goes to deadLetter", async () => {
  const fails = (records, time) => time > 5000 && time < 65_000 && records.some((record) => record[0] === "c");
  const backlogs = { a: 2000, b: 2000, c: 2000, d: 2000 };
  expect(await run({ backlogs, fails })).toMatchObject({ dead: [], committed: backlogs });
});

test("a sink that fails one call, takes one and is then down does not cost a quiet shard its last record", async () => {
  let calls = 0;
  const fails = (_records, time) => ++calls !== 2 && time < 200_000;
  expect(await run({ backlogs: { a: 2 }, fails })).toMatchObject({ dead: [], committed: { a: 2 } });
});

test.each([
  ["two short blips", (time) => [3000, 9000].some((from) => time >= from && time < from + 2000)],
  ["a sink that flaps", (time) => time % 7000 < 3000],
])("after %s, no good record is handled over three times to prove another bad", async (_, isDown) => {
  for (const bad of ["a350", "a399"]) {
    const fails = (records, time) => isDown(time) || records.includes(bad);
    const { dead, stored } = await run({ backlogs: { a: 400 }, fails, seconds: 900 });
    expect(dead).toEqual([bad]);
    expect(mostHandlings(stored)).toBeLessThanOrEqual(3);
  }
});

describe("with isPermanent", () => {
  const isPermanent = (error) => error instanceof SyntaxError;
  const malformed =
    (...bad) =>
    (records) =>
      poisoned(...bad)(records) && new SyntaxError("not JSON");

  test.each([[["a0"]], [["a99"]], [["a5", "a6", "b7"]], [names("a", 100)]])(
    "bad records go to deadLetter at their first failure alone, and the rest are stored once each, in order",
    async (bad) => {
      const alone = [];
      function fails(records) {
        if (records.length === 1) alone.push(...records);
        return malformed(...bad)(records);
      }
      const { dead, stored, reports } = await run({ backlogs: { a: 100, b: 20 }, fails, isPermanent, seconds: 10 });
      expect(dead.toSorted()).toEqual(bad.toSorted());
      expect(alone.filter((record) => bad.includes(record))).toEqual(dead);
      expect(stored.filter((record) => record[0] === "a")).toEqual(
        names("a", 100).filter((each) => !bad.includes(each)),
      );
      expect(reports.filter(({ failed }) => failed)).toEqual([]);
    },
  );

  test("a record that fails with any other error never does, and holds up only its own shard", async () => {
    const { dead, committed } = await run({ backlogs: { a: 100, b: 100 }, fails: poisoned("a37"), isPermanent });
    expect([dead, committed]).toEqual([[], { a: 37, b: 100 }]);
  });

  test("without deadLetter, a bad record stops its shard, and is named", async () => {
    const options = { backlogs: { a: 100, b: 100 }, fails: malformed("a37"), isPermanent, hasDeadLetter: false };
    const { committed, failing } = await run(options);
    expect([committed, failing("a").position]).toEqual([{ a: 37, b: 100 }, "37"]);
  });

  test("an isPermanent that throws blames no record", async () => {
    const { dead } = await run({ backlogs: { a: 9 }, fails: poisoned("a3"), isPermanent: ({ cause }) => cause.isBad });
    expect(dead).toEqual([]);
  });
});
