// Each way to use Headgate, as its manual shows it.
import { consume, createClient, createPacer, lambdaHandler, type Source } from "../../client/index.ts";
import { type Clock, sleep } from "../../shared/clock.ts";
import { deliverEvents, type Job, pushChunks, type Runner, storeWaiting } from "./job.ts";
import type { WorkerKind } from "./world.ts";

function shardSource({ shards }: Job): Source<number> {
  const readers = shards.map((shard) => ({ shard, taken: shard.committed }));
  return {
    shards: () => readers.map(({ shard, taken }) => ({ id: shard.id, lagRecords: shard.arrived - taken })),
    read: (request) =>
      readers.map((reader) => {
        const { shard, taken: from } = reader;
        const count = Math.min(shard.arrived - from, request.shards.get(shard.id)?.maxRecords ?? 0);
        reader.taken += count;
        const commitPart = (done: number) => {
          shard.committed = Math.max(shard.committed, from + done);
        };
        const records = new Array<number>(count).fill(0).map((_, index) => from + index);
        return { shard: shard.id, records, commit: () => commitPart(count), commitPart };
      }),
  };
}

const runConsume: Runner = (job) =>
  consume({ ...job.options, source: shardSource(job), signal: job.signal, handler: ({ length }) => job.write(length) });

const runPacer: Runner = async (job) => {
  const pacer = await createPacer(job.options);
  await pushChunks(job, (records) => pacer.acquire(records, () => job.write(records)));
  await pacer.close();
};

const runLambda: Runner = (job) =>
  deliverEvents(job, (clock: Clock) =>
    lambdaHandler({ ...job.options, clock, reportBatchItemFailures: true, handler: ({ length }) => job.write(length) }),
  );

const runHttpLoop: Runner = async (job) => {
  const { options, shards, signal, random } = job;
  const { clock, stream, group, worker, batchIntervalMs } = options;
  const api = createClient(options).group(stream, group);
  let maxRecords = 0;
  while (!signal.aborted) {
    const startedAt = clock.now();
    const batch = await storeWaiting(job, maxRecords);
    const lags = Object.fromEntries(shards.map(({ id, lag }) => [id, { lagRecords: lag }]));
    const limits = await api
      .report({ ...batch, worker, batchIntervalMs, elastic: true, shards: lags })
      .catch(() => undefined);
    maxRecords = limits?.maxRecords ?? maxRecords;
    await sleep(clock, startedAt + batchIntervalMs * random.between(1, batch.failed ? 1.5 : 1.01) - clock.now());
  }
  await api.leave(worker).catch(() => {});
};

export const HEADGATE: Record<WorkerKind, Runner> = {
  consume: runConsume,
  pacer: runPacer,
  lambda: runLambda,
  http: runHttpLoop,
};
