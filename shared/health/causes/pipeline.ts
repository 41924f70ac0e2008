// Causes inside the consumer's pipeline: it fails, or one of its stages or its sink is slow.
import type { Stage } from "../../contract/stages.ts";
import { amount, duration, percent } from "../../format.ts";
import { minBy, quantile, sumBy } from "../../numbers.ts";
import { shortfall } from "../flow.ts";
import { mergeMinutes } from "../minutes.ts";
import { type Detection, detectFirst, listNames, quote, type Rule, who } from "../rule.ts";
import { detectBottleneck, detectSaturatedSink } from "../stages/rules.ts";
import { describeFailure, FAILING_RECORD_REMEDY, isSinkDown, SINK_DOWN_REMEDY } from "../symptoms/stalls.ts";
import { costPerRecord, findSharedSlowdowns, findSlowdown, SINK_SHARE, SLOWER_FACTOR } from "../usual.ts";
import type { View, WorkerView } from "../view.ts";

const FAILING_SHARE = 0.25;
const MIN_FAILURES = 3;

function detectFailingWorker(worker: WorkerView): Detection | undefined {
  const { failedBatches = 0, batches, spanMs } = worker.recent;
  if (failedBatches < Math.max(MIN_FAILURES, FAILING_SHARE * batches)) return undefined;
  const evidence = { worker: worker.name, failedBatches, batches };
  if (worker.continuous) {
    const summary = `The job was down, or had just failed, in ${failedBatches} of its last ${batches} reports.`;
    return { summary, evidence, remedy: "Read its exceptions, as under Exceptions in Flink's web interface." };
  }
  return {
    summary: `${who(worker)} has failed ${failedBatches} of its ${batches} batches in the last ${duration(spanMs)}.`,
    evidence,
    remedy: "Read its log for the error. Suspect a sink that is down or timing out, or one record that always fails.",
  };
}

const detectFailingRecord = ({ shards }: View): Detection | undefined =>
  detectFirst(shards, ({ id, failing, reader }) =>
    failing && reader?.isPresent
      ? {
          summary: `Shard ${quote(id)} is held up: ${describeFailure(failing)}.`,
          evidence: { shard: id, worker: reader.name, ...failing },
          remedy: FAILING_RECORD_REMEDY,
        }
      : undefined,
  );

function detectOutage(view: View): Detection | undefined {
  if (!isSinkDown(view)) return undefined;
  const failing = view.present.filter(({ recent }) => recent.failedBatches);
  const failedBatches = sumBy(failing, ({ recent }) => recent.failedBatches ?? 0);
  return {
    summary: `The sink seems to be down: every batch fails, ${failing.length > 1 ? `on all ${failing.length} workers` : "on every shard"}.`,
    evidence: { workers: failing.length, failedBatches },
    remedy: SINK_DOWN_REMEDY,
  };
}

export const detectFailingBatches: Rule = (view) =>
  detectOutage(view) ?? detectFailingRecord(view) ?? detectFirst(view.present, detectFailingWorker);

/** Applies a rule on stages to each worker that reports them. */
export const detectInStages = (
  { present }: View,
  detect: (stages: readonly Stage[], options: { shortfall?: number }) => Detection | undefined,
): Detection | undefined =>
  detectFirst(present, (worker) => {
    const { stages } = worker.detail;
    const found = stages && detect(stages, { shortfall: shortfall(worker) });
    return found && { ...found, evidence: { ...found.evidence, worker: worker.name } };
  });

export const detectBottleneckStage: Rule = (view) => detectInStages(view, detectBottleneck);

const sinkShare = ({ sinkMs = 0, processingMs }: WorkerView["recent"]): number => sinkMs / processingMs;

function detectSinkSlowdown({ now, present }: View): Detection | undefined {
  const waiting = present.filter(({ recent }) => sinkShare(recent) > SINK_SHARE);
  const slowdowns = waiting.flatMap((worker) => findSlowdown(worker, "sinkMs") ?? []);
  if (slowdowns.length === 0) return undefined;
  // A worker that began after the sink slowed knows no better, so all are held to what the others remember.
  const usualMsPerRecord = quantile(
    slowdowns.map((slowdown) => slowdown.usualMsPerRecord),
    0.5,
  );
  const slowed = waiting.filter(({ recent }) => costPerRecord(recent, "sinkMs") >= SLOWER_FACTOR * usualMsPerRecord);
  const [first] = slowed;
  if (!first) return undefined;
  const recent = slowed.map((worker) => worker.recent).reduce(mergeMinutes);
  const [share, msPerRecord] = [Math.min(1, sinkShare(recent)), costPerRecord(recent, "sinkMs")];
  const since = minBy(slowdowns, (slowdown) => slowdown.since);
  const isGroupWide = slowed.length > present.filter((worker) => worker.recent.records > 0).length / 2;
  const some =
    slowed.length > 1 ? `Workers ${listNames(slowed.map(({ name }) => name))} spend` : `${who(first)} spends`;
  return {
    summary: `${isGroupWide ? "The group spends" : some} ${percent(share)} of the processing time in the sink, which for ${duration(now - since)} has taken ${amount(msPerRecord / usualMsPerRecord)} times as long per record as usual.`,
    since,
    evidence: {
      worker: isGroupWide ? undefined : first.name,
      workers: slowed.length,
      share,
      msPerRecord,
      usualMsPerRecord,
    },
    remedy:
      "Check the sink's own health and the connection pool, and write in larger batches. More workers can make this worse.",
  };
}

export const detectSlowSink: Rule = (view) => detectSinkSlowdown(view) ?? detectInStages(view, detectSaturatedSink);

export const detectSlowdown: Rule = ({ now, present }) => {
  const slowdowns = findSharedSlowdowns(present);
  if (!slowdowns) return undefined;
  const factor = quantile(
    slowdowns.map((slowdown) => slowdown.factor),
    0.5,
  );
  const since = minBy(slowdowns, (slowdown) => slowdown.since);
  return {
    summary: `For ${duration(now - since)}, records have taken ${amount(factor)} times as long as usual.`,
    since,
    evidence: { factor, workers: slowdowns.length },
    remedy:
      "Look at the sink first, and then at what was deployed at that time. More workers would make a slow sink worse. If they report sinkMs, Headgate can tell the two apart.",
  };
};
