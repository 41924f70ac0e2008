// One instance of the function. Each shard is a worker, whichever instances serve it.
import { LRUCache } from "lru-cache";
import { groupBy } from "../../shared/lists.ts";
import { sumBy } from "../../shared/numbers.ts";
import { unpackAll } from "../kinesis/aggregates.ts";
import type { KinesisRecord } from "../kinesis/options.ts";
import { chooseMode } from "../options.ts";
import { type BatchResponse, decodeEvent, findStreamName, type KinesisEvent, type LambdaContext } from "./event.ts";
import type { ResolvedOptions } from "./options.ts";
import { ShardWorker } from "./shard-worker.ts";

/** The end of the function's time is kept for an aborted handler to end, and for the last report. */
const RESERVE = { share: 0.3, mostMs: 5000 };
/** No record is handled while a report is under way, so one that is lost is not waited for long. */
const REQUEST_TIMEOUT = { share: 0.25, mostMs: 1000 };
/** What an instance may keep of its shards' last deliveries. The smallest function has 128 MB. */
const MAX_KEPT_BYTES = 24 * 1024 * 1024;
const RECORD_OVERHEAD_BYTES = 300;

const portion = (totalMs: number, { share, mostMs }: typeof RESERVE) => Math.max(1, Math.min(mostMs, share * totalMs));

const unfinishedError = ({ shard, sequenceNumber }: KinesisRecord): Error =>
  new Error(
    `Record ${sequenceNumber} of ${shard} is not done, so the whole batch fails, and Lambda sends it again. To repeat ` +
      "only what is left, give the mapping ReportBatchItemFailures and lambdaHandler reportBatchItemFailures: true.",
  );

export function createInstance(options: ResolvedOptions) {
  const kept = new LRUCache<string, ShardWorker>({ maxSize: MAX_KEPT_BYTES });

  return async (event: KinesisEvent, context: LambdaContext): Promise<BatchResponse> => {
    const decoded = decodeEvent(event);
    const records = options.unpackAggregates === false ? decoded : unpackAll(decoded);
    const timeLeftMs = context.getRemainingTimeInMillis();
    const stream =
      options.stream ??
      process.env.HEADGATE_STREAM ??
      (chooseMode(options) === "off" ? undefined : findStreamName(event));
    const timeoutMs = options.timeoutMs ?? portion(timeLeftMs, REQUEST_TIMEOUT);
    const batchItemFailures: BatchResponse["batchItemFailures"] = [];

    // Lambda puts only one shard in an event. A test event may have more.
    for (const [shard, delivered] of groupBy(records, (record) => record.shard)) {
      const key = `${event.Records[0]?.eventSourceARN} ${shard}`;
      const worker = kept.get(key) ?? new ShardWorker(shard, { ...options, stream, timeoutMs });
      // It is out of the cache while it works, so that no two invocations ever share it.
      kept.delete(key);
      await worker.work(delivered, context.getRemainingTimeInMillis() - portion(timeLeftMs, RESERVE));
      kept.set(key, worker, { size: sumBy(delivered, ({ data }) => data.length + RECORD_OVERHEAD_BYTES) });

      const { next } = worker.backlog;
      if (next && !options.reportBatchItemFailures) throw unfinishedError(next);
      if (next) batchItemFailures.push({ itemIdentifier: next.sequenceNumber });
      worker.backlog.acknowledge();
    }
    return { batchItemFailures };
  };
}
