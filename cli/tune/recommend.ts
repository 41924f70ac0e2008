import type { Settings } from "../../shared/contract/policy.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { amount, duration } from "../layout.ts";
import { keyOf } from "../spark-settings/keys.ts";
import { type Comparison, pidWins } from "./compare.ts";
import type { History } from "./history.ts";
import type { Profile } from "./profile.ts";
import type { TuneResult } from "./result.ts";
import { capacityOf, FILL, type Sizing } from "./sizing.ts";

export interface Grounds {
  history: History;
  arrivals: { meanArrivals: number; peakArrivals: number };
  profile: Profile;
  sizing: Sizing;
  comparison: Comparison;
}

/** Spark reads these as whole numbers, and takes 0 for no limit. */
const whole = (value: number): string => String(Math.max(1, Math.round(value)));

/** A cap on every partition must leave room for the busiest. */
function busiestShare({ batches }: History): number | undefined {
  const shards = batches.findLast((batch) => batch.shards?.some(({ records }) => records))?.shards;
  return shards && maxBy(shards, ({ records = 0 }) => records) / sumBy(shards, ({ records = 0 }) => records);
}

function sparkSettings({ history, sizing, comparison }: Grounds): Record<string, string> {
  const { intervalMs, initialRate, minRate, maxRate } = sizing;
  if (history.isStructuredStreaming) {
    return {
      trigger: intervalMs % SECOND_MS === 0 ? `${intervalMs / SECOND_MS} seconds` : `${whole(intervalMs)} milliseconds`,
      [keyOf("maxOffsetsPerTrigger")]: whole((maxRate * intervalMs) / SECOND_MS),
    };
  }
  const share = busiestShare(history);
  return {
    [keyOf("enabled")]: "true",
    [keyOf("initialRate")]: whole(initialRate),
    [keyOf("proportional")]: String(comparison.tunedPid.pid?.proportional),
    [keyOf("integral")]: String(comparison.tunedPid.pid?.integral),
    [keyOf("minRate")]: String(minRate),
    [keyOf(share ? "maxRatePerPartition" : "maxRate")]: whole(maxRate * (share ?? 1)),
  };
}

/** Speed this far below the usual is a change, not noise. */
const SLOWED = 1.25;

function keepingUp({ profile, sizing, arrivals: { meanArrivals, peakArrivals } }: Grounds): string {
  const hasSlowed = profile.latest > SLOWED;
  const capacity = capacityOf(profile, sizing.intervalMs, hasSlowed ? profile.latest : 1);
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

function whenSlow({ profile, sizing, arrivals: { meanArrivals } }: Grounds): string | false {
  const capacity = capacityOf(profile, sizing.intervalMs, profile.slow);
  const isSometimesShort = capacity < meanArrivals && meanArrivals < capacityOf(profile, sizing.intervalMs);
  return (
    profile.slow > SLOWED &&
    isSometimesShort &&
    `At its slowest it does ${amount(capacity)} a second, less than arrives. Lag builds up for as long as that lasts.`
  );
}

function tradeOff({ trials }: Comparison): string {
  const outcomes = trials
    .filter(({ load, estimator }) => load === "with a backlog" && estimator !== "tuned pid")
    .map(
      ({ estimator, throughput, latenessMs }) =>
        `${estimator} read ${amount(throughput)} a second and was ${duration(latenessMs)} late`,
    );
  return `With a backlog, ${outcomes.join("; ")}.`;
}

export function recommend(grounds: Grounds): NonNullable<TuneResult["recommendation"]> {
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
    keepingUp(grounds),
    whenSlow(grounds),
    intervalMs !== history.intervalMs &&
      `The fixed time takes ${duration(profile.usual.fixedMs)} of every ${duration(history.intervalMs)}. An interval of ${duration(intervalMs)} leaves more for records, and the rest assumes it.`,
    isPid ? "With these gains and this cap, pid did better than adaptive on this load." : tradeOff(comparison),
    `The initial rate of ${amount(initialRate)} is for a cold start, and is set by the slowest batches.`,
    history.isStructuredStreaming
      ? `maxOffsetsPerTrigger allows ${amount(maxRate)} a second, which fits the interval at the usual speed. A query reads it only at its start, so restart it. Its limits from Headgate are advice.`
      : `Spark's settings are those of "tuned pid", with a cap of ${amount(maxRate)} a second in all.`,
    keyOf("maxRate") in spark &&
      "For a direct Kafka stream, divide that cap by the partitions and set it as kafka.maxRatePerPartition.",
  ];
  return { policy, spark, reasons: reasons.filter((reason) => reason !== false) };
}
