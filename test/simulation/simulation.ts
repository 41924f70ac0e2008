// The whole product in one process: the routes, the service, its store and the watcher, for real clients to call. The
// clock, chance, the network and the table are handed in, so the seed decides everything.
import { createClient } from "../../client/api.ts";
import { lambdaHandler } from "../../client/lambda/handler.ts";
import { createApp } from "../../functions/api/app.ts";
import type { Deployment } from "../../shared/contract/deployment.ts";
import type { Log } from "../../shared/log.ts";
import { createService } from "../../shared/service/service.ts";
import { watch } from "../../shared/service/watcher/run.ts";
import { type Random, seededRandom } from "../../shared/simulation/random.ts";
import { Table } from "../../shared/store/table.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import type { Notice } from "../../shared/watch/changes.ts";
import { VirtualClock } from "./clock.ts";
import { createNetwork } from "./network.ts";
import { type Command, MemoryDynamoDb } from "./table/memory-dynamodb.ts";

/** Nothing listens there: requests go to the app in this process. */
const URL = "http://127.0.0.1:1";

export interface SimulationOptions {
  deployment?: Partial<Deployment>;
  /** Whether the watcher runs each minute. True by default. */
  isWatched?: boolean;
  /** Whether requests and calls to the table take a few milliseconds, so that they can race. True by default. */
  hasLatency?: boolean;
  /** Sees each call to the table just before it is carried out. */
  onTableCall?(command: Command): void;
}

export type Simulation = Awaited<ReturnType<typeof startSimulation>>;

export async function startSimulation(seed: number, options: SimulationOptions = {}) {
  const { deployment, isWatched = true, hasLatency = true, onTableCall } = options;
  const clock = new VirtualClock();
  let streams = 0;
  /** Each part has draws of its own, so that a change in one leaves the luck of the others as it was. */
  const newRandom = (): Random => seededRandom(seed, ++streams);
  const latency = (leastMs: number, mostMs: number, random = newRandom()) =>
    hasLatency ? () => clock.sleep(random.logBetween(leastMs, mostMs)) : () => undefined;

  const dynamoDb = new MemoryDynamoDb();
  const tableLatency = latency(2, 8);
  const tableClient = dynamoDb.client(async (command) => {
    await tableLatency();
    onTableCall?.(command);
  });
  const table = new Table(tableClient, "headgate", clock, newRandom().uniform);
  const logs: Parameters<Log>[0][] = [];
  const log: Log = (entry) => (entry.message === "decision" && entry.level === "info" ? 0 : logs.push(entry));
  const service = createService({ table, deployment, now: clock.now, setTimer: clock.setTimer, log });
  const app = createApp(service);
  const network = createNetwork(app, latency(3, 15), newRandom());

  // Code that is loaded on first use is loaded now, since virtual time would not wait for the disk.
  await app.request("/v1/streams/none/groups/none/workers?unknown", { method: "DELETE" });
  await lambdaHandler({ handler() {} })({ Records: [] }, { getRemainingTimeInMillis: () => 0 });

  const notices: (Notice & { at: number })[] = [];
  const runWatcher = () => watch(service, async (notice) => notices.push({ ...notice, at: clock.now() }));
  function watchEachMinute(): void {
    clock.setTimer(watchEachMinute, MINUTE_MS);
    void runWatcher();
  }
  if (isWatched) clock.setTimer(watchEachMinute, newRandom().between(0, MINUTE_MS));

  return {
    clock,
    newRandom,
    dynamoDb,
    network,
    service,
    logs,
    notices,
    runWatcher,
    /** For an operator or a test. Its requests are never lost. Await its calls with `clock.finish`. */
    api: createClient({ url: URL, clock, fetch: network.deliver }),
    /** What a worker is given in place of its host's. */
    workerOptions: () => ({ url: URL, clock, fetch: network.fetch, random: newRandom().uniform, onEvent() {} }),
  };
}
