import { Bell, systemClock } from "../../client/clock.ts";
import { type BatchStats, consume, logTrouble } from "../../client/index.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { Database } from "./database.ts";
import { type Stage, setStage } from "./stage.ts";
import { type Act, ARRIVALS_A_SECOND, GROUP, STORY, STREAM, WORKERS, writeMs } from "./story.ts";

const PUTS_A_SECOND = 4;

export interface Reading {
  second: number;
  /** Records a second, over both workers: what the database could take, and what Headgate allows. */
  capacity: number;
  rate: number;
  /** The longer of the workers' latest batches. */
  processingMs: number;
  /** Produced, but not yet in the database. */
  lagRecords: number;
}

export interface Result {
  produced: number;
  consumed: number;
  repeated: number;
  outOfOrder: number;
  isWhole: boolean;
  wasInterrupted: boolean;
}

export interface View {
  start(url: string): void;
  act(act: Pick<Act, "name" | "caption"> & Partial<Act>): void;
  reading(reading: Reading): void;
  end(result: Result): void;
}

export interface DemoOptions {
  port: number;
  mayUseOtherPort: boolean;
  story?: typeof STORY;
  signal: AbortSignal;
}

function startWorker(worker: string, stage: Stage, database: Database, actNow: () => Act, signal: AbortSignal) {
  const latest: { rate: number; batch?: BatchStats } = { rate: 0 };
  const timer = new Bell(systemClock);
  const done = consume({
    url: stage.url,
    stream: STREAM,
    group: GROUP,
    worker,
    source: stage.source(),
    async handler(records, measures) {
      measures.sinkMs = writeMs(records.length, actNow());
      await timer.sleepUntil(Date.now() + measures.sinkMs);
      database.write(records);
    },
    onEvent(event) {
      if (event.type === "limits") latest.rate = event.limits.rate;
      else if (event.type === "batch") latest.batch = event.batch;
      else logTrouble(event);
    },
    signal,
  });
  return { latest, done };
}

async function perform(stage: Stage, view: View, { story = STORY, signal }: DemoOptions): Promise<Result> {
  const database = new Database();
  const curtain = new AbortController();
  const timer = new Bell(systemClock, curtain.signal);
  const end = () => curtain.abort();
  if (signal.aborted) end();
  signal.addEventListener("abort", end);
  let act = story.acts[0] as Act;
  const workers = WORKERS.map((name) => startWorker(name, stage, database, () => act, curtain.signal));
  const stopped = Promise.allSettled(workers.map(({ done }) => done.finally(end)));

  const startedAt = Date.now();
  let second = 0;
  async function playSecond(arrivals: number): Promise<void> {
    for (let put = 1; put <= PUTS_A_SECOND; put++) {
      if (arrivals > 0) await stage.produce(arrivals / PUTS_A_SECOND);
      await timer.sleepUntil(startedAt + 1000 * (second + put / PUTS_A_SECOND));
    }
    view.reading({
      second: ++second,
      capacity: act.capacity * workers.length,
      rate: Math.round(sumBy(workers, ({ latest }) => latest.rate)),
      processingMs: maxBy(workers, ({ latest }) => latest.batch?.processingMs ?? 0),
      lagRecords: stage.produced - database.consumed,
    });
  }

  try {
    for (act of story.acts) {
      if (!curtain.signal.aborted) view.act(act);
      const endsAt = second + act.seconds;
      while (second < endsAt && !curtain.signal.aborted) await playSecond(ARRIVALS_A_SECOND);
    }
    if (!curtain.signal.aborted) view.act({ name: "drain", caption: "The producer stops, and the workers finish." });
    const endsAt = second + story.maxDrainSeconds;
    while (database.consumed < stage.produced && second < endsAt && !curtain.signal.aborted) await playSecond(0);
  } finally {
    end();
    await stopped;
  }
  await Promise.all(workers.map(({ done }) => done));

  const { consumed, repeated, outOfOrder } = database;
  const isWhole = consumed === stage.produced && outOfOrder === 0;
  return { produced: stage.produced, consumed, repeated, outOfOrder, isWhole, wasInterrupted: signal.aborted };
}

export async function runDemo(view: View, options: DemoOptions): Promise<Result> {
  const stage = await setStage(options.port, options.mayUseOtherPort);
  try {
    view.start(stage.url);
    const result = await perform(stage, view, options);
    view.end(result);
    return result;
  } finally {
    await stage.close();
  }
}
