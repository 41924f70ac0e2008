// One side of the demo: a database, with billing and a backfill that write to it.
import { type ConsumeOptions, consume, type Source } from "../../client/index.ts";
import { type Clock, sleep } from "../../shared/clock.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { Database } from "./database.ts";
import { type Act, BACKFILL, BILLING, type SideReading, STREAM } from "./story.ts";

const BACKFILL_ROWS_EACH = 10_000_000;
const PLAIN_LOOP = { rows: 500, idleMs: 500 };

/** One worker's shard. Its records are only counted. */
interface Shard {
  group: string;
  id: string;
  arrived(): number;
  stored: number;
}

/** Reads a shard into a database until `signal` aborts. */
export type Reader = (shard: Shard, database: Database, signal: AbortSignal) => Promise<void>;

export const plainReader =
  (clock: Clock): Reader =>
  async (shard, database, signal) => {
    while (!signal.aborted) {
      const rows = Math.min(PLAIN_LOOP.rows, shard.arrived() - shard.stored);
      await database.write(rows);
      shard.stored += rows;
      if (rows < PLAIN_LOOP.rows) await sleep(clock, PLAIN_LOOP.idleMs);
    }
  };

function shardSource(shard: Shard): Source<number> {
  let taken = 0;
  return {
    shards: () => [{ id: shard.id, lagRecords: shard.arrived() - taken }],
    read({ shards }) {
      const count = Math.min(shard.arrived() - taken, shards.get(shard.id)?.maxRecords ?? 0);
      const records = Array.from({ length: count }, () => taken++);
      return [{ shard: shard.id, records, commit() {} }];
    },
  };
}

export const headgateReader =
  (connection: Pick<ConsumeOptions<number>, "url" | "fetch" | "clock">): Reader =>
  (shard, database, signal) =>
    consume({
      ...connection,
      stream: STREAM,
      group: shard.group,
      worker: `${shard.group}-${shard.id}`,
      source: shardSource(shard),
      async handler({ length }) {
        await database.write(length);
        shard.stored += length;
      },
      signal,
    });

export function startSide(read: Reader, clock: Clock, first: Act, signal: AbortSignal) {
  const database = new Database(clock, first.capacity);
  const running: Promise<void>[] = [];
  function startGroup({ group, workers }: typeof BACKFILL, arrived: () => number): Shard[] {
    const shards = Array.from({ length: workers }, (_, index) => ({ group, id: `${index + 1}`, arrived, stored: 0 }));
    running.push(...shards.map((shard) => read(shard, database, signal)));
    return shards;
  }
  const startedAt = clock.now();
  const msPerArrival = (SECOND_MS * BILLING.workers) / BILLING.arrivalsASecond;
  const billing = startGroup(BILLING, () => Math.floor((clock.now() - startedAt) / msPerArrival));
  let backfill: Shard[] = [];
  /** The backfill's total at each of the last few readings. A single second would show each batch as a spike. */
  const totals = [0, 0, 0];

  return {
    begin({ capacity, hasBackfill }: Act): void {
      database.capacity = capacity;
      if (hasBackfill && backfill.length === 0) backfill = startGroup(BACKFILL, () => BACKFILL_ROWS_EACH);
    },
    /** To be called once a second. */
    takeReading(): SideReading {
      const total = sumBy(backfill, ({ stored }) => stored);
      totals.push(total);
      return {
        appMs: Math.round(database.appMs),
        billingLagMs: msPerArrival * maxBy(billing, (shard) => shard.arrived() - shard.stored),
        backfillRate: Math.round((total - (totals.shift() ?? 0)) / totals.length),
      };
    },
    /** Once `signal` has aborted, waits for the workers to finish what they have in hand. */
    async finish(): Promise<void> {
      database.capacity = Number.MAX_SAFE_INTEGER;
      await Promise.all(running).finally(() => database.close());
    },
  };
}
