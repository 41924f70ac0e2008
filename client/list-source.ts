import type { Source } from "./source.ts";

/** A source for a test, or for a job whose records are all in memory. `consume` ends once they are done. */
export function listSource<Item>(records: readonly Item[]): Source<Item> {
  let taken = 0;
  return {
    shards: () => [{ id: "list", lagRecords: records.length - taken }],
    isDrained: () => taken === records.length,
    read({ shards }) {
      const from = taken;
      taken = Math.min(records.length, from + (shards.get("list")?.maxRecords ?? 0));
      return [
        { shard: "list", records: records.slice(from, taken), position: (index) => `${from + index}`, commit() {} },
      ];
    },
  };
}
