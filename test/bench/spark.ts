// `npm run bench:spark -- dstreams|jitter|structured [SECONDS]`: real Spark, with a sink whose capacity falls and
// returns. `jitter` is `dstreams` with up to 400 ms more for each batch, at random.
// The contestants run side by side. Their work is a sleep, so they need little CPU.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Table from "cli-table3";
import { startLocalServer } from "../../cli/local/server.ts";
import { clamp, maxBy, sumBy } from "../../shared/numbers.ts";
import { buildJars, startDriver, startFlood } from "../engines/spark/driver.ts";

process.env.AWS_EC2_METADATA_DISABLED = "true";

const [kind = "dstreams", seconds = "75"] = process.argv.slice(2);
const SCORED_MS = 1000 * Number(seconds);
const WARM_UP_MS = 20_000;
/** The sink takes 1,000 rows a second, and 333 in the middle third of the scored time. */
const ROW_MS = 1;
const SLOW_ROW_MS = 3;
const DSTREAM_INTERVAL_MS = 1000;
const TRIGGER_MS = 2000;
const ARRIVALS_PER_SECOND = 650;
const FIXED_LIMITS = [1200, 1500, 1800];

function planRun() {
  const from = Date.now() + WARM_UP_MS;
  const [slowFrom, slowUntil] = [1 / 3, 2 / 3].map((part) => Math.round(from + part * SCORED_MS));
  return { from, until: from + SCORED_MS, cost: { rowMs: ROW_MS, slowRowMs: SLOW_ROW_MS, slowFrom, slowUntil } };
}

/** Lateness is how long past one interval after its read the average row was done, as in the simulations. */
function score(name, batches, { from, until }, intervalMs) {
  const partDoneBy = (time, { startedAt, completedAt }) =>
    clamp((time - startedAt) / (completedAt - startedAt || 1), 0, 1);
  const done = sumBy(batches, (batch) => batch.records * (partDoneBy(until, batch) - partDoneBy(from, batch)));
  const scored = batches.filter(({ dueAt }) => dueAt >= from && dueAt < until);
  const lateMs = ({ dueAt, completedAt }) => Math.max(0, completedAt - dueAt - intervalMs);
  return {
    name,
    throughput: done / (SCORED_MS / 1000),
    latenessMs: sumBy(scored, (batch) => batch.records * lateMs(batch)) / sumBy(scored, ({ records }) => records),
    worstMs: maxBy(scored, lateMs),
  };
}

/** Waits out the run, and then for the batch that was under way at its end. */
async function collect(run, listBatches) {
  await sleep(run.until - Date.now());
  for (;;) {
    const batches = await listBatches();
    if (batches.some(({ dueAt, completedAt }) => dueAt >= run.until || completedAt >= run.until + 5000)) return batches;
    await sleep(500);
  }
}

async function withDrivers(jars, settings, measure) {
  const drivers = settings.map((each) => startDriver(jars, each));
  try {
    await Promise.all(drivers.map((driver) => driver.call("warm_up")));
    return await measure(...drivers);
  } finally {
    await Promise.all(drivers.map((driver) => driver.close()));
  }
}

const dstreams = (jitterMs) => (jars, url) =>
  withDrivers(jars, [{}, { "spark.streaming.backpressure.enabled": true }], async (throttled, own) => {
    const flood = await startFlood();
    const run = planRun();
    async function measure(name, driver, throttleUrl) {
      const job = { name: "dstream", batch_ms: DSTREAM_INTERVAL_MS, port: flood.port, cost: { ...run.cost, jitterMs } };
      await driver.call("start_dstream", { ...job, throttle_url: throttleUrl });
      const batches = await collect(run, () => driver.call("inspect_dstream"));
      await driver.call("stop_dstream");
      return score(name, batches, run, DSTREAM_INTERVAL_MS);
    }
    return Promise.all([measure("Headgate", throttled, url), measure("Spark's backpressure", own)]).finally(
      flood.close,
    );
  });

const structured = (jars, url) =>
  withDrivers(jars, [{}], async (driver) => {
    const run = planRun();
    const wrapped = { "headgate.format": "LogSource", "headgate.group": "orders/query", "headgate.url": url };
    const queries = [
      { label: "Headgate", format: "headgate", own: wrapped },
      { label: "no limit" },
      ...FIXED_LIMITS.map((rows) => ({ label: `maxOffsetsPerTrigger ${rows}`, own: { maxOffsetsPerTrigger: rows } })),
    ].map((query, index) => ({ ...query, name: `query-${index}` }));
    for (const { name, format = "LogSource", own } of queries) {
      const options = { backlogs: "0", rowsPerSecond: ARRIVALS_PER_SECOND, ...run.cost, ...own };
      const trigger = { processingTime: `${TRIGGER_MS} milliseconds` };
      await driver.call("start_query", { name, format, options, trigger, checkpoint: join(jars.folder, name) });
    }
    const toBatch = ({ timestamp, batchDuration, numInputRows }) => {
      const dueAt = Date.parse(timestamp);
      return { records: numInputRows, dueAt, startedAt: dueAt, completedAt: dueAt + batchDuration };
    };
    const scores = [];
    for (const { name, label } of queries) {
      const batches = await collect(run, async () =>
        (await driver.call("inspect_query", { name })).progress.map(toBatch),
      );
      scores.push(score(label, batches, run, TRIGGER_MS));
    }
    return scores;
  });

function print(title, scores) {
  const [ours] = scores;
  const table = new Table({
    head: [title, "rows a second", "lateness, ms", "worst, ms", "Headgate's throughput", "Headgate less late"],
    style: { head: [], border: [], compact: true },
  });
  for (const { name, throughput, latenessMs, worstMs } of scores) {
    const ratios = [
      `${Math.round((100 * ours.throughput) / throughput)}%`,
      `${(latenessMs / ours.latenessMs).toFixed(1)}x`,
    ];
    table.push([
      name,
      ...[throughput, latenessMs, worstMs].map(Math.round),
      ...(name === ours.name ? ["", ""] : ratios),
    ]);
  }
  console.log(table.toString());
}

const measure = { dstreams: dstreams(0), jitter: dstreams(400), structured }[kind];
if (!measure || !(SCORED_MS > 0))
  throw new Error("Give dstreams, jitter or structured, and optionally the seconds to score.");
const [jars, server] = await Promise.all([buildJars(), startLocalServer({ log() {} })]);
try {
  print(kind, await measure(jars, server.url));
} finally {
  await server.close();
  jars.remove();
}
