import { MINUTE_MS } from "../../shared/time.ts";
import { failAt } from "../failure.ts";
import { nameOf } from "../input/text.ts";
import { amount } from "../layout.ts";
import { chartOf } from "./chart.ts";
import { compare } from "./compare.ts";
import { doubtsAbout } from "./doubts.ts";
import { findingsIn } from "./findings.ts";
import { type History, historyOf, type Selection } from "./history.ts";
import { arrivalsOf, scenarioOf } from "./load.ts";
import { profileOf } from "./profile.ts";
import { readRows } from "./read-rows.ts";
import { recommend } from "./recommend.ts";
import type { TuneResult } from "./result.ts";
import type { Notation } from "./rows.ts";
import { capacityOf, sizingOf } from "./sizing.ts";

/** Older batches count for the load and the findings, but say little of what the consumer costs today. */
const LEARNED_BATCHES = 20_000;
const SHORT_MS = 5 * MINUTE_MS;

function analyze(file: string, history: History, say: (doing: string) => void): TuneResult {
  const { worker, batches, intervalMs } = history;
  const [from = 0, until = 0] = [batches[0]?.completedAt, batches.at(-1)?.completedAt];
  const { findings, wasJudged } = findingsIn(batches, (done) =>
    say(`Judged ${amount(done)} of ${amount(batches.length)} batches`),
  );
  say("Learning the cost");
  const recent = batches.slice(-LEARNED_BATCHES);
  const profile = profileOf(recent);
  const arrivals = arrivalsOf(batches);
  const caveats = [
    ...doubtsAbout(profile, recent, intervalMs),
    recent.length < batches.length && `The cost and the charts come from the newest ${amount(recent.length)} batches.`,
    (!wasJudged || until - from < SHORT_MS) &&
      "The history is too short for most findings, which need minutes of evidence.",
    findings.length > 0 &&
      !batches.some(({ shards }) => shards) &&
      "The file has no figures by shard, so the findings take the stream for a single one.",
    ...history.caveats,
  ].filter((caveat) => caveat !== false);
  const known = {
    history: { file, worker, batches: batches.length, from, until, batchIntervalMs: intervalMs, ...arrivals },
    findings,
    caveats,
    chart: chartOf(recent),
  };
  if (!profile) return known;

  say("Comparing the estimators");
  const sizing = sizingOf(profile, intervalMs, arrivals.peakArrivals);
  const comparison = compare(scenarioOf(history, recent, profile, sizing.intervalMs), sizing);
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
