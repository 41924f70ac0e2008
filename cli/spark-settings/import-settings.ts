// Converts Spark's settings to the policy that makes Headgate behave as Spark did.
import { type Settings, settingsSchema } from "../../shared/contract/policy.ts";
import { parse } from "../../shared/contract/problem.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { Failure } from "../failure.ts";
import { findGainTraps } from "./gain-traps.ts";
import { recognizeSettings, type SettingName, type SettingValues, sparkKey, type Trap } from "./keys.ts";
import { readSettings } from "./read-settings.ts";
import { DEFAULT_BLOCK_MS, findJobTraps, guessSourceKind, inertSettings, type Job } from "./traps.ts";

export interface ImportResult {
  policy: Settings;
  /** For each field of the policy, the Spark key that it came from. */
  origins: Record<string, string>;
  /** Caps that the file turns off. Applying the policy removes them. */
  uncapped: string[];
  traps: Trap[];
  /** Keys that have no bearing on rate control. Their values may be secrets, and are never shown. */
  unrelated: string[];
}

/** Undefined where Spark sets no limit: at 0 or less, and at its own default for a maximum, Long.MaxValue. */
const positiveLimit = (value = 0) => (value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : undefined);

const CAPS: SettingName[] = ["maxRate", "maxRatePerPartition", "maxOffsetsPerTrigger"];

function policyFields(
  values: SettingValues,
  { batchIntervalMs }: Job,
): [field: string, from: SettingName, value: unknown][] {
  const { enabled, blockInterval = DEFAULT_BLOCK_MS, blockQueueSize, minRatePerPartition } = values;
  const isCapped =
    positiveLimit(values.maxRate) ?? positiveLimit(values.maxRatePerPartition) ?? positiveLimit(values.initialRate);
  const perSecond = batchIntervalMs && minRatePerPartition && (minRatePerPartition * SECOND_MS) / batchIntervalMs;
  const queued = batchIntervalMs && blockQueueSize && Math.ceil((blockQueueSize * blockInterval) / batchIntervalMs);
  return [
    ["estimator", "enabled", enabled ? "pid" : isCapped && "fixed"],
    ["initialRate", "initialRate", positiveLimit(values.initialRate)],
    ["pid.proportional", "proportional", values.proportional],
    ["pid.integral", "integral", values.integral],
    ["pid.derived", "derived", values.derived],
    ["minRate", "minRate", values.minRate],
    ["maxRatePerWorker", "maxRate", positiveLimit(values.maxRate)],
    ["maxRatePerShard", "maxRatePerPartition", positiveLimit(values.maxRatePerPartition)],
    ["minRatePerShard", "minRatePerPartition", positiveLimit(perSecond)],
    ["maxRecordsPerBatch", "maxOffsetsPerTrigger", positiveLimit(values.maxOffsetsPerTrigger)],
    ["minRecordsPerBatch", "minOffsetsPerTrigger", positiveLimit(values.minOffsetsPerTrigger)],
    ["maxWaitMs", "maxTriggerDelay", values.maxTriggerDelay],
    ["maxQueuedBatches", "blockQueueSize", positiveLimit(queued)],
    ["retainedBatches", "retainedBatches", positiveLimit(values.retainedBatches)],
  ];
}

function validatePolicy(policy: object, origins: Record<string, string>): Settings {
  const issue = settingsSchema.safeParse(policy).error?.issues[0];
  const field = issue?.path.join(".") ?? "";
  if (issue && origins[field]) throw new Failure(`${origins[field]}, as ${field}: ${issue.message}`);
  return parse(settingsSchema, policy);
}

export function importSettings(text: string, given: Job = {}): ImportResult {
  const { settings, batchIntervalMs } = readSettings(text);
  const { values, unrelated, traps } = recognizeSettings(settings);
  if (Object.keys(values).length + traps.length === 0 && !unrelated.some((key) => key.startsWith("spark."))) {
    throw new Failure(
      "holds no Spark settings, as key=value lines, --conf arguments, YAML, JSON, Scala, Java or Python",
    );
  }
  const job = {
    batchIntervalMs: given.batchIntervalMs ?? batchIntervalMs,
    source: given.source ?? guessSourceKind(values, text),
  };
  const inert = inertSettings(values, job);
  const active: SettingValues = Object.fromEntries(
    Object.entries(values).filter(([name]) => !inert.has(name as SettingName)),
  );

  const policy: Record<string, unknown> = given.batchIntervalMs ? { batchIntervalMs: given.batchIntervalMs } : {};
  const origins: ImportResult["origins"] = {};
  const uncapped: string[] = [];
  for (const [field, from, value] of policyFields(active, job)) {
    if (value === undefined && CAPS.includes(from) && from in active) uncapped.push(field);
    if (value === undefined) continue;
    const [outer = field, inner] = field.split(".");
    policy[outer] = inner ? Object.assign(policy[outer] ?? {}, { [inner]: value }) : value;
    origins[field] = sparkKey(from);
  }
  for (const [name, why] of inert) traps.push({ key: sparkKey(name), message: `${why} It is left out.` });
  return {
    policy: validatePolicy(policy, origins),
    origins,
    uncapped,
    traps: [...findJobTraps(active, job), ...findGainTraps(values, job), ...traps],
    unrelated,
  };
}
