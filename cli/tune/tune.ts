import type { Batch } from "../../shared/contract/history.ts";
import { sumBy } from "../../shared/numbers.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { failAt } from "../failure.ts";
import { nameOf } from "../input/text.ts";
import { amount } from "../layout.ts";
import { compare } from "./compare.ts";
import { findingsIn } from "./findings.ts";
import { type History, historyOf, type Selection } from "./history.ts";
import { type Lesson, lessonsOf, MIN_BATCHES, type Profile, profileOf, succeeded } from "./learn-cost.ts";
import { arrivalsOf, scenarioOf } from "./load.ts";
import { readRows } from "./read-rows.ts";
import { recommend } from "./recommend.ts";
import type { TuneResult } from "./result.ts";
import type { Notation } from "./rows.ts";
import { capacityOf, sizingOf, TRUSTED_GROWTH } from "./sizing.ts";

/** Older batches count for the load and the findings, but say little of what the consumer costs today. */
const LEARNED_BATCHES = 20_000;
const CHART_BATCHES = 2000;
const FEW_BATCHES = 50;
/** The swing in speed, over the root of the number of batches, at which capacity may be off by a fifth or more. */
const ROUGH = 0.04;
const SHORT_MS = 5 * MINUTE_MS;
const SATURATED = 0.9;

/** Where there are too many, each stretch is shown by the batch that took longest. */
function chartOf(lessons: Lesson[]): Batch[] {
  const size = Math.ceil(lessons.length / CHART_BATCHES);
  const totalMs = ({ batch }: Lesson) => batch.processingMs + batch.schedulingDelayMs;
  return Array.from({ length: Math.ceil(lessons.length / size) }, (_, index) => {
    const stretch = lessons.slice(index * size, (index + 1) * size);
    const { batch, limits } = stretch.reduce((a, b) => (totalMs(b) > totalMs(a) ? b : a));
    const { shards: _shards, stages: _stages, worker: _worker, ...totals } = batch;
    return { ...totals, ...limits };
  });
}

function doubtsAbout(profile: Profile, { intervalMs, batches }: History, lessons: Lesson[]): (string | false)[] {
  const fullBatch = (capacityOf(profile, intervalMs) * intervalMs) / SECOND_MS;
  const worked = lessons.map(({ batch }) => batch).filter(succeeded);
  const busy = sumBy(worked, (batch) => Math.min(1, batch.processingMs / batch.batchIntervalMs)) / lessons.length;
  return [
    !profile.knowsFixedTime &&
      "The batches are all of about one size, so a fixed time cannot be told from the time per record. The figures hold only near that size.",
    fullBatch > TRUSTED_GROWTH * profile.largestBatch &&
      `No batch came near filling the interval (the largest had ${amount(profile.largestBatch)} records), so the capacity is an extrapolation. The recommended rates stay within ${TRUSTED_GROWTH} times what was seen.`,
    (worked.length < FEW_BATCHES || (profile.slow - 1) / Math.sqrt(worked.length) > ROUGH) &&
      `${worked.length} batches are few for how much their speed varies, so the cost and the comparison are rough.`,
    busy > SATURATED &&
      batches.every(({ lagRecords }) => lagRecords === undefined) &&
      "The consumer was always busy and the file has no lag in records, so more may have arrived than it shows.",
    lessons.length < batches.length &&
      `The cost and the charts come from the newest ${amount(lessons.length)} batches.`,
  ];
}

function analyze(file: string, history: History, say: (doing: string) => void): TuneResult {
  const { worker, batches, intervalMs } = history;
  const [from = 0, until = 0] = [batches[0]?.completedAt, batches.at(-1)?.completedAt];
  say(`Judging ${amount(batches.length)} batches`);
  const { findings, wasJudged } = findingsIn(batches);
  say("Learning the cost");
  const lessons = lessonsOf(batches.slice(-LEARNED_BATCHES));
  const profile = profileOf(lessons);
  const arrivals = arrivalsOf(batches);
  const caveats = [
    ...(profile
      ? doubtsAbout(profile, history, lessons)
      : [
          `Fewer than ${MIN_BATCHES} batches succeeded with records: too few to learn a cost or to recommend anything.`,
        ]),
    (!wasJudged || until - from < SHORT_MS) &&
      "The history is too short for most findings, which need minutes of evidence.",
    ...history.caveats,
  ].filter((caveat) => caveat !== false);
  const known = {
    history: { file, worker, batches: batches.length, from, until, batchIntervalMs: intervalMs, ...arrivals },
    findings,
    caveats,
    chart: chartOf(lessons),
  };
  if (!profile) return known;

  say("Comparing the estimators");
  const sizing = sizingOf(profile, intervalMs, arrivals.peakArrivals);
  const comparison = compare(scenarioOf(history, lessons, profile, sizing.intervalMs), sizing);
  return {
    ...known,
    cost: {
      ...(profile.knowsFixedTime && { fixedMs: profile.usual.fixedMs }),
      perRecordMs: profile.usual.perRecordMs,
      capacity: capacityOf(profile, intervalMs),
      slowCapacity: capacityOf(profile, intervalMs, profile.slow),
    },
    comparison: comparison.trials,
    recommendation: recommend({ history, arrivals, profile, sizing, comparison }),
  };
}

export async function tuneFile(
  file: string,
  options: Notation & Selection = {},
  say = (_doing: string) => {},
): Promise<TuneResult> {
  const history = await readRows(file, options, (rows) => say(`Read ${amount(rows)} batches`))
    .then((reading) => historyOf(reading, options))
    .catch((error) => failAt(nameOf(file), error));
  return analyze(nameOf(file), history, say);
}
