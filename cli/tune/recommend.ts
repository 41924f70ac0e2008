import type { Settings } from "../../shared/contract/policy.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { amount, duration } from "../layout.ts";
import { sparkKey } from "../spark-settings/keys.ts";
import { type Comparison, pidWins } from "./compare.ts";
import type { BatchHistory } from "./history.ts";
import type { CostProfile } from "./profile.ts";
import type { TuneResult } from "./result.ts";
import { FILL, profileCapacity, type Sizing } from "./sizing.ts";

export interface Analysis {
  history: BatchHistory;
  arrivals: { meanArrivals: number; peakArrivals: number };
  profile: CostProfile;
  sizing: Sizing;
  comparison: Comparison;
}

/** Spark reads these as whole numbers, and takes 0 for no limit. */
const toSparkInteger = (value: number): string => String(Math.max(1, Math.round(value)));

/** The busiest partition's share of the records. One cap applies to every partition, so it must fit that one. */
function busiestShare({ batches }: BatchHistory): number | undefined {
  const shards = batches.findLast((batch) => batch.shards?.some(({ records }) => records))?.shards;
  return shards && maxBy(shards, ({ records = 0 }) => records) / sumBy(shards, ({ records = 0 }) => records);
}

function sparkSettings({ history, sizing, comparison }: Analysis): Record<string, string> {
  const { intervalMs, initialRate, minRate, maxRate } = sizing;
  if (history.isStructuredStreaming) {
    return {
      trigger:
        intervalMs % SECOND_MS === 0
          ? `${intervalMs / SECOND_MS} seconds`
          : `${toSparkInteger(intervalMs)} milliseconds`,
      [sparkKey("maxOffsetsPerTrigger")]: toSparkInteger((maxRate * intervalMs) / SECOND_MS),
    };
  }
  const share = busiestShare(history);
  return {
    [sparkKey("enabled")]: "true",
    [sparkKey("initialRate")]: toSparkInteger(initialRate),
    [sparkKey("proportional")]: String(comparison.tunedPid.pid?.proportional),
    [sparkKey("integral")]: String(comparison.tunedPid.pid?.integral),
    [sparkKey("minRate")]: String(minRate),
    [sparkKey(share ? "maxRatePerPartition" : "maxRate")]: toSparkInteger(maxRate * (share ?? 1)),
  };
}

/** A consumer that is this many times slower than usual has really slowed. Less is noise. */
const SLOWED = 1.25;

function describeKeepingUp({ profile, sizing, arrivals: { meanArrivals, peakArrivals } }: Analysis): string {
  const hasSlowed = profile.latest > SLOWED;
  const capacity = profileCapacity(profile, sizing.intervalMs, hasSlowed ? profile.latest : 1);
  const can = hasSlowed
    ? `Its last batches were ${amount(profile.latest)} times slower than usual. At that speed it can do ${amount(capacity)} a second`
    : `It can do ${amount(capacity)} a second`;
  if (peakArrivals < capacity) return `${can}, which covers the ${amount(peakArrivals)} of its busiest stretch.`;
  if (meanArrivals < capacity) {
    return `${can}. It falls behind at its peak of ${amount(peakArrivals)}, and can catch up afterwards.`;
  }
  const need = capacity > 0 ? `${amount(meanArrivals / capacity / FILL)} times the capacity` : "a longer interval";
  return `${can}, and ${amount(meanArrivals)} arrive. No limit makes it keep up: that takes ${need}.`;
}

function describeSlowSpells({ profile, sizing, arrivals: { meanArrivals } }: Analysis): string | false {
  const capacity = profileCapacity(profile, sizing.intervalMs, profile.slow);
  const isSometimesShort = capacity < meanArrivals && meanArrivals < profileCapacity(profile, sizing.intervalMs);
  return (
    profile.slow > SLOWED &&
    isSometimesShort &&
    `At its slowest it does ${amount(capacity)} a second, less than arrives. Lag builds up for as long as that lasts.`
  );
}

function describeTradeOff({ runs }: Comparison): string {
  const outcomes = runs
    .filter(({ load, estimator }) => load === "with a backlog" && estimator !== "tuned pid")
    .map(
      ({ estimator, throughput, latenessMs }) =>
        `${estimator} read ${amount(throughput)} a second and was ${duration(latenessMs)} late`,
    );
  return `With a backlog, ${outcomes.join("; ")}.`;
}

export function recommend(grounds: Analysis): NonNullable<TuneResult["recommendation"]> {
  const { history, profile, sizing, comparison } = grounds;
  const { intervalMs, initialRate, maxRate } = sizing;
  const isPid = pidWins(comparison);
  const policy: Settings = {
    ...(isPid ? comparison.tunedPid : { estimator: "adaptive" }),
    ...(history.isStructuredStreaming && { mode: "observe" }),
    batchIntervalMs: intervalMs,
    initialRate,
  };
  const spark = sparkSettings(grounds);
  const reasons = [
    describeKeepingUp(grounds),
    describeSlowSpells(grounds),
    intervalMs !== history.intervalMs &&
      `The fixed time takes ${duration(profile.usual.fixedMs)} of every ${duration(history.intervalMs)}. An interval of ${duration(intervalMs)} leaves more for records, and the rest assumes it.`,
    isPid ? "With these gains and this cap, pid did better than adaptive on this load." : describeTradeOff(comparison),
    `The initial rate of ${amount(initialRate)} is for a cold start, and is set by the slowest batches.`,
    history.isStructuredStreaming
      ? `maxOffsetsPerTrigger allows ${amount(maxRate)} a second, which fits the interval at the usual speed. A query reads it only at its start, so restart it. Its limits from Headgate are advice.`
      : `Spark's settings are those of "tuned pid", with a cap of ${amount(maxRate)} a second in all.`,
    sparkKey("maxRate") in spark &&
      "For a direct Kafka stream, divide that cap by the partitions and set it as kafka.maxRatePerPartition.",
  ];
  return { policy, spark, reasons: reasons.filter((reason) => reason !== false) };
}
