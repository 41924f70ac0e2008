import { HOUR_MS } from "../../shared/time.ts";
import { noisyWorker, post, sideBySide, timeMs, withRig } from "./rig.ts";
import { row } from "./row.ts";

const reportsUrl = (url, group) => `${url}/v1/streams/orders/groups/${group}/reports`;

/** Returns a function that has each worker send `count` more reports, and gives the milliseconds per report. */
function load(url, { workers: count, shards }) {
  const workers = Array.from({ length: count }, (_, seed) => noisyWorker(`worker-${seed}`, { seed, shards }));
  let completedAt = Date.now() - 24 * HOUR_MS;
  return async (reports) => {
    const from = completedAt;
    completedAt += reports * 1000;
    const send = async (worker) => {
      for (let sent = 1; sent <= reports; sent++) worker.hear(await post(url, worker.report(from + sent * 1000)));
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
  row(what, ours, { reference: limiter, against: "rate-limiter-flexible", isRatio: true, atLeast: 1.5 }),
  row(what, ours, { reference: bare, against: "one conditional write", isRatio: true, atLeast: 0.8 }),
];

export const throughput = async () => [
  ...againstBoth("reports a second, 16 at once", await reportsASecond(16, 120)),
  // As on Lambda, where an instance takes one request at a time and the store is across a network.
  ...againstBoth("one at a time, store 4 ms away", await reportsASecond(1, 300, { storeDelayMs: 4 })),
];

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
