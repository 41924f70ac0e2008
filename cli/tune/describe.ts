import { amount, bullets, duration, findingLines, moment, section, table } from "../layout.ts";
import type { SimulatedRun, TuneResult } from "./result.ts";

function costLines({ fixedMs, perRecordMs, capacity, slowCapacity }: NonNullable<TuneResult["cost"]>): string[] {
  return [
    `A batch takes ${fixedMs === undefined ? "" : `${amount(fixedMs)} ms, plus `}${amount(perRecordMs)} ms a record.`,
    `That is a capacity of ${amount(capacity)} a second, or ${amount(slowCapacity)} at the speed of the slowest 5% of batches.`,
  ];
}

const runLines = (runs: SimulatedRun[]): string[] =>
  table([
    ["LOAD", "ESTIMATOR", "RECORDS/S", "LATE BY", "LONGEST WAIT", "UNFINISHED"],
    ...runs.map(({ load, estimator, throughput, latenessMs, longestWaitMs, unfinished }) => [
      load,
      estimator,
      amount(throughput),
      duration(latenessMs),
      duration(longestWaitMs),
      amount(unfinished),
    ]),
  ]);

export function describeResult({ history, cost, findings, comparison, recommendation, caveats }: TuneResult): string[] {
  const { file, worker, batches, from, until, batchIntervalMs, meanArrivals, peakArrivals } = history;
  const found = findings.flatMap((finding) => findingLines(finding, ` at ${moment(finding.at)}`));
  return [
    `${file}, worker ${worker}: ${amount(batches)} batches at an interval of ${duration(batchIntervalMs)}`,
    `From ${moment(from)}, for ${duration(until - from)}. Arrivals: ${amount(meanArrivals)} a second, and ${amount(peakArrivals)} at the peak.`,
    ...section("Cost", cost ? costLines(cost) : []),
    ...section("Findings", found.length > 0 ? found : ["None."]),
    ...section("Simulated on this load", comparison ? runLines(comparison) : []),
    ...section("Recommendation", bullets(recommendation?.reasons ?? [])),
    ...section("Policy", recommendation ? [JSON.stringify(recommendation.policy)] : []),
    ...section("Spark settings", table(Object.entries(recommendation?.spark ?? {}))),
    ...section("Caveats", bullets(caveats)),
  ];
}
