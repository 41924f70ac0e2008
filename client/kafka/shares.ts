// Takes each partition's share of a batch from its buffer. A share may be larger than a buffer, so this also waits for
// records that the broker is known to have.
import type { ConditionVariable } from "../clock.ts";
import type { ReadRequest, SourceContext } from "../source.ts";
import type { KafkaRecord } from "./options.ts";
import type { Partition } from "./partition.ts";

/** The wait ends after this part of the interval, or once no record has come for this long. */
const WAIT = { intervalShare: 0.9, silenceMs: 250 };

export interface Share {
  partition: Partition;
  records: KafkaRecord[];
  bytes: number;
  maxRecords: number;
  maxBytes: number;
}

const expectsMore = ({ partition, records, bytes, maxRecords, maxBytes }: Share): boolean =>
  partition.isHeld && partition.hasUnfetched && records.length < maxRecords && bytes < maxBytes;

/** `arrivals` is notified when the buffers have been added to. */
export async function takeShares(
  partitions: Partition[],
  request: ReadRequest,
  arrivals: ConditionVariable,
  { clock, signal }: SourceContext,
) {
  const shares = partitions.map((partition): Share => {
    const maxRecords = request.shards.get(partition.id)?.maxRecords ?? 0;
    return {
      partition,
      records: [],
      bytes: 0,
      maxRecords,
      maxBytes: (request.maxBytes * maxRecords) / request.maxRecords,
    };
  });
  const deadline = clock.now() + WAIT.intervalShare * request.intervalMs;
  let [open, lastTakenAt] = [shares, clock.now()];
  while (!signal.aborted) {
    for (const share of open) {
      const { partition, records, bytes, maxRecords, maxBytes } = share;
      const countBefore = records.length;
      share.bytes += partition.take(records, maxRecords, maxBytes - bytes, clock.wallTime());
      if (records.length > countBefore) lastTakenAt = clock.now();
    }
    open = open.filter(expectsMore);
    const until = Math.min(deadline, lastTakenAt + WAIT.silenceMs);
    if (open.length === 0 || clock.now() >= until) break;
    await arrivals.wait(until);
  }
  return shares;
}
