import { Bell } from "../../client/clock.ts";
import { type BatchStats, consume, type Limits, logTrouble } from "../../client/index.ts";
import { systemClock } from "../../shared/clock.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { Database } from "./database.ts";
import { type DemoServers, startDemoServers } from "./servers.ts";
import { type Act, ARRIVALS_A_SECOND, GROUP, INTERVAL_MS, STORY, STREAM, totalCapacity, WORKERS } from "./story.ts";

const PUTS_A_SECOND = 4;

/** The demo's figures at the end of one second. */
export interface Snapshot {
  second: number;
  /** Records a second that the database could take from all workers. */
  capacity: number;
  /** Records a second that Headgate allows all workers. */
  rate: number;
  /** Whether that is a cap which it has learned for the database as a whole. */
  isSinkLimited: boolean;
  /** The longest processing time among the workers' latest batches. */
  processingMs: number;
  /** Records that were produced but are not yet in the database. */
  lagRecords: number;
}

export interface DemoResult {
  produced: number;
  consumed: number;
  repeated: number;
  outOfOrder: number;
  /** True if every record arrived, and in order. */
  isWhole: boolean;
  wasInterrupted: boolean;
}

export interface View {
  start(url: string): void;
  act(act: Act | Pick<Act, "name" | "caption">): void;
  snapshot(snapshot: Snapshot): void;
  end(result: DemoResult): void;
}

export interface DemoOptions {
  port: number;
  mayUseOtherPort: boolean;
  story?: typeof STORY;
  signal: AbortSignal;
}

function startWorker(
  worker: string,
  servers: DemoServers,
  database: Database,
  currentAct: () => Act,
  signal: AbortSignal,
) {
  const latest: { limits?: Limits; batch?: BatchStats } = {};
  const done = consume({
    url: servers.url,
    stream: STREAM,
    group: GROUP,
    worker,
    batchIntervalMs: INTERVAL_MS,
    source: servers.source(),
    async handler(records, measures) {
      const startedAt = performance.now();
      await database.spendTime(records.length, currentAct);
      measures.sinkMs = performance.now() - startedAt;
      database.write(records);
    },
    onEvent(event) {
      if (event.type === "limits") latest.limits = event.limits;
      else if (event.type === "batch") latest.batch = event.batch;
      else logTrouble(event);
    },
    signal,
  });
  return { latest, done };
}

async function playStory(
  servers: DemoServers,
  view: View,
  { story = STORY, signal }: DemoOptions,
): Promise<DemoResult> {
  const database = new Database();
  const ending = new AbortController();
  const timer = new Bell(systemClock, ending.signal);
  const end = () => ending.abort();
  if (signal.aborted) end();
  signal.addEventListener("abort", end);
  let act = story.acts[0] as Act;
  const workers = WORKERS.map((name) => startWorker(name, servers, database, () => act, ending.signal));
  const stopped = Promise.allSettled(workers.map(({ done }) => done.finally(end)));

  const startedAt = Date.now();
  let second = 0;
  async function playSecond(arrivals: number): Promise<void> {
    for (let put = 1; put <= PUTS_A_SECOND; put++) {
      if (arrivals > 0) await servers.produce(arrivals / PUTS_A_SECOND);
      await timer.sleepUntil(startedAt + 1000 * (second + put / PUTS_A_SECOND));
    }
    view.snapshot({
      second: ++second,
      capacity: totalCapacity(act),
      rate: Math.round(sumBy(workers, ({ latest }) => latest.limits?.rate ?? 0)),
      isSinkLimited: workers.some(({ latest }) => latest.limits?.limitedBy === "sink"),
      processingMs: maxBy(workers, ({ latest }) => latest.batch?.processingMs ?? 0),
      lagRecords: servers.produced - database.consumed,
    });
  }

  try {
    for (act of story.acts) {
      if (!ending.signal.aborted) view.act(act);
      const endsAt = second + act.seconds;
      while (second < endsAt && !ending.signal.aborted) await playSecond(ARRIVALS_A_SECOND);
    }
    if (!ending.signal.aborted) view.act({ name: "drain", caption: "The producer stops, and the workers finish." });
    let stalledSeconds = 0;
    while (database.consumed < servers.produced && stalledSeconds < story.maxStalledSeconds && !ending.signal.aborted) {
      const consumed = database.consumed;
      await playSecond(0);
      stalledSeconds = database.consumed > consumed ? 0 : stalledSeconds + 1;
    }
  } finally {
    end();
    await stopped;
  }
  await Promise.all(workers.map(({ done }) => done));

  const { consumed, repeated, outOfOrder } = database;
  const isWhole = consumed === servers.produced && outOfOrder === 0;
  return { produced: servers.produced, consumed, repeated, outOfOrder, isWhole, wasInterrupted: signal.aborted };
}

export async function runDemo(view: View, options: DemoOptions): Promise<DemoResult> {
  const servers = await startDemoServers(options.port, options.mayUseOtherPort);
  try {
    view.start(servers.url);
    const result = await playStory(servers, view, options);
    view.end(result);
    return result;
  } finally {
    await servers.close();
  }
}
