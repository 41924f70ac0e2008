import { expect, test } from "vitest";
import { settingsSchema } from "../../../shared/contract/policy.ts";
import { withDefaults } from "../../../shared/control/policy.ts";
import { policyAt } from "../../../shared/control/windows.ts";

const HOUR = 3_600_000;
const capAt = (windows, time) =>
  policyAt(withDefaults(settingsSchema.parse({ maxRatePerWorker: 100, windows })), Date.parse(time)).maxRatePerWorker;

const officeHours = {
  recurring: { cron: "0 9 * * MON-FRI", durationMs: 8 * HOUR, timeZone: "America/New_York" },
  maxRatePerWorker: 5,
};

test.each([
  ["just before it opens", "2026-03-06T13:59:59.999Z", 100],
  ["as it opens", "2026-03-06T14:00:00Z", 5],
  ["just before it closes", "2026-03-06T21:59:59.999Z", 5],
  ["as it closes", "2026-03-06T22:00:00Z", 100],
  ["on Saturday", "2026-03-07T15:00:00Z", 100],
  ["an hour earlier once the clocks have changed", "2026-03-09T13:00:00Z", 5],
  ["back in the week before", "2026-03-02T13:30:00Z", 100],
])("a recurring window keeps local time: %s", (_, time, cap) => {
  expect(capAt([officeHours], time)).toBe(cap);
});

test("a recurring window may run past midnight, and may end for good", () => {
  const nights = {
    recurring: { cron: "0 22 * * *", durationMs: 6 * HOUR, timeZone: "Asia/Kolkata" },
    until: "2026-07-01T00:00:00Z",
    maxRatePerWorker: 900,
  };
  expect(capAt([nights], "2026-06-02T03:00:00+05:30")).toBe(900);
  expect(capAt([nights], "2026-07-02T03:00:00+05:30")).toBe(100);
});

test("of two windows that overlap, the later in the list wins", () => {
  const sale = { from: "2026-03-06T00:00:00Z", until: "2026-03-07T00:00:00Z", maxRatePerWorker: 7000 };
  expect(capAt([officeHours, sale], "2026-03-06T15:00:00Z")).toBe(7000);
});

test.each([
  [{ cron: "9am" }, "cron"],
  [{ cron: "0 0 30 2 *" }, "cron"],
  [{ cron: "0 0 9 * * *" }, "cron"],
  [{ cron: "2030-01-01T00:00:00" }, "cron"],
  [{ timeZone: "Eastern" }, "timeZone"],
])("%o is refused", (mistake, field) => {
  const { error } = settingsSchema.safeParse({ windows: [{ recurring: { ...officeHours.recurring, ...mistake } }] });
  expect(error?.issues[0].path).toEqual(["windows", 0, "recurring", field]);
});
