// Settings that do not do in Spark what people expect of them.
import { SECOND_MS } from "../../shared/time.ts";
import { type SettingName, type SettingValues, sparkKey, type Trap } from "./keys.ts";

export type SourceKind = "direct" | "receiver" | "structured";

/** Facts about a job that are decided in its code, so its settings do not show them. */
export interface Job {
  batchIntervalMs?: number;
  source?: SourceKind;
}

export const DEFAULT_BLOCK_MS = 200;
/** The shortest block interval that Spark's guide recommends. */
const MIN_BLOCK_MS = 50;
const MAX_TASKS_PER_RECEIVER = 200;

const ESTIMATOR: SettingName[] = ["rateEstimator", "initialRate", "proportional", "integral", "derived", "minRate"];

const OWN_SETTINGS: Record<SourceKind, { names: SettingName[]; called: string }> = {
  structured: {
    names: ["maxOffsetsPerTrigger", "minOffsetsPerTrigger", "maxTriggerDelay"],
    called: "a Structured Streaming query",
  },
  direct: { names: ["maxRatePerPartition", "minRatePerPartition"], called: "a direct Kafka stream" },
  receiver: { names: ["maxRate", "blockInterval", "blockQueueSize", "writeAheadLog"], called: "a receiver" },
};
const SOURCES = Object.keys(OWN_SETTINGS) as SourceKind[];

/** Guesses how the job reads. If several kinds of source have settings, the newest kind wins: old settings linger. */
export function guessSourceKind(values: SettingValues, text: string): SourceKind | undefined {
  if (/\.readStream\b/.test(text) && !text.includes("StreamingContext")) return "structured";
  const bySettings = SOURCES.find((source) => OWN_SETTINGS[source].names.some((name) => Number(values[name]) > 0));
  return bySettings ?? (text.includes("spark.sql.streaming.") && !values.enabled ? "structured" : undefined);
}

/** The settings that have no effect on this job, each with the reason. */
export function inertSettings(values: SettingValues, { source }: Job): Map<SettingName, string> {
  const inert = new Map<SettingName, string>();
  const add = (names: SettingName[], why: string) => {
    for (const name of names) if (values[name] !== undefined && !inert.has(name)) inert.set(name, why);
  };
  for (const other of SOURCES) {
    if (!source || other === source) continue;
    const [own, actual] = [OWN_SETTINGS[other], OWN_SETTINGS[source]];
    add(own.names, `Only ${own.called} obeys it, and this job reads through ${actual.called} (if not, give --source).`);
  }
  if (source === "structured") add(["enabled", ...ESTIMATOR], "Structured Streaming has no backpressure.");
  if (source === "structured") add(["stopGracefully"], "It stops only a DStream job, and this is a query.");
  if (!values.enabled) {
    const unused = ESTIMATOR.filter((name) => name !== "initialRate" || source !== "receiver");
    add(unused, "It belongs to backpressure, which is not enabled.");
  }
  return inert;
}

type Rule = (values: SettingValues, job: Job) => string | false | undefined;

const RULES: [SettingName, Rule][] = [
  [
    "enabled",
    ({ enabled, initialRate = 0, maxRate = 0, maxRatePerPartition = 0 }, { source }) =>
      !enabled &&
      source !== "structured" &&
      (Math.max(initialRate, maxRate, maxRatePerPartition) > 0
        ? "Backpressure is never enabled, so Spark reads at the cap however slow the job is. So does the fixed estimator."
        : "Backpressure is never enabled and nothing caps the rate. Headgate has no unlimited mode, and keeps its default estimator."),
  ],
  [
    "initialRate",
    ({ enabled, initialRate = 0, maxRate = 0, maxRatePerPartition = 0 }) =>
      enabled &&
      Math.max(initialRate, maxRate, maxRatePerPartition) <= 0 &&
      "Without it or a cap, Spark's first batch takes the whole backlog. Headgate starts at its default initialRate.",
  ],
  [
    "initialRate",
    ({ enabled, initialRate = 0 }) =>
      !enabled &&
      initialRate > 0 &&
      "A receiver starts at this rate even without backpressure, and then never leaves it.",
  ],
  [
    "rateEstimator",
    ({ rateEstimator = "pid" }) =>
      rateEstimator !== "pid" && "Spark knows only pid, and fails to start with any other.",
  ],
  [
    "maxRate",
    ({ maxRate = 0 }) =>
      maxRate > 0 &&
      "It caps each receiver, and a direct Kafka stream ignores it. For such a job, give --source direct.",
  ],
  [
    "minRatePerPartition",
    ({ minRatePerPartition: records = 0 }, { batchIntervalMs }) =>
      records > 0 &&
      `Despite its name, Spark takes it as ${records} records a batch, not a second. ${
        batchIntervalMs
          ? `That is ${(records * SECOND_MS) / batchIntervalMs} a second.`
          : "It is left out: give --interval to convert it."
      }`,
  ],
  [
    "blockInterval",
    ({ blockInterval }, { batchIntervalMs }) => {
      if (!blockInterval) return undefined;
      const tasks = Math.ceil((batchIntervalMs ?? SECOND_MS) / blockInterval);
      return (
        (blockInterval < MIN_BLOCK_MS || tasks > MAX_TASKS_PER_RECEIVER) &&
        `Each block is a task, so each receiver makes ${tasks} tasks a ${batchIntervalMs ? "batch" : "second"}, and launching them is slow. Raise it.`
      );
    },
  ],
  [
    "blockInterval",
    ({ blockInterval = DEFAULT_BLOCK_MS }, { batchIntervalMs = 0, source }) =>
      source === "receiver" &&
      blockInterval > 0 &&
      batchIntervalMs % blockInterval !== 0 &&
      `Blocks of ${blockInterval} ms do not divide a batch of ${batchIntervalMs} ms, so batches differ by a block, and backpressure chases the difference.`,
  ],
  [
    "writeAheadLog",
    ({ writeAheadLog }, { source }) =>
      source === "receiver" &&
      !writeAheadLog &&
      "It is off, so received batches wait only in memory, and are lost if the driver fails. A job that is behind has the most to lose.",
  ],
  [
    "stopGracefully",
    ({ stopGracefully, writeAheadLog }, { source }) =>
      !stopGracefully &&
      (source === "receiver" || stopGracefully === false) &&
      `It is off, so a stop abandons the running batch and those that wait. ${
        source === "receiver" && !writeAheadLog ? "Their records are lost." : "Part of their work may be done twice."
      }`,
  ],
  [
    "blockQueueSize",
    ({ blockQueueSize }, { batchIntervalMs }) =>
      blockQueueSize !== undefined &&
      !batchIntervalMs &&
      "It counts blocks, and maxQueuedBatches counts batches. It is left out: give --interval to convert it.",
  ],
  [
    "concurrentJobs",
    ({ concurrentJobs = 1 }) =>
      concurrentJobs > 1 &&
      "Batches overlap, while backpressure takes them to run one at a time and misjudges the rate.",
  ],
];

export const findJobTraps = (values: SettingValues, job: Job): Trap[] =>
  RULES.flatMap(([name, rule]) => {
    const message = rule(values, job);
    return message ? { key: sparkKey(name), message } : [];
  });
