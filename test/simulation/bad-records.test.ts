import { expect, test } from "vitest";
import { drawTroubles, runBadRecords } from "./bad-records.ts";

test.each([
  ["with", true, 1],
  ["without", false, 3],
])("%s isPermanent, bad records amid outages lose nothing, and only they are given up", async (_, says, most) => {
  for (let seed = 0; seed < 15; seed++) {
    const { unfinished, goodGivenUp, mostHandlings } = await runBadRecords(seed, drawTroubles, says);
    expect([unfinished, goodGivenUp], `seed ${seed}`).toEqual([0, 0]);
    expect(mostHandlings, `seed ${seed}`).toBeLessThanOrEqual(most);
  }
});
