import { expect, test } from "vitest";
import { sumBy } from "../../shared/numbers.ts";
import { listSource, startWorld } from "./world.ts";

/** A worker that keeps up with 50 new records a second, and has had a minute to settle. */
async function caughtUp() {
  const world = await startWorld();
  const { clock, group } = world;
  const [source, sink] = [listSource({ a: 0 }), { ms: 100 }];
  const { read } = source;
  source.read = async (request) => {
    source.backlogs.a += 50;
    await clock.sleep(30);
    return read(request);
  };
  const worker = world.startWorker({ source, worker: "w", sink: () => clock.sleep(sink.ms) });
  await clock.run(60_000);
  const countInHistory = async () => (await group().get("history?worker=w&limit=1000")).batches.length;
  return { ...world, source, sink, worker, countInHistory };
}

test("a worker that keeps up posts few requests, which hold every batch and its time to fetch", async () => {
  const { clock, door } = await caughtUp();
  door.reports.length = 0;
  await clock.run(200_000);
  expect(door.reports.length).toBeLessThanOrEqual(0.06 * 200);
  expect(door.allReports().length).toBeGreaterThan(170);
  expect(new Set(door.allReports().map(({ records, fetchMs }) => `${records} in ${fetchMs}`))).toEqual(
    new Set(["50 in 30"]),
  );
});

test("a slow batch is posted the moment that it ends", async () => {
  const { clock, door, sink, worker } = await caughtUp();
  sink.ms = 900;
  await clock.until(() => worker.findEvents("batch").at(-1).batch.processingMs === 900);
  expect(door.reports.at(-1)).toMatchObject({ processingMs: 900, at: clock.now() });
});

test("a change of policy reaches a worker that holds its reports within 30 s", async () => {
  const { clock, door, group, worker } = await caughtUp();
  await clock.until(() => door.reports.at(-1).at === clock.now());
  await group().setPolicy({ maxRatePerWorker: 7 });
  await clock.until(() => worker.findEvents("limits").at(-1).limits.rate === 7, 30_000);
});

test("through an outage and a clean stop, every batch reaches history once", async () => {
  const { clock, door, worker, countInHistory } = await caughtUp();
  door.status = 503;
  await clock.run(90_000);
  door.status = undefined;
  await clock.run(17_000);
  await worker.stop();
  expect(await countInHistory()).toBe(worker.batches.length);
});

test("a long outage leaves only the latest batches to send", async () => {
  const { clock, door, worker } = await caughtUp();
  door.status = 0;
  await clock.run(400_000);
  door.status = undefined;
  await clock.until(() => worker.findEvents("recovered").length > 0);
  expect(door.reports.at(-1).earlier).toHaveLength(299);
});

test("a report that the service refuses is not sent again", async () => {
  const { clock, startWorker } = await startWorld();
  const sink = (records, measures) => records.includes("a0") && Object.assign(measures, { sinkMs: -1 });
  const worker = startWorker({ source: listSource(), sink });
  await clock.run(5000);
  expect(worker.findEvents("refused", "recovered").map(({ type }) => type)).toEqual(["refused", "recovered"]);
});

test("when the clock steps back, reading and reporting go on, and an event says so", async () => {
  const { clock, door, worker, countInHistory } = await caughtUp();
  worker.clockOffsetMs = -60_000;
  door.reports.length = 0;
  await clock.run(60_000);
  // A worker that keeps up drifts by a hundredth of its time.
  expect(worker.rateOver(60_000) / 50).toBeCloseTo(0.99, 1);
  expect(sumBy(door.allReports(), ({ records }) => records)).toBeGreaterThan(30 * 50);
  expect(worker.findEvents("clock-stepped", "fallback")).toMatchObject([{ type: "clock-stepped" }]);
  await worker.stop();
  expect(await countInHistory()).toBeGreaterThanOrEqual(worker.batches.length - 3);
});
