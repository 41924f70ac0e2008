// The shards that a worker has stopped reading. Its reports no longer tell, yet each of them still needs a reader.
import { MAX_SHARDS, type Shard } from "../contract/report.ts";

export interface Release {
  id: string;
  at: number;
  /** It was read to its end, as opposed to dropped from the worker's reports. */
  finished?: true;
}

/** What a report at `at` that names `after` lets go of, when the one before it named `before`. */
export function releasesBetween(before: readonly Shard[], after: readonly Shard[], at: number): Release[] {
  if (before.every(({ id, state }, index) => id === after[index]?.id && state === after[index].state)) return [];
  const named = new Map(after.map((shard) => [shard.id, shard]));
  return before.flatMap(({ id, state }): Release | [] => {
    if (state === "finished") return [];
    if (!named.has(id)) return { id, at };
    return named.get(id)?.state === "finished" ? { id, at, finished: true } : [];
  });
}

/** The latest release of each shard. Joining the same ones twice changes nothing. */
export function joinReleases(older: readonly Release[], newer: readonly Release[]): Release[] {
  const again = new Set(newer.map(({ id }) => id));
  return [...older.filter(({ id }) => !again.has(id)), ...newer].slice(-MAX_SHARDS);
}
