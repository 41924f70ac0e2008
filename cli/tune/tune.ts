import { MINUTE_MS } from "../../shared/time.ts";
import { failAt } from "../failure.ts";
import { fileLabel } from "../input/text.ts";
import { amount } from "../layout.ts";
import { costCaveats } from "./caveats.ts";
import { chartBatches } from "./chart.ts";
import { compare } from "./compare.ts";
import { replayFindings } from "./findings.ts";
import { type BatchHistory, buildHistory, type Selection } from "./history.ts";
import { arrivalRates, buildScenario } from "./load.ts";
import { learnProfile } from "./profile.ts";
import { readRows } from "./read-rows.ts";
import { recommend } from "./recommend.ts";
import type { TuneResult } from "./result.ts";
import type { Notation } from "./rows.ts";
import { chooseSizing, profileCapacity } from "./sizing.ts";

/** The cost is learned from this many of the newest batches. Older ones count only for arrivals and findings. */
const LEARNED_BATCHES = 20_000;
const SHORT_MS = 5 * MINUTE_MS;

function analyze(file: string, history: BatchHistory, hasChart: boolean, say: (doing: string) => void): TuneResult {
  const { worker, batches, intervalMs } = history;
  const [from = 0, until = 0] = [batches[0]?.completedAt, batches.at(-1)?.completedAt];
  const { findings, wasJudged } = replayFindings(history, (done) =>
    say(`Judged ${amount(done)} of ${amount(batches.length)} batches`),
  );
  say("Learning the cost");
  const recent = batches.slice(-LEARNED_BATCHES);
  const profile = learnProfile(recent);
  const arrivals = arrivalRates(history);
  const caveats = [
    ...costCaveats(profile, recent, intervalMs),
    recent.length < batches.length && `The cost and the charts come from the newest ${amount(recent.length)} batches.`,
    (!wasJudged || until - from < SHORT_MS) &&
      "The history is too short for most findings, which need minutes of evidence.",
    findings.length > 0 &&
      !batches.some(({ shards }) => shards) &&
      "The file has no figures by shard, so the findings treat the stream as one shard.",
    ...history.caveats,
  ].filter((caveat) => caveat !== false);
  const known = {
    history: { file, worker, batches: batches.length, from, until, batchIntervalMs: intervalMs, ...arrivals },
    findings,
    caveats,
    chart: hasChart ? chartBatches(recent) : [],
  };
  if (!profile) return known;

  say("Comparing the estimators");
  const sizing = chooseSizing(profile, intervalMs, arrivals.peakArrivals);
  const comparison = compare(buildScenario(history, recent, profile, sizing.intervalMs), sizing);
  return {
    ...known,
    cost: {
      ...(profile.knowsFixedTime && { fixedMs: profile.usual.fixedMs }),
      perRecordMs: profile.usual.perRecordMs,
      capacity: profileCapacity(profile, intervalMs),
      slowCapacity: profileCapacity(profile, intervalMs, profile.slow),
    },
    comparison: comparison.runs,
    recommendation: recommend({ history, arrivals, profile, sizing, comparison }),
  };
}

export async function tuneFile(
  file: string,
  options: Notation & Selection & { hasChart?: boolean } = {},
  say = (_doing: string) => {},
): Promise<TuneResult> {
  const history = await readRows(file, options, (rows) => say(`Read ${amount(rows)} batches`))
    .then((fileRows) => buildHistory(fileRows, options))
    .catch((error) => failAt(fileLabel(file), error));
  return analyze(fileLabel(file), history, options.hasChart ?? false, say);
}
