import type { Shard } from "./report.ts";

export interface Lag {
  lagRecords?: number;
  lagMs?: number;
}

/** Records behind on all the shards, and the age of the one furthest behind. Each is missing if no shard tells. */
export function lagOf(shards: readonly Shard[]): Lag {
  const lag: Lag = {};
  for (const { lagRecords, lagMs } of shards) {
    if (lagRecords !== undefined) lag.lagRecords = (lag.lagRecords ?? 0) + lagRecords;
    if (lagMs !== undefined) lag.lagMs = Math.max(lag.lagMs ?? 0, lagMs);
  }
  return lag;
}
