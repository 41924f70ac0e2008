import type { Limits } from "../shared/contract/limits.ts";
import { split } from "../shared/control/split.ts";
import { sum } from "../shared/numbers.ts";
import type { Grant, ShardState } from "./source.ts";

export const grantOf = ({ maxRecords, shards, batchIntervalMs }: Limits): Grant => ({
  maxRecords,
  shards: new Map(Object.entries(shards)),
  intervalMs: batchIntervalMs,
});

/** `grant` cut to `most` records, divided as the service would. No shard gets more than it had. */
export function cutTo(grant: Grant, most: number, states: ShardState[], turn: number): Grant {
  if (most >= grant.maxRecords) return grant;
  if (states.length === 0) return { ...grant, maxRecords: most };
  const shards = states.filter(({ id }) => grant.shards.has(id));
  const caps = shards.map(({ id }) => grant.shards.get(id)?.maxRecords ?? 0);
  const records = Math.min(most, sum(caps));
  const shares = split({ records, shards, caps, floor: 0, intervalMs: grant.intervalMs, turn });
  return {
    ...grant,
    maxRecords: records,
    shards: new Map(shards.map(({ id }, index) => [id, { ...grant.shards.get(id), maxRecords: shares[index] ?? 0 }])),
  };
}
