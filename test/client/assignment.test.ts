import { expect, test } from "vitest";
import { evenShare, rosterPauseMs } from "../../client/kinesis/assignment.ts";

/** `owners` has each shard's. */
const rosterOf = (owners) => ({
  shards: new Map(owners.map((owner, index) => [`${index}`, { owner }])),
  sessions: new Map(owners.map((owner) => [owner, {}])),
});

test("in a rolling upgrade from format 1, the new workers take every shard that the old ones do not hold", () => {
  const roster = rosterOf(["old", "old", "older", "older", "new", "new", undefined, undefined]);
  const ready = [...roster.shards.keys()].map((id) => ({ id }));
  const old = ["old", "older"].map((owner) => ({ owner, format: 1 }));
  expect(evenShare({ owner: "new" }, old, ready, roster)).toBe(4);
  expect(evenShare({ owner: "new" }, [...old, { owner: "newer", format: 2 }], ready, roster)).toBe(2);
});

test("110 workers on 1,000 shards read their group every 11 s, and a few workers as often as they like", () => {
  const spread = (workers, length) => rosterOf(Array.from({ length }, (_, shard) => `worker-${shard % workers}`));
  expect(rosterPauseMs(spread(110, 1000))).toBe(11_000);
  expect(rosterPauseMs(spread(10, 100))).toBeLessThan(200);
});
