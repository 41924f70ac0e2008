// What a history cannot tell of its consumer's cost.
import { capacityAt } from "../../shared/control/adaptive/cost.ts";
import { sumBy } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { amount, duration } from "../layout.ts";
import type { Past } from "./history.ts";
import { MIN_BATCHES, type Profile, succeeded } from "./profile.ts";
import { capacityOf, TRUSTED_GROWTH } from "./sizing.ts";

const FEW_BATCHES = 50;
/** A range of capacities is worth a warning once its top is this many times its bottom. */
const WIDE = 1.25;
const SATURATED = 0.9;

function doubtAboutShape({ knowsFixedTime, knowsRecordTime, extremes }: Profile, intervalMs: number): string | false {
  if (!knowsFixedTime) {
    return "A fixed time cannot be told from the time per record: the batches' size varied too little, or only with the consumer's speed. The figures hold only near the usual size.";
  }
  if (!knowsRecordTime) {
    return "Larger batches took hardly any longer, so the time per record and the capacity are guesses.";
  }
  const [least = 0, most = 0] = extremes.map((cost) => capacityAt(cost, intervalMs)).sort((a, b) => a - b);
  const [leastFixed, mostFixed] = extremes.map(({ fixedMs }) => duration(fixedMs));
  return (
    most > WIDE * least &&
    `The fixed time could be from ${leastFixed} to ${mostFixed}, and so the capacity from ${amount(least)} to ${amount(most)} a second.`
  );
}

export function doubtsAbout(profile: Profile | undefined, batches: Past[], intervalMs: number): (string | false)[] {
  if (!profile) {
    return [`Fewer than ${MIN_BATCHES} batches succeeded with records: too few to learn a cost or recommend anything.`];
  }
  const fullBatch = (capacityOf(profile, intervalMs) * intervalMs) / SECOND_MS;
  const worked = batches.filter(succeeded);
  const busy = sumBy(worked, (batch) => Math.min(1, batch.processingMs / batch.batchIntervalMs)) / batches.length;
  return [
    doubtAboutShape(profile, intervalMs),
    fullBatch > TRUSTED_GROWTH * profile.largestBatch &&
      `No batch came near filling the interval (the largest had ${amount(profile.largestBatch)} records), so the capacity is an extrapolation. The recommended rates stay within ${TRUSTED_GROWTH} times what was seen.`,
    worked.length < FEW_BATCHES &&
      `Only ${worked.length} batches succeeded with records, so the cost and the comparison are rough.`,
    busy > SATURATED &&
      batches.every(({ lagRecords }) => lagRecords === undefined) &&
      "The consumer was always busy and the file has no lag in records, so more may have arrived than it shows.",
  ];
}
