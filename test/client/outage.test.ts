import fc from "fast-check";
import { expect, test } from "vitest";
import { Fallback } from "../../client/fallback.ts";
import { sumBy } from "../../shared/numbers.ts";
import { fixedRate, listSource, startWorld } from "./world.ts";

const listTrouble = (worker) => worker.findEvents("outage", "refused", "fallback", "recovered").map(({ type }) => type);

async function running(policy, options = {}) {
  const world = await startWorld();
  await world.group().setPolicy(policy);
  const source = listSource();
  const worker = world.startWorker({ source, ...options, sink: (records) => options.sink?.(records, world.clock) });
  await world.clock.run(2500);
  return { ...world, source, worker };
}

test.each([
  [0, "outage"],
  [429, "outage"],
  [503, "outage"],
  [403, "refused"],
])("answered %i in mid-run, it keeps its limits, then falls back, then recovers", async (status, event) => {
  const { clock, door, worker } = await running(fixedRate(1000));
  door.status = status;
  await clock.until(() => listTrouble(worker).length > 0);
  await clock.run(9000);
  expect(worker.rateOver(9000)).toBe(1000);
  await clock.run(1000);
  await clock.run(20_000);
  expect(worker.rateOver(20_000)).toBe(500);
  door.status = undefined;
  await clock.run(10_000);
  expect(worker.rateOver(3000)).toBe(1000);
  expect(listTrouble(worker)).toEqual([event, "fallback", "recovered"]);
});

test("in an outage it slows down with its sink, and speeds up again only as far as fallbackRate", async () => {
  let capacity = 2000;
  const sink = (records, clock) => clock.sleep((1000 * records.length) / capacity);
  const { clock, door, worker } = await running(fixedRate(1000), { sink });
  door.status = 503;
  await clock.run(40_000);
  capacity = 100;
  await clock.run(30_000);
  expect(worker.batches.at(-1).records).toHaveLength(90);
  capacity = 2000;
  await clock.run(30_000);
  // A batch counts only once it is done.
  const done = worker.batches.length;
  await clock.until(() => worker.batches.length > done);
  expect(worker.rateOver(10_000)).toBe(500);
});

test("a fixed cost above the interval does not cut the fallback to nothing", async () => {
  const { clock, door, worker } = await running(fixedRate(1000), { sink: (_records, clock) => clock.sleep(1100) });
  door.status = 503;
  await clock.run(120_000);
  expect(worker.rateOver(30_000)).toBeGreaterThan(100);
});

test("a shard gained in an outage shares the fallback rate", async () => {
  const { clock, door, source, worker } = await running(fixedRate(1000));
  door.status = 0;
  source.backlogs.b = Infinity;
  await clock.run(20_000);
  expect(worker.rateOver(5000)).toBe(500);
  expect(source.requests.at(-1).shards.get("b").maxRecords).toBe(250);
});

test("a pause outlasts an outage", async () => {
  const { clock, door, source } = await running({ maxRatePerWorker: 0 });
  door.status = 0;
  await clock.run(60_000);
  expect(source.requests).toEqual([]);
});

test.each([
  [undefined, 10],
  [0.5, 0.5],
  [0, 0],
])("started with the service down and startRate %s, it reads %d a second until it is told", async (startRate, rate) => {
  const { clock, door, group, startWorker } = await startWorld();
  await group().setPolicy(fixedRate(1000));
  door.status = 429;
  const worker = startWorker({ source: listSource(), startRate });
  await clock.run(20_500);
  expect(worker.rateOver(20_000)).toBe(rate);
  door.status = undefined;
  await clock.run(10_000);
  expect(worker.rateOver(2000)).toBe(1000);
});

test("a 4xx at the start is raised with its cause, and nothing is read", async () => {
  const { clock, door, startWorker } = await startWorld();
  const source = listSource();
  await expect(clock.finish(startWorker({ source, group: "two words" }).done)).rejects.toThrow(/400.*group: must be/);
  door.status = 403;
  await expect(clock.finish(startWorker({ source }).done)).rejects.toThrow(/403.*Is this role granted/);
  expect(source.requests).toEqual([]);
});

test("whatever the batches and shards, a fallback never adds up to more than fallbackRate", () => {
  const batch = fc.record({
    records: fc.integer({ min: 1, max: 5000 }),
    processingMs: fc.nat(9000),
    failed: fc.boolean(),
  });
  const turn = fc.record({ batch, ids: fc.subarray(["a", "b", "c", "d"], { minLength: 1 }) });
  fc.assert(
    fc.property(fc.double({ min: 0, max: 1000, noNaN: true }), fc.array(turn, { maxLength: 30 }), (rate, turns) => {
      const shards = { a: { maxRecords: Math.floor(rate / 2) }, b: { maxRecords: Math.floor(rate / 2) } };
      const fallback = new Fallback({ rate, fallbackRate: rate / 2, batchIntervalMs: 1000, shards });
      let read = 0;
      for (const [index, { batch, ids }] of turns.entries()) {
        const grant = fallback.nextBatchLimits(ids.map((id) => ({ id })));
        expect(sumBy([...grant.shards.values()], ({ maxRecords }) => maxRecords)).toBe(grant.maxRecords);
        read += grant.maxRecords;
        expect(read).toBeLessThanOrEqual(((index + 1) * rate) / 2 + 1e-6);
        fallback.learn(batch);
      }
    }),
  );
});
