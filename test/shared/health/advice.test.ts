// Situations in which the advice once did harm, or the status hid trouble. test/simulation/advice.test.ts has more.
import { expect, test } from "vitest";
import { everFound, everyMinute, FULL, fallingBehind, findingOf, HEARTBEAT, judged, shardsOf } from "./script.ts";

const workers = (count, scriptOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`w${index}`, scriptOf(index)]));

test("no worker is taken from a group with one partition that is hot, whether or not that is behind yet", () => {
  const light = () => ({ records: 500, processingMs: 1150 });
  for (const hot of [fallingBehind, () => ({ records: 1700, processingMs: 3900 })]) {
    const statuses = everyMinute(
      workers(16, (index) => (index === 0 ? hot : light)),
      { minutes: 25 },
    );
    expect(new Set(statuses.map(({ figures }) => figures.workersNeeded))).toEqual(new Set([16]));
  }
  expect(
    judged(
      workers(16, () => light),
      { minutes: 25 },
    ).figures.workersNeeded,
  ).toBeLessThan(8);
});

test("a count that grows is lag, although records from the future give an age of 0", () => {
  expect(judged((minute) => ({ ...fallingBehind(3 * minute), lagMs: 0 }))).toMatchObject({ health: "critical" });
  expect(everFound(() => ({ lagRecords: 900, lagMs: 0 }))).toEqual([]);
});

test("a worker that has never read is ok only if it knows that there is nothing to read", () => {
  const idle = (shards) => () => ({ ...HEARTBEAT, shards });
  expect(judged(idle([])).health).toBe("unknown");
  expect(judged(idle([{ id: "0" }])).health).toBe("unknown");
  expect(judged({ w1: () => ({}), w2: idle([{ id: "0" }]) }).health).toBe("unknown");
  expect(judged(idle([{ id: "0", lagRecords: 0 }])).health).toBe("ok");
  expect(judged({ w1: () => ({}), spare: idle([]) }).health).toBe("ok");
});

/** Six shards that each get 100 records a batch. The first has `lagAt` waiting, and takes whatever room is left. */
const oneBehind = (lagAt, recordsAt) => (minute) => {
  const shards = shardsOf(6, (index) =>
    index === 0
      ? { records: recordsAt(minute), lagRecords: Math.round(lagAt(minute)) }
      : { records: 100, lagRecords: 0 },
  );
  const records = 500 + recordsAt(minute);
  return { records, processingMs: 2.3 * records, shards };
};

test("a shard that is the last to drain, or that catches up after a skipped record, has no hot key", () => {
  const draining = (minute) => Math.max(0, 100_000 - 16_800 * minute);
  expect(everFound(oneBehind(draining, (minute) => (draining(minute) > 0 ? 1500 : 100)))).not.toContain("skew");
  const stuckFor = 40;
  const skipped = (minute) => Math.max(0, 1200 * Math.min(minute, stuckFor) - 16_800 * Math.max(0, minute - stuckFor));
  const records = (minute) => (minute <= stuckFor ? 0 : skipped(minute) > 0 ? 1500 : 100);
  expect(everFound(oneBehind(skipped, records), { minutes: 46 })).not.toContain("skew");
  expect(
    everFound(
      oneBehind(
        (minute) => 5000 * minute,
        () => 1500,
      ),
    ),
  ).toContain("skew");
});

test("the workers that are advised leave room for the one that is dealt the most shards", () => {
  const behind = (worker) => (minute) => ({
    ...FULL,
    shards: shardsOf(4, (index) => ({ id: `${worker}-${index}`, records: 500, lagRecords: Math.round(2000 * minute) })),
  });
  const status = judged(workers(3, behind));
  expect(status.figures.workersNeeded).toBe(6);
  expect(findingOf(status, "under-provisioned").remedy).toBe("Go from 3 workers to 6 to catch up in 30 minutes.");
});

test("where a limit or the shards stand in the way, the remedy says so, and agrees with the figure", () => {
  const limited = judged((minute) => ({ ...fallingBehind(minute), limitedBy: { budget: "database" } }));
  expect(findingOf(limited, "under-provisioned").remedy).toContain('only once the limit "budget:database" has room');
  const oneShard = judged(fallingBehind);
  expect(findingOf(oneShard, "under-provisioned").remedy).toContain("Each shard already has a worker of its own.");
  expect([limited, oneShard].map(({ figures }) => figures.workersNeeded)).toEqual([1, 1]);
});

test("an age that climbs with nothing read may be a producer that has stopped", () => {
  const { remedy } = findingOf(
    judged((minute) => ({ ...HEARTBEAT, lagMs: 60_000 * minute })),
    "stalled",
  );
  expect(remedy).toContain("if the producer has stopped");
});

test("lag that clears within its minute is that minute's lag, as a count and as an age", () => {
  const { series, figures } = judged((minute) => (minute > 3.2 && minute < 3.6 ? { lagRecords: 77_596 } : {}), {
    minutes: 5,
  });
  const [peak, ...others] = series.filter(({ lagRecords }) => lagRecords > 0);
  expect([peak.lagRecords, others, figures.lagRecords]).toEqual([77_596, [], 0]);
  expect(peak.lagMs).toBeGreaterThan(10_000);
  expect(peak.lagMs).toBeLessThanOrEqual(60_000);
});
