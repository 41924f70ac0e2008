import { HOUR_MS } from "../../shared/time.ts";
import { noisyWorker, post, sideBySide, timeMs, withRig } from "./rig.ts";
import { row } from "./row.ts";

const reportsUrl = (url, group) => `${url}/v1/streams/orders/groups/${group}/reports`;

/** Returns a function that has each worker send `count` more reports, and gives the milliseconds per report. */
function load(url, { workers: count, shards, reportsPerRequest = 1 }) {
  const workers = Array.from({ length: count }, (_, seed) => noisyWorker(`worker-${seed}`, { seed, shards }));
  let completedAt = Date.now() - 24 * HOUR_MS;
  return async (reports) => {
    const from = completedAt;
    completedAt += reports * 1000;
    const send = async (worker) => {
      for (let sent = 0; sent < reports; sent += reportsPerRequest) {
        const times = Array.from({ length: reportsPerRequest }, (_, index) => from + (sent + index + 1) * 1000);
        const earlier = reportsPerRequest > 1 ? times.slice(0, -1).map(worker.heldReport) : undefined;
        worker.hear(await post(url, { ...worker.report(times.at(-1)), earlier }));
      }
    };
    return (await timeMs(() => Promise.all(workers.map(send)))) / (reports * count);
  };
}

/** Reports a second through each server, from this many workers at once. */
const reportsASecond = (workers, reports, options = {}) =>
  withRig(async ({ serve }) => {
    const servers = await Promise.all(["headgate", "limiter", "bare"].map(serve));
    const runs = servers.map(({ url }) => load(reportsUrl(url, "billing"), { workers, shards: 16 }));
    const msPerReport = await sideBySide(
      7,
      runs.map((run) => () => run(reports)),
    );
    return msPerReport.map((ms) => 1000 / ms);
  }, options);

const againstBoth = (what, [ours, limiter, bare]) => [
  row(what, ours, { reference: limiter, against: "rate-limiter-flexible", isRatio: true, atLeast: 1.2 }),
  row(what, ours, { reference: bare, against: "one conditional write", isRatio: true, atLeast: 0.8 }),
];

export const throughput = async () => [
  ...againstBoth("reports a second, 16 at once", await reportsASecond(16, 120)),
  // As on Lambda, where an instance takes one request at a time and the store is across a network.
  ...againstBoth("one at a time, store 4 ms away", await reportsASecond(1, 300, { storeDelayMs: 4 })),
];

/** Batches a second from workers that hold their reports, beside a limiter that decides once for each batch. */
export const heldReports = () =>
  withRig(async ({ serve }) => {
    const [headgate, limiter] = await Promise.all(["headgate", "limiter"].map(serve));
    const holding = (reportsPerRequest) => {
      const run = load(reportsUrl(headgate.url, `by-${reportsPerRequest}`), {
        workers: 16,
        shards: 16,
        reportsPerRequest,
      });
      return () => run(reportsPerRequest * 20);
    };
    const decide = load(reportsUrl(limiter.url, "billing"), { workers: 16, shards: 16 });
    const [caughtUp, shared, overloaded, reference] = (
      await sideBySide(5, [holding(25), holding(8), holding(3), () => decide(60)])
    ).map((ms) => 1000 / ms);
    const beside = { reference, against: "rate-limiter-flexible", isRatio: true };
    return [
      row("batches a second, 25 to a request", caughtUp, { ...beside, atLeast: 5 }),
      row("8 to a request, as under a shared limit", shared, beside),
      row("3 to a request, as when overloaded", overloaded, beside),
    ];
  });

export const manyShards = () =>
  withRig(async ({ serve }) => {
    const { url } = await serve("headgate");
    const runs = [10_000, 1000].map((shards) => load(reportsUrl(url, `of-${shards}`), { workers: 1, shards }));
    const [large, small] = await sideBySide(
      5,
      runs.map((run) => () => run(60)),
    );
    return [
      row("a report with 10,000 shards", large, {
        unit: "ms",
        reference: small,
        against: "1,000 shards",
        isRatio: true,
        atMost: 12,
      }),
    ];
  });
