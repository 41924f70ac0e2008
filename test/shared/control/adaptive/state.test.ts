import { describe, expect, test } from "vitest";
import { learnedCost } from "../../../../shared/control/control.ts";
import { byId, worker } from "../worker.ts";

/** Each state was stored by version 0.1.0, whose answer to the next report was `rate`. */
const STORED = {
  "a steady worker": {
    state:
      "RY4GhkEgAADC5gAAAAAAAAAAAAAAAAAAP7+9A71jCohIdV1ARg2sAD2FfJhDae0URPNPwQAAAACAAAAAR3S228MGilEAAAAAAAAAAEQA0L8AAAAAAAAAAAAAAAAAAAAAAAAAAENBildE6+CiAAAAALv/aGlHgmlHQ51oxwAAAAA+NujcRd+URwAAAAA/dHtDAAAAAAAAAAA5sMMBPV0Ud0IMP789RR2Bv4AAAD+AAAAAAAAAQiAAAAAAAAAAAAAAAAAAAA==",
    granted: 4545,
    report: { records: 9089, processingMs: 2044, shards: byId([{ records: 9089, lagRecords: 248_188 }]) },
    rate: 4383,
  },
  "a worker that has just slowed down, behind a queue": {
    state:
      "RNtRIUCAAABFKdAAQAAAAEaN0AAAAAAAQBZfKr2P3HNItODgRg24AD0KWXpDRCBzRPNQkwAAAACAAAAAR2/jqsNT9UwAAAAAAAAAAEO9jHIAAAAAAAAAAAAAAAAAAAAAAAAAAENCznBE8ZS3AAAAALrsOBBHcRBXwJUQmgAAAAA8SftnRaTP6wAAAAA/N/GxAAAAAAAAAAA5lYGyPV1EmkIgAAA+DgwXv4AAAD+AAAAAAAAAQmwAAAAAAAAAAAAAAAAAAEYN0ABFk2gARPoAAA==",
    granted: 175,
    report: { records: 9076, processingMs: 4439, schedulingDelayMs: 2717 },
    rate: 182,
  },
  "a worker with a task per shard": {
    state:
      "RY3NAUEgAADC6gAAAAAAAAAAAAAAAAAAP7lJRL1jCohIefUARg14AD2DsahDEd3xRPMJlwAAAACAAAAARz40ZsLTO0AAAAAAAAAAAEQD490AAAAAAAAAAAAAAAAAAAAAAAAAAELzrTdE63ckAAAAALv8WeJHRFDlQy5CrQAAAAA95JYkReduuAAAAAA/eAJJAAAAAAAAAAA5rz3iPV4dlkIMUls9Rf9dQMAAAD+sx94AAAAAQiAAAAAAAAAAAAAAAAAAAA==",
    granted: 4538,
    report: { records: 6787, processingMs: 2041, shards: byId([{ records: 4537 }, { records: 2250 }]) },
    rate: 4389,
  },
  "a worker whose batches have all failed": {
    state: "RDuAAD+MzM3E7YAAAAAAAAAAAAAAAAAA",
    granted: 750,
    report: { records: 1500, processingMs: 100, failed: true },
    // That version halved the rate at each failure.
    rate: 750,
  },
};

function resume({ state, granted }) {
  const resumed = worker({}, { intervalMs: 2000 });
  resumed.control = { estimator: "adaptive", state, rate: granted, turn: 41 };
  return resumed;
}

describe("a state of version 1", () => {
  test.each(Object.entries(STORED))("carries on where it left off: %s", (_, stored) => {
    const { rate, failed } = resume(stored).report(stored.report);
    expect(failed).toBeUndefined();
    expect(Math.abs(rate / stored.rate - 1)).toBeLessThan(0.05);
  });

  test("keeps its cost and its kind of worker", () => {
    const { fixedMs, perRecordMs } = learnedCost(resume(STORED["a steady worker"]).control);
    expect(fixedMs).toBeCloseTo(231, 0);
    expect(perRecordMs).toBeCloseTo(0.189, 2);
    const stored = STORED["a worker with a task per shard"];
    expect(resume(stored).report(stored.report).reason).toContain("in a task per shard");
  });
});
