// The rate that the worker has earned, whatever the cost curve promises. It rises only after a batch that used its
// limit, since idleness is no evidence of capacity. It falls on failures that size may have caused (failures.ts).
import type { Report } from "../../contract/report.ts";
import { clamp } from "../../numbers.ts";
import type { PublicGrant } from "../estimator.ts";
import { CHOSEN } from "./constants.ts";
import { endsOutage, type Failures, hasGrown, isBeyondChance } from "./failures.ts";

export interface Ceiling {
  rate: number;
  /** How many times larger than the last batch the next may be. */
  growth: number;
  /** How many more batches must succeed before it grows, and how many will have to if growth fails once more. */
  wait: number;
  nextWait: number;
}

export const firstCeiling = (rate: number): Ceiling => ({ rate, growth: CHOSEN.maxGrowth, wait: 0, nextWait: 0 });

/** How large a batch the worker has shown that it can do. Undefined unless it succeeded, and used its limit. */
export function findProvenLoad({ records, failed, shards }: Report, load: number, { maxRecords }: PublicGrant) {
  if (records === 0 || failed) return undefined;
  if (load >= CHOSEN.usedShare * maxRecords) return load;
  // Shards that tell nothing of themselves get even shares, so a single busy one can use only its own.
  const isSplitEvenly = shards.every((shard) => (shard.records ?? shard.lagRecords ?? shard.lagMs) === undefined);
  return isSplitEvenly && load >= Math.floor(maxRecords / shards.length) ? maxRecords : undefined;
}

/** It never passes `wantedRate`, so that a later run of idle batches cannot lift the rate. */
export function raiseCeiling(last: Ceiling, batchRate: number, wantedRate: number): Ceiling {
  const { rate, growth, wait } = last;
  if (wait > 0) return { ...last, rate: Math.min(wantedRate, rate), wait: wait - 1 };
  const raised = Math.min(wantedRate, Math.max(rate, growth * batchRate));
  return { ...last, rate: raised, growth: Math.min(CHOSEN.maxGrowth, growth ** 2) };
}

/** `failures` has taken in the batch that failed. */
export function answerFailure(last: Ceiling, failures: Failures, report: Report, granted: PublicGrant): Ceiling {
  // Under the sink's cap, growth is the search's experiment. Two searches at once would mislead each other.
  const isGrown = granted.limitedBy !== "sink" && hasGrown(failures, report.records);
  if (!isBeyondChance(failures, isGrown)) return last;
  // It stops at one record a batch, which is what it takes to see that the failures are over.
  const records = Math.max(1, report.records / 2, isGrown ? failures.goodRecords : 0);
  const rate = Math.min(last.rate, (1000 * records) / report.batchIntervalMs);
  const { least, most } = CHOSEN.growthAfterFailure;
  if (!isGrown) return { ...last, rate, growth: most };
  // The next try lies halfway between the good size and the one that failed.
  const cut = { ...last, rate, growth: clamp(Math.sqrt(report.records / records), least, most) };
  if (rate === last.rate) return cut;
  return { ...cut, wait: last.nextWait, nextWait: Math.min(2 * last.nextWait + 1, CHOSEN.longestGrowthWait) };
}

/** As TCP does with its slow-start threshold, the size that was good before an outage is tried as soon as that ends. */
export function answerSuccess(last: Ceiling, before: Failures, report: Report): Ceiling {
  if (hasGrown(before, report.records)) return { ...last, wait: 0, nextWait: 0 };
  if (!endsOutage(before, report)) return last;
  return { ...last, rate: Math.max(last.rate, (1000 * before.goodRecords) / report.batchIntervalMs) };
}
