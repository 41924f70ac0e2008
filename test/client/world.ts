// The real service in virtual time, behind a door that a test can shut, and workers that use it.
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { onTestFinished } from "vitest";
import { listen } from "../../cli/local/listen.ts";
import { consume } from "../../client/index.ts";
import { sumBy } from "../../shared/numbers.ts";
import { seededRandom } from "../../shared/simulation/random.ts";
import { startService } from "../support/service.ts";
import { virtualTime } from "./virtual-time.ts";

/** Deadlines run on the real clock, where a busy machine must not pass for an outage. */
export const PATIENCE_MS = 60_000;

export async function startWorld(options = {}, clock = virtualTime()) {
  const service = await startService({ now: clock.now, ...options });
  /** `status` is answered in place of the service. 0 cuts the connection. */
  const door = { status: undefined, reports: [], left: [] };
  /** Those that were held too. */
  door.allReports = () => door.reports.flatMap((report) => [...(report.earlier ?? []), report]);
  const underWay = new Set();
  const serve = getRequestListener(
    async (request) => {
      const body = await request.text();
      if (request.method === "POST") door.reports.push({ at: clock.now(), ...JSON.parse(body) });
      if (request.method === "DELETE") door.left.push(new URL(request.url).searchParams.get("worker"));
      const answering = service.app.request(request.url, { method: request.method, body: body || undefined });
      underWay.add(answering);
      return Promise.resolve(answering).finally(() => underWay.delete(answering));
    },
    { overrideGlobalObjects: false },
  );
  const { url, close } = await listen(
    createServer((request, response) => {
      if (door.status === undefined) void serve(request, response);
      else if (door.status === 0) response.destroy();
      else response.writeHead(door.status).end('{"message":"Not now"}');
    }),
  );
  // The service's database must outlive the requests that are under way.
  onTestFinished(async () => {
    await close();
    await Promise.allSettled(underWay);
  });

  let workersStarted = 0;
  /** `sink` is the handler. By default it takes no time. */
  function startWorker({ sink = () => {}, ...rest }) {
    const stopping = new AbortController();
    const [events, batches] = [[], []];
    const worker = { clockOffsetMs: 0 };
    const done = consume({
      url,
      stream: "orders",
      group: "billing",
      timeoutMs: PATIENCE_MS,
      clock: {
        now: () => clock.now() + worker.clockOffsetMs,
        setTimer: (wake, ms) => clock.setTimer(() => worker.isKilled || wake(), ms),
      },
      random: seededRandom(++workersStarted).uniform,
      signal: stopping.signal,
      onEvent: (event) => events.push({ ...event, at: clock.now() }),
      async handler(records, measures) {
        const at = clock.now();
        await sink(records, measures);
        if (worker.isKilled) await new Promise(() => {});
        batches.push({ at, records });
      },
      ...rest,
    });
    const ended = done.catch(() => {});
    Object.assign(worker, {
      done,
      events,
      batches,
      findEvents: (...types) => events.filter(({ type }) => types.includes(type)),
      records: () => batches.flatMap(({ records }) => records),
      /** Records a second, in the batches that began within the last `ms`. */
      rateOver: (ms) => sumBy(batches, ({ at, records }) => (at > clock.now() - ms ? records.length : 0)) / (ms / 1000),
      isKilled: false,
      /** Its timers stop, and it never commits or says goodbye. */
      kill() {
        worker.isKilled = true;
      },
      stop() {
        stopping.abort();
        return clock.finish(done);
      },
    });
    onTestFinished(async () => {
      stopping.abort();
      if (!worker.isKilled) await clock.finish(ended).catch(worker.kill);
    });
    return worker;
  }

  return { ...service, url, clock, door, startWorker };
}

/** Shards that each hold `backlog` numbered records. */
export function listSource(backlogs = { a: Infinity }, recordBytes = 100) {
  const source = {
    backlogs,
    taken: {},
    committed: {},
    requests: [],
    shards: () =>
      Object.entries(backlogs).map(([id, backlog]) => ({
        id,
        lagRecords: Math.min(1e9, backlog - (source.taken[id] ?? 0)),
      })),
    read(request) {
      source.requests.push(request);
      return source.shards().map(({ id, lagRecords }) => {
        const from = source.taken[id] ?? 0;
        const length = Math.min(lagRecords, request.shards.get(id)?.maxRecords ?? 0);
        source.taken[id] = from + length;
        const records = Array.from({ length }, (_, index) => `${id}${from + index}`);
        const commit = () => Object.assign(source.committed, { [id]: from + length });
        return { shard: id, records, bytes: length * recordBytes, commit, position: (index) => String(from + index) };
      });
    },
  };
  return source;
}

export const fixedRate = (initialRate, policy = {}) => ({ estimator: "fixed", initialRate, ...policy });
