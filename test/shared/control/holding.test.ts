import { expect, test } from "vitest";
import { compareHolding } from "./holding.ts";
import { stories } from "./scenarios.ts";

test("an overloaded consumer that holds its reports makes far fewer requests, and is hardly later", async () => {
  const { requests, lateness, throughput } = await compareHolding(Object.values(stories), [1]);
  expect(requests).toBeLessThan(0.4);
  expect(lateness).toBeLessThan(1.1);
  expect(throughput).toBeGreaterThan(0.97);
});

test("regular pauses are still foreseen", async () => {
  expect((await compareHolding([stories["a pause each minute"]], [1, 2])).lateness).toBeLessThan(1.2);
});
