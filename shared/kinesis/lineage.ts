import type { Shard } from "../contract/report.ts";
import type { KinesisShard } from "./shards.ts";

/** Marks as waiting each shard whose parent the worker is still reading, or waiting to read. */
export const withChildrenWaiting = (shards: Shard[], known: ReadonlyMap<string, KinesisShard>): Shard[] => {
  const unfinished = new Set(shards.filter(({ state }) => state !== "finished").map(({ id }) => id));
  return shards.map((shard) =>
    !shard.state && known.get(shard.id)?.parents.some((parent) => unfinished.has(parent))
      ? { ...shard, state: "waiting" }
      : shard,
  );
};
