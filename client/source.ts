import type { Draw } from "../shared/clock.ts";
import type { ShardLimit } from "../shared/contract/limits.ts";
import type { Shard } from "../shared/contract/report.ts";
import type { WorkerRef } from "../shared/contract/values.ts";
import type { SteadyClock } from "./clock.ts";
import type { Emit } from "./events.ts";

export type ShardState = Pick<Shard, "id" | "lagRecords" | "lagMs" | "state">;

/** What may be read for one batch. */
export interface BatchLimits {
  maxRecords: number;
  /** A shard that is missing has no share. A shard with a failing record is missing until that is settled. */
  shards: ReadonlyMap<string, ShardLimit>;
  intervalMs: number;
}

export interface ReadRequest extends BatchLimits {
  /** The room left in memory. */
  maxBytes: number;
}

/** Consecutive records of one shard. */
export interface Page<Item> {
  shard?: string;
  records: Item[];
  bytes?: number;
  /** Called once these records are done, and all of the shard's earlier ones. */
  commit(): unknown;
  /** The same for only the first `count` records, when a failed batch succeeds in parts. */
  commitPart?(count: number): unknown;
  /** Names the record at `index` in events and in the group's status: its offset, say. */
  position?(index: number): string;
  /** False once the shard may have another reader. The page is then dropped. It must be false for later pages too. */
  isHeld?(): boolean;
}

export interface SourceContext extends WorkerRef {
  clock: SteadyClock;
  random: Draw;
  emit: Emit;
  /** Aborts when the loop stops reading. */
  signal: AbortSignal;
  /** Reports the worker's shards now, so that a new shard gets its share without delay. */
  shardsChanged(): void;
  /**
   * Resolves once the handler has none of the shard's records in hand, and what it finished is committed. A handler
   * that takes too long is aborted. To hand a shard over, make `isHeld` false for its pages, and then await this.
   */
  finishBatch(shard: string): Promise<void>;
  /** True while this worker's handler has long failed on everything, so that others had better read its shards. */
  isStalled(): boolean;
  /** The shard's part of the worker's last `fallbackRate`, if the service has given one. See `Source.startRate`. */
  safeRate(shard: string): number | undefined;
}

/** What `consume` reads from. Whatever was read but not committed must be read again after a restart. */
export interface Source<Item> {
  open?(context: SourceContext): unknown;
  /** This worker's shards, as they are now. Without it, only `maxRecords` applies. */
  shards?(): ShardState[];
  /** The rate to read at until the service first answers: the sum of the safe rates that earlier readers stored. */
  startRate?(): number | undefined;
  /** Why the source cannot read, commit or learn its lag just now. The group is not healthy while that lasts. */
  fault?(): string | undefined;
  /** Called at most once an interval, and should return within it. An error ends the loop. */
  read(request: ReadRequest): Page<Item>[] | Promise<Page<Item>[]>;
  /** True once every record that there will ever be has been read. The loop ends when they are all done. */
  isDrained?(): boolean;
  close?(): unknown;
}
