import fc from "fast-check";
import { expect, test } from "vitest";
import { NEW_MEMBER, observeReport, plannedRate } from "../../../shared/sink/member.ts";
import { joinRound, NO_ROUND, nextRound } from "../../../shared/sink/round.ts";
import { storedRound } from "../../../shared/store/formats/sink.ts";

const batch = fc.record({
  /** The share of its limit that the worker reads. */
  used: fc.constantFrom(0, 0.01, 1, 1, 1),
  processingMs: fc.constantFrom(0, 1, 200, 900, 3000, 60_000),
  failed: fc.constantFrom(false, false, true),
  lag: fc.constantFrom({}, { lagRecords: 0 }, { lagRecords: 1e9 }, { lagRecords: 1e9 }, { lagMs: 1e6 }),
});
const spells = fc.array(fc.tuple(fc.integer({ min: 1, max: 30 }), fc.array(batch, { minLength: 1, maxLength: 2 })), {
  minLength: 5,
});

test("whatever the batches, every round can be stored, and gives each worker a finite rate", () => {
  const phases = new Set();
  const property = fc.property(fc.integer({ min: 1, max: 5 }), spells, (workers, spells) => {
    const peers = Array.from({ length: workers }, (_, index) => ({
      ...{ holder: `${index}holder`, group: "orders/billing", priority: 0, intervalMs: 1000, batchMs: 1000 },
      ...{ member: NEW_MEMBER, isHeard: true },
    }));
    let [round, now] = [NO_ROUND, 0];
    for (const batches of spells.flatMap(([length, each]) => Array(length).fill(each))) {
      now += 1000;
      for (const [index, peer] of peers.entries()) {
        const { used, lag, ...measured } = batches[index % batches.length];
        const { plan, lastSpeed } = peer.member;
        const capped = plan && plannedRate(plan, lastSpeed);
        expect(Number.isFinite(capped ?? 0)).toBe(true);
        const rate = Math.max(1, Math.min(capped ?? Infinity, 5000));
        const records = Math.floor(used * rate);
        const times = { completedAt: now, batchIntervalMs: 1000, schedulingDelayMs: 0 };
        const report = { ...measured, ...times, records, shards: [{ id: "a", records, ...lag }] };
        const granted = { rate, maxRecords: Math.floor(rate), limitedBy: rate < 5000 ? "sink" : "estimate" };
        peer.member = observeReport(peer.member, report, granted);
      }
      if (now >= round.dueAt) round = storedRound.decode(storedRound.encode(nextRound(round, peers, now)));
      for (const peer of peers)
        peer.member = joinRound(peer.member, round, peer.holder, { reportedAt: now, intervalMs: 1000 });
      phases.add(round.search.phase);
    }
  });
  fc.assert(property, { numRuns: 500 });
  expect([...phases].sort()).toEqual(["cruise", "cut", "drain", "listen", "off", "probe", "rest"]);
});

test.each(["off", "listen"])(
  "a round in phase %s that falls due with no worker to hear can be stored, with no cap",
  (phase) => {
    const round = nextRound({ ...NO_ROUND, search: { phase }, number: 4 }, [], 1000);
    expect(storedRound.decode(storedRound.encode(round))).toMatchObject({
      number: 5,
      cap: 0,
      search: { phase: "off" },
    });
  },
);
