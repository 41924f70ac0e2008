// `npm run bench:postgres-guards [SECONDS]`: billing and an endless backfill on a real PostgreSQL, under a guard that
// `headgate probe` feeds, against AIMD in each worker. For the middle third of the run the database is 4.5 times slower.
//
// Writes cost time asleep, and a replica is behind a slow link. So the result does not depend on this machine's cores,
// and all contenders can run side by side, each on servers of its own.
import { spawn } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { startLocalServer } from "../../cli/local/server.ts";
import { consume, createClient } from "../../client/index.ts";
import { groupBy } from "../../shared/lists.ts";
import { quantile, sumBy } from "../../shared/numbers.ts";
import { seededRandom } from "../../shared/simulation/random.ts";
import { postgresProgram } from "../engines/engines.ts";
import { startPostgres } from "../engines/postgres.ts";
import { percent, printTable } from "./print.ts";

const SECONDS = Number(process.argv[2] ?? 300);
const SLOWDOWN = 4.5;
const SPAN_MS = 5000;
const WORKERS_EACH = 3;
const BILLING_RATE = 60;
const ACCOUNTS = 20;
const ROW_MS = 0.5;
const APP_PAUSE_MS = 20;
const LINK_BYTES_A_SECOND = 250_000;
/** Each starts to cut at this share of the maximum, or a quarter higher for billing. */
const AIMD = { thresholds: [0.5, 0.75], growth: 1.02, cut: 0.9 };

const SCHEMA = `
  create table accounts as select id, 0::bigint as total from generate_series(0, ${ACCOUNTS - 1}) id;
  create table orders (account int, body text);
  create unlogged table timings (at timestamptz default now(), ms float);
  create index on timings (at);
  create function store(ids int[], seconds float) returns void language plpgsql as $$ begin
    perform from accounts where id = any(ids) order by id for update;
    insert into orders select unnest(ids), repeat('x', 200);
    update accounts set total = total + 1 where id = any(ids);
    perform pg_sleep(seconds);
  end $$`;

const server = await startLocalServer({ log() {} });
const api = createClient({ url: server.url });
const run = { startedAt: Infinity, stop: new AbortController() };
const { signal } = run.stop;
setMaxListeners(0, signal);
const elapsedMs = () => performance.now() - run.startedAt;
const slowdown = () => (Math.floor((3 * elapsedMs()) / 1000 / SECONDS) === 1 ? SLOWDOWN : 1);
const closers = [];

function openPostgres(settings, primary) {
  const postgres = startPostgres({ fsync: "off", full_page_writes: "off", ...settings }, primary);
  const pool = new pg.Pool({ ...postgres.connection, max: 20 }).on("error", () => {});
  closers.push(postgres.stop, () => pool.end());
  return { ...postgres, pool };
}

/** Returns the folder of a socket that leads to the primary at the link's speed. */
async function openLink({ host }) {
  const folder = mkdtempSync(join(tmpdir(), "headgate-link-"));
  const socket = (where) => join(where, ".s.PGSQL.5432");
  const link = createServer(async (replica) => {
    const primary = connect(socket(host)).on("error", () => {});
    replica.on("error", () => {}).pipe(primary);
    try {
      for await (const bytes of primary) {
        await sleep((1000 * bytes.length * slowdown()) / LINK_BYTES_A_SECOND);
        replica.write(bytes);
      }
    } catch {}
    replica.destroy();
  });
  await once(link.listen(socket(folder)), "listening");
  for (const path of [folder, socket(folder)]) chmodSync(path, 0o777);
  closers.push(
    () => rmSync(folder, { recursive: true }),
    () => link.close(),
  );
  return folder;
}

/** `measure` makes the true values until the run ends. The probe and AIMD both hear of them through `query`. */
const SCENARIOS = {
  "the app's p99, at most 80 ms": {
    max: 80,
    rowMs: () => ROW_MS * slowdown(),
    query: "select percentile_disc(0.99) within group (order by ms) from timings where at > now() - interval '3 s'",
    open: async (primary) => primary,
    async measure({ pool }, _gauged, note, random) {
      const queries = [];
      // It does not wait for an answer, so that a slow one cannot hide the users who would have come meanwhile.
      while (!signal.aborted) {
        const askedAt = performance.now();
        const update = pool.query("update accounts set total = total + 1 where id = $1", [
          Math.floor(ACCOUNTS * random.uniform()),
        ]);
        const timed = update.then(() =>
          pool.query("insert into timings (ms) values ($1)", [note(performance.now() - askedAt)]),
        );
        queries.push(timed);
        await sleep(2 * APP_PAUSE_MS * random.uniform());
      }
      await Promise.all(queries);
    },
  },
  "a streaming replica's lag, at most 5 s": {
    max: 5,
    rowMs: () => 0.05,
    query: "select extract(epoch from now() - pg_last_xact_replay_timestamp())",
    async open({ connection, pool }) {
      const primary_conninfo = `'host=${await openLink(connection)} user=postgres'`;
      const replica = openPostgres({ primary_conninfo }, connection);
      await pool.query("insert into orders values (0, '')");
      // The lag is null until a transaction has been replayed.
      for (let tries = 0; !(await readGauge(replica, this.query)); tries++) {
        if (tries > 100) throw new Error("The replica does not follow its primary.");
        await sleep(100);
      }
      return replica;
    },
    async measure(primary, replica, note) {
      while (!signal.aborted) {
        await primary.pool.query("update accounts set total = total + 1 where id = 0");
        note(await readGauge(replica, this.query));
        await sleep(250);
      }
    },
  },
};

const readGauge = async ({ pool }, text) => Number((await pool.query({ text, rowMode: "array" })).rows[0][0]);

async function withHeadgate({ max, query }, gauged, name) {
  await api.patchBudget(name, { guards: { gauge: { max } } });
  for (const priority of [0, 1]) await api.group(name, `g${priority}`).replacePolicy({ budget: name, priority });
  const psql = [postgresProgram("psql"), "-h", gauged.connection.host, "-U", "postgres", "-Atc", query];
  const args = ["--import", "tsx", "cli/main.ts", "probe", name, "gauge", "--url", server.url, "--interval", "1s"];
  const probe = spawn(process.execPath, [...args, "--", ...psql], { stdio: "ignore" });
  closers.push(() => probe.kill());
  return ({ id, priority, waiting, write }) => {
    let taken = 0;
    const source = {
      shards: () => [{ id, lagRecords: waiting(taken) }],
      read({ shards }) {
        const count = Math.min(waiting(taken), shards.get(id)?.maxRecords ?? 0);
        taken += count;
        return [{ shard: id, records: Array(count).fill(0), commit() {} }];
      },
    };
    const names = { url: server.url, stream: name, group: `g${priority}` };
    return consume({ ...names, source, signal, handler: ({ length }) => write(length), onEvent() {} });
  };
}

const withAimd =
  (threshold) =>
  async ({ max, query }, gauged) => {
    let reading = 0;
    const timer = setInterval(async () => {
      reading = await readGauge(gauged, query);
    }, 1000);
    closers.push(() => clearInterval(timer));
    return async ({ priority, waiting, write }) => {
      for (let [size, taken] = [100, 0]; !signal.aborted; ) {
        const [beganAt, count] = [performance.now(), Math.min(Math.floor(size), waiting(taken))];
        if (count > 0) await write(count);
        taken += count;
        if (reading > threshold * max * (priority ? 1.25 : 1)) size = Math.max(1, size * AIMD.cut);
        else if (count >= size / 2) size = size * AIMD.growth + 1;
        await sleep(beganAt + 1000 + 20 * Math.random() - performance.now());
      }
    };
  };

const CONTENDERS = {
  Headgate: withHeadgate,
  ...Object.fromEntries(
    AIMD.thresholds.map((share) => [`AIMD from ${percent(share)} of the maximum`, withAimd(share)]),
  ),
};

async function prepare(scenario, newRunner, name) {
  const primary = openPostgres();
  await primary.pool.query(SCHEMA);
  const gauged = await scenario.open(primary);
  const runWorker = await newRunner(scenario, gauged, name);
  return async () => {
    const random = seededRandom(1);
    const [values, stored] = [[], [0, 0]];
    const note = (value) => values.push({ value, span: Math.floor(elapsedMs() / SPAN_MS) }) && value;
    let waitedSeconds = 0;
    const arrived = () => (BILLING_RATE * elapsedMs()) / 1000;
    const counting = setInterval(() => {
      waitedSeconds += arrived() - stored[1];
    }, 1000);
    const workers = Array.from({ length: 2 * WORKERS_EACH }, async (_, index) => {
      const priority = index % 2;
      await sleep(1000 * random.uniform());
      async function write(count) {
        const ids = Array.from({ length: count }, () => Math.floor(ACCOUNTS * random.uniform()));
        await primary.pool.query("select store($1, $2)", [ids, (count * scenario.rowMs()) / 1000]);
        if (!signal.aborted) stored[priority] += count;
      }
      const waiting = (taken) => (priority ? Math.floor(arrived() / WORKERS_EACH) - taken : 1e9);
      await runWorker({ id: String(index), priority, waiting, write });
    });
    await Promise.all([...workers, scenario.measure(primary, gauged, note, random)]);
    clearInterval(counting);
    const spans = [...groupBy(values, ({ span }) => span).values()].slice(0, (1000 * SECONDS) / SPAN_MS);
    const isUnder = (span) =>
      Number(
        quantile(
          span.map(({ value }) => value),
          0.99,
        ) <= scenario.max,
      );
    return [
      percent(sumBy(spans, isUnder) / spans.length),
      ((stored[0] + stored[1]) / SECONDS).toFixed(0),
      `${(waitedSeconds / SECONDS / BILLING_RATE).toFixed(1)} s`,
    ];
  };
}

try {
  const cases = [];
  for (const [title, scenario] of Object.entries(SCENARIOS)) {
    for (const [name, newRunner] of Object.entries(CONTENDERS)) {
      cases.push({ title, name, start: await prepare(scenario, newRunner, `budget-${cases.length}`) });
    }
  }
  run.startedAt = performance.now();
  setTimeout(() => run.stop.abort(), 1000 * SECONDS);
  const rows = await Promise.all(
    cases.map(async ({ title, name, start }) => ({ title, row: [name, ...(await start())] })),
  );
  for (const [title, some] of groupBy(rows, ({ title }) => title)) {
    const head = ["", "5 s spans under the maximum", "rows a second", "billing waits"];
    printTable(
      `${SECONDS} s: ${title}`,
      head,
      some.map(({ row }) => row),
    );
  }
} finally {
  for (const close of closers.reverse()) await close();
  await server.close();
}
