// `npm run bench:postgres [SECONDS]`: workers drain a backlog into contended rows of a real PostgreSQL, with a
// statement timeout, while another client makes small updates to the same rows.
//
// A row costs a fixed time asleep inside its transaction, standing for the disk. So locks, queues and timeouts are
// PostgreSQL's own, but the result does not depend on this machine's cores, and all contenders can run side by side.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { startLocalServer } from "../../cli/local/server.ts";
import { consume, createClient } from "../../client/index.ts";
import { quantile, sumBy } from "../../shared/numbers.ts";
import { seededRandom } from "../../shared/simulation/random.ts";
import { startPostgres } from "../engines/postgres.ts";
import { latencyLimiter } from "../simulation/rivals.ts";
import { percent, printTable } from "./print.ts";

const SECONDS = Number(process.argv[2] ?? 110);
const WORKERS = 12;
const INTERVAL_MS = 1000;
const ROW_MS = 0.5;
const TIMEOUT_MS = 1000;
const ACCOUNTS = 20;
/** What a Kafka consumer takes in one poll by default. */
const PLAIN_BATCH = 500;
const QUERY_PAUSE_MS = 100;
/** A loop that has failed rests this long. */
const RETRY_MS = 100;
const FIXED_CAPS = [1900, 2000];

/** The trouble begins with the part of the run that is scored. */
const SCENARIOS = {
  "no trouble": {},
  "a slow network, which adds 1 s to each call": { networkMs: 1000 },
  "a restart, with 10 s down": { downMs: 10_000 },
};

const SCHEMA = `
  create table accounts as select id, 0::bigint as total from generate_series(0, ${ACCOUNTS - 1}) id;
  create unlogged table orders (account int);
  create function store(ids int[]) returns void language plpgsql as $$ begin
    perform from accounts where id = any(ids) order by id for update;
    insert into orders select unnest(ids);
    update accounts set total = total + (select count(*) from unnest(ids) each where each = id) where id = any(ids);
    perform pg_sleep(cardinality(ids) * ${ROW_MS / 1000});
  end $$`;

const server = await startLocalServer({ log() {} });

/** One connection, which is made anew when it breaks. Each contender has tables of its own. */
function connect({ connection }, schema, statement_timeout) {
  const pool = new pg.Pool({ ...connection, max: 1, statement_timeout, options: `-c search_path=${schema}` });
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  // `pool.query` would drop the connection after a timeout too.
  return {
    async query(...query) {
      const client = await pool.connect();
      return client.query(...query).finally(() => client.release());
    },
    end: () => pool.end(),
  };
}

const loopWith =
  (newLimiter) =>
  async ({ draw, write, signal }) => {
    const limiter = newLimiter();
    while (!signal.aborted) {
      const [ids, beganAt] = [draw(Math.floor(limiter.size())), performance.now()];
      const failed = await write(ids).then(
        () => false,
        () => true,
      );
      limiter.learn?.({ records: ids.length, processingMs: performance.now() - beganAt, failed });
      if (failed) await sleep(RETRY_MS);
    }
  };

async function consumeWorker({ draw, write, group, signal }) {
  const source = {
    shards: () => [],
    read: ({ maxRecords }) => [{ records: draw(maxRecords), commit() {} }],
  };
  const options = { url: server.url, stream: "orders", group, batchIntervalMs: INTERVAL_MS, onEvent() {} };
  await consume({ ...options, source, handler: write, signal });
}

async function contend({ postgres, networkMs = 0, startedAt, signal }, schema, { runWorker, policy }) {
  /** The first half is for learning. */
  const isScored = () => performance.now() - startedAt > 500 * SECONDS && !signal.aborted;
  if (policy) await createClient({ url: server.url }).group("orders", schema).replacePolicy(policy);
  const other = connect(postgres, schema);
  await other.query(`create schema ${schema}; ${SCHEMA}`);
  // Every contender gets the same draws, and so the same starting times.
  const random = seededRandom(1);
  const draw = (length) => Array.from({ length }, () => Math.floor(ACCOUNTS * random.uniform()));
  const [batches, queryMs] = [[], []];

  const workers = Array.from({ length: WORKERS }, () => INTERVAL_MS * random.uniform()).map(async (delayMs) => {
    const client = connect(postgres, schema, TIMEOUT_MS);
    async function write(ids) {
      if (isScored()) await sleep(networkMs);
      const error = await client.query("select store($1)", [ids]).then(
        () => undefined,
        (error) => error,
      );
      if (isScored()) batches.push({ stored: error ? 0 : ids.length, failed: error ? 1 : 0 });
      if (error) throw error;
    }
    await sleep(startedAt + 5000 + delayMs - performance.now());
    await runWorker({ draw, write, group: schema, signal });
    await client.end();
  });
  while (!signal.aborted) {
    const askedAt = performance.now();
    await other.query("update accounts set total = total + 1 where id = $1", draw(1)).then(
      () => isScored() && queryMs.push(performance.now() - askedAt),
      () => {},
    );
    await sleep(QUERY_PAUSE_MS);
  }
  await Promise.all([...workers, other.end()]);
  return [
    (sumBy(batches, ({ stored }) => stored) / (SECONDS / 2)).toFixed(0),
    percent(sumBy(batches, ({ failed }) => failed) / batches.length),
    `${quantile(queryMs, 0.99).toFixed(0)} ms`,
  ];
}

const withHeadgate = (policy) => ({ runWorker: consumeWorker, policy });
const fixedCap = (rate) => withHeadgate({ estimator: "fixed", maxRatePerWorker: rate / WORKERS });
const contenders = Object.entries({
  "plain loops": { runWorker: loopWith(() => ({ size: () => PLAIN_BATCH })) },
  "a limiter in each worker": { runWorker: loopWith(() => latencyLimiter(Infinity, 4)) },
  pid: withHeadgate({ estimator: "pid" }),
  "the default": withHeadgate({}),
  ...Object.fromEntries(FIXED_CAPS.map((rate) => [`a fixed cap of ${rate}`, fixedCap(rate)])),
});

async function runScenario({ downMs, networkMs }, scenario) {
  const postgres = startPostgres({ max_connections: 200, fsync: "off", log_min_error_statement: "panic" });
  const run = { postgres, networkMs, startedAt: performance.now(), signal: AbortSignal.timeout(1000 * SECONDS) };
  setMaxListeners(0, run.signal);
  try {
    const rows = contenders.map(async ([name, contender], index) => [
      name,
      ...(await contend(run, `contender_${scenario}_${index}`, contender)),
    ]);
    if (downMs) await sleep(500 * SECONDS).then(() => postgres.restart(downMs));
    return await Promise.all(rows);
  } finally {
    postgres.stop();
  }
}

try {
  const head = ["", "rows a second", "failed batches", "the other client's p99"];
  for (const [index, [name, trouble]] of Object.entries(SCENARIOS).entries()) {
    const title = `${WORKERS} workers, the last ${SECONDS / 2} s of ${SECONDS}: ${name}`;
    printTable(title, head, await runScenario(trouble, index));
  }
} finally {
  await server.close();
}
