import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { pid } from "../../../shared/control/pid.ts";
import { withDefaults } from "../../../shared/control/policy.ts";
import { worker } from "./worker.ts";

const { cases } = JSON.parse(readFileSync(new URL("../../fixtures/spark/pid-vectors.json", import.meta.url), "utf8"));

test.each(cases)(
  "it answers as Spark does, to the last digit: $name",
  ({ name, batchIntervalMs, minRate, batches, ...gains }) => {
    const policy = withDefaults({ estimator: "pid", minRate, pid: gains });
    let state;
    const rates = batches.map(([completedAt, records, processingMs, schedulingDelayMs]) => {
      const estimate = pid.estimate(
        state,
        { completedAt, batchIntervalMs, records, processingMs, schedulingDelayMs, shards: [] },
        policy,
      );
      state = estimate.state;
      return estimate.rate ?? null;
    });
    expect(rates).toEqual(batches.map((batch) => batch[4]));
  },
);

test("a cap applies afterwards, and does not feed back", () => {
  const capped = worker({ estimator: "pid", maxRatePerWorker: 500, pid: { proportional: 0.5 } });
  expect(capped.run(5, (records) => records / 8)).toMatchObject({ rate: 500, limitedBy: "maxRatePerWorker" });
  expect(capped.control.rate).toBe(8000);
});
