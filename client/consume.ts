import { PerformanceObserver } from "node:perf_hooks";
import { sumBy } from "../shared/numbers.ts";
import { ConditionVariable } from "./clock.ts";
import { handleBatches } from "./handle-batches.ts";
import { Dispatcher } from "./handling/dispatcher.ts";
import type { HandlerOptions } from "./handling/options.ts";
import { requireAtLeast, type WorkerOptions } from "./options.ts";
import { type Loop, readAhead } from "./read-ahead.ts";
import { Reporter } from "./reporter.ts";
import type { Source } from "./source.ts";

const DEFAULT_QUEUED_BYTES = 128 * 1024 * 1024;
/** At a stop, a read that is still under way gets this long. Its records are not needed. */
const LAST_READ_MS = 5000;
/** After a stop that left a hung handler behind, the program gets this long to end by itself. */
const EXIT_MS = 5000;

export interface ConsumeOptions<Item> extends WorkerOptions, HandlerOptions<Item> {
  source: Source<Item>;
  /** Stops the loop. Without one, SIGINT and SIGTERM do. */
  signal?: AbortSignal;
  /** Reading waits while so many bytes are read but not committed. 128 MiB by default. */
  maxQueuedBytes?: number;
}

/** Returns a function that stops listening. */
function onStopSignal(signal: AbortSignal | undefined, stop: () => void): (hasHungCall: boolean) => void {
  if (signal) {
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    return () => signal.removeEventListener("abort", stop);
  }
  let received: NodeJS.Signals | undefined;
  function receive(name: NodeJS.Signals): void {
    received = name;
    stop();
  }
  process.once("SIGINT", receive).once("SIGTERM", receive);
  return (hasHungCall) => {
    process.off("SIGINT", receive).off("SIGTERM", receive);
    // A hung call's socket would keep the process alive, so the signal is sent again, to have its usual effect.
    if (received && hasHungCall) setTimeout(() => process.kill(process.pid, received), EXIT_MS).unref();
  };
}

function observeGarbageCollection() {
  let totalMs = 0;
  const observer = new PerformanceObserver((list) => {
    totalMs += sumBy(list.getEntries(), ({ duration }) => duration);
  });
  return {
    start: () => observer.observe({ entryTypes: ["gc"] }),
    stop: () => observer.disconnect(),
    ms: () => totalMs,
  };
}

/** Runs reading and handling until either fails or the loop is stopped. */
async function runLoop<Item>(loop: Loop<Item>, source: Source<Item>, maxQueuedBytes: number, stop: () => void) {
  const { clock } = loop.reporter;
  const reading = readAhead(loop, source, maxQueuedBytes).finally(stop);
  const readingOver = new AbortController();
  void Promise.allSettled([reading]).then(() => readingOver.abort());
  await handleBatches(loop);
  await new ConditionVariable(clock, readingOver.signal).sleepUntil(clock.now() + LAST_READ_MS);
  if (readingOver.signal.aborted) await reading;
}

/**
 * Reads `source` as fast as `handler` can take it. On a stop signal it finishes the batch in hand, commits it, leaves
 * the group and resolves, as it does once a finite source is drained. It rejects on a mistake in the set-up, or an error from the source.
 */
export async function consume<Item>(options: ConsumeOptions<Item>): Promise<void> {
  const { source } = options;
  if (typeof source?.read !== "function") throw new TypeError("consume needs a source, such as kinesisSource().");
  const maxQueuedBytes = requireAtLeast("maxQueuedBytes", options.maxQueuedBytes ?? DEFAULT_QUEUED_BYTES, 1);
  const listShards = () =>
    (source.shards?.() ?? []).map((shard) => ({ ...shard, failing: dispatcher.pending.failing(shard.id) }));
  const reporter: Reporter = new Reporter(options, listShards);
  const { ref, clock, random, emit } = reporter;
  const collections = observeGarbageCollection();
  const dispatcher: Dispatcher<Item> = new Dispatcher(options, {
    clock,
    random,
    emit,
    intervalMs: () => reporter.limits.batchIntervalMs,
    report: (batch) => reporter.report(batch),
    gcMs: collections.ms,
  });

  const stopping = new AbortController();
  const { signal } = stopping;
  function stop(): void {
    stopping.abort();
    void dispatcher.finishBatch();
  }
  const loop: Loop<Item> = {
    reporter,
    dispatcher,
    queue: [],
    busyUntil: 0,
    changes: new ConditionVariable(clock, signal),
    signal,
  };
  reporter.onLimits = loop.changes.notifyAll;
  reporter.sourceFault = () => source.fault?.();

  // Collections are timed by the host's clock, and mean nothing beside the times of another.
  if (!options.clock) collections.start();
  const stopListening = onStopSignal(options.signal, stop);
  let opened: Source<Item> | undefined;
  try {
    await source.open?.({
      ...ref,
      clock,
      random,
      emit,
      signal,
      shardsChanged: reporter.checkShards,
      finishBatch: (shard) => dispatcher.finishBatch(shard),
      isStalled: () => dispatcher.watchdog.isStalled,
      safeRate: (shard) => reporter.inForce.safeRate(shard),
    });
    opened = source;
    await reporter.start();
    await runLoop(loop, source, maxQueuedBytes, stop);
  } finally {
    stop();
    stopListening(dispatcher.watchdog.hungCalls > 0);
    collections.stop();
    await Promise.all([reporter.close({ done: loop.isDone }), opened?.close?.()]);
  }
}
