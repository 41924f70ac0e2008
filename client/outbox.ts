// The reports that the service has not yet taken: held because they were no news, or left from a request that failed.
import type { ReportInput, Shard } from "../shared/contract/report.ts";
import type { BatchStats } from "./events.ts";
import type { ShardState } from "./source.ts";

/** Five minutes of 1 s batches. In a longer outage, the oldest are dropped. */
const MAX_REPORTS = 300;
/** To keep a request small, the oldest reports beyond this many rows of shards keep only their totals. */
const MAX_SHARD_ROWS = 4000;
/**
 * If the clock steps back further than this, reports take its new time. The service sees such a step and allows for it.
 */
const FOLLOWED_STEP_MS = 15_000;

export type ReportedShard = ShardState & Pick<Shard, "failing">;

export interface Entry {
  /** Undefined for a heartbeat. */
  batch: BatchStats | undefined;
  shards: ReportedShard[] | undefined;
  completedAt: number;
}

export function toReport({ batch, shards, completedAt }: Entry) {
  const row = ({ id, ...state }: ReportedShard) =>
    [id, { ...(batch && (batch.shards?.get(id) ?? { records: 0 })), ...state }] as const;
  return { records: 0, processingMs: 0, ...batch, completedAt, shards: shards && Object.fromEntries(shards.map(row)) };
}

export class Outbox {
  #entries: Entry[] = [];
  #stamp = 0;

  get size(): number {
    return this.#entries.length;
  }

  add(batch: BatchStats | undefined, shards: ReportedShard[], wallTime: number): Entry {
    if (this.size === 0 && this.#stamp - wallTime > FOLLOWED_STEP_MS) this.#stamp = 0;
    // Always later than the last, since the service takes a report with the same time for a repeat.
    this.#stamp = Math.max(this.#stamp + 1, Math.floor(wallTime));
    const entry = { batch, shards, completedAt: this.#stamp };
    this.#entries.push(entry);
    if (this.size > MAX_REPORTS) this.#entries.shift();
    let rows = 0;
    for (const each of this.#entries.toReversed()) {
      rows += each.shards?.length ?? 0;
      if (rows > MAX_SHARD_ROWS && each !== entry) each.shards = undefined;
    }
    return entry;
  }

  /** All the reports as one request. The latest gives the shards as they are now, since the limits are split by them. */
  toRequest(shardsNow: ReportedShard[]): ReportInput & { completedAt: number } {
    const latest = this.#entries.at(-1);
    if (!latest) throw new Error("There is no report to send.");
    const earlier = this.#entries.slice(0, -1).map((entry) => ({ ...toReport(entry), stages: undefined }));
    return { ...toReport({ ...latest, shards: shardsNow }), earlier };
  }

  /** Forgets the reports up to this time. More may have been added since a request was made. */
  dropUntil(completedAt: number): void {
    this.#entries = this.#entries.filter((entry) => entry.completedAt > completedAt);
  }

  /** After a failed request, only batches are worth sending again. */
  dropHeartbeats(): void {
    this.#entries = this.#entries.filter(({ batch }) => batch);
  }
}
