// Stands in for an event source mapping on Kinesis, by the rules in Lambda's developer guide:
//
// - A shard's records go to the function in order, one batch at a time for each unit of the parallelization factor.
// - An error or a timeout sends the whole batch again, or its halves if the mapping bisects.
// - Any answer is a success, unless the mapping reports batch item failures. Then it retries from the lowest one named.
// - An instance serves one invocation at a time, is frozen between them, and is replaced after a timeout.
import type { BatchResponse, KinesisEvent, KinesisHandler } from "../../client/index.ts";
import type { Clock } from "../../shared/clock.ts";
import type { Random } from "../../shared/simulation/random.ts";
import type { VirtualClock } from "./clock.ts";

type EventRecord = KinesisEvent["Records"][number];

const POLL_MS = 1000;
const INVOKE_MS = 10;
/** The guide gives no figure for this. */
const RETRY_MS = 200;
const SEQUENCE_PREFIX = "4959033827149025660855969253836157109592157598";

export function eventRecord(shard: string, index: number, data: string | Uint8Array, arrivedAt: number): EventRecord {
  const sequenceNumber = SEQUENCE_PREFIX + String(index).padStart(10, "0");
  return {
    kinesis: {
      partitionKey: `key-${index}`,
      sequenceNumber,
      data: Buffer.from(data).toString("base64"),
      approximateArrivalTimestamp: arrivedAt / 1000,
    },
    eventID: `${shard}:${sequenceNumber}`,
    eventSourceARN: "arn:aws:kinesis:us-east-1:111111111111:stream/orders",
  };
}

/** The records that one poller has yet to deliver. */
export interface Undelivered {
  count(): number;
  first(count: number): EventRecord[];
  remove(count: number): void;
}

export interface MappingOptions {
  batchSize?: number;
  timeoutMs?: number;
  /** The share of invocations that get a new instance although a warm one is free. */
  coldShare?: number;
  reportBatchItemFailures?: boolean;
  bisects?: boolean;
}

interface Outcome {
  response?: BatchResponse;
  error?: unknown;
  timedOut?: true;
}

/** `newHandler` starts an instance of the function, whose timers must be those of the clock that it is given. */
export function createMapping(
  clock: VirtualClock,
  random: Random,
  newHandler: (clock: Clock) => KinesisHandler,
  { batchSize = 100, timeoutMs = 60_000, coldShare = 0, reportBatchItemFailures = true, bisects }: MappingOptions,
) {
  const warm: ReturnType<typeof newInstance>[] = [];

  function newInstance() {
    const timers = new Set<() => void>();
    function setTimer(wake: () => void, ms: number) {
      const cancel: () => void = clock.setTimer(() => timers.delete(cancel) && wake(), ms);
      timers.add(cancel);
      return () => timers.delete(cancel) && cancel();
    }
    return { handler: newHandler({ now: clock.now, setTimer }), timers };
  }

  /** How many of the records are done. */
  async function invoke(Records: EventRecord[]): Promise<number> {
    const [reused] = random.chance(coldShare) ? [] : warm.splice(Math.floor(random.uniform() * warm.length), 1);
    const instance = reused ?? newInstance();
    const startedAt = clock.now();
    const context = { getRemainingTimeInMillis: () => startedAt + timeoutMs - clock.now() };
    let cancel = () => {};
    const outcome = await new Promise<Outcome>((resolve) => {
      cancel = clock.setTimer(() => resolve({ timedOut: true }), timeoutMs);
      instance.handler({ Records }, context).then(
        (response) => resolve({ response }),
        (error) => resolve({ error }),
      );
    });
    cancel();
    mapping.invocations.push({ ...outcome, billedMs: clock.now() - startedAt });
    mapping.leftRunning += instance.timers.size;
    instance.timers.clear();
    if (!outcome.timedOut) warm.push(instance);
    if (!outcome.response) return 0;
    const named = reportBatchItemFailures ? outcome.response.batchItemFailures : [];
    const places = named.map(({ itemIdentifier }) =>
      Records.findIndex(({ kinesis }) => kinesis.sequenceNumber === itemIdentifier),
    );
    return Math.max(0, Math.min(Records.length, ...places));
  }

  const mapping = {
    invocations: [] as (Outcome & { billedMs: number })[],
    /** Timers that an instance left running when it froze. */
    leftRunning: 0,
    async poll(records: Undelivered, signal: AbortSignal): Promise<void> {
      /** The sizes of the batches to be retried, in order. A retry takes in no newer records. */
      const retries: number[] = [];
      while (!signal.aborted) {
        const size = retries.shift() ?? Math.min(batchSize, records.count());
        const done = size > 0 ? await invoke(records.first(size)) : 0;
        records.remove(done);
        const left = size - done;
        const halves = [left >> 1, left - (left >> 1)];
        if (left > 0) retries.unshift(...(bisects && done === 0 && left > 1 ? halves : [left]));
        await clock.sleep(left > 0 ? RETRY_MS : records.count() > 0 ? INVOKE_MS : POLL_MS);
      }
    },
  };
  return mapping;
}
