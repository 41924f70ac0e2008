// Spark's settings become the policy under which Headgate does what Spark did.
import { type Settings, settingsSchema } from "../../shared/contract/policy.ts";
import { parse } from "../../shared/contract/problem.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { Failure } from "../failure.ts";
import { keyOf, type Name, recognize, type Trap, type Values } from "./keys.ts";
import { readSettings } from "./read-settings.ts";
import { DEFAULT_BLOCK_MS, inertSettings, type Job, sourceOf, trapsOf } from "./traps.ts";

export interface Import {
  policy: Settings;
  /** The key that each of the policy's fields came from. */
  origins: Record<string, string>;
  /** Caps that the file turns off. Applying the policy removes them. */
  uncapped: string[];
  traps: Trap[];
  /** Keys that have no bearing on rate control. Their values may be secrets, and are never shown. */
  unrelated: string[];
}

/** Long.MaxValue, Spark's own default for a maximum, is no cap either. */
const limit = (value = 0) => (value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : undefined);

const CAPS: Name[] = ["maxRate", "maxRatePerPartition", "maxOffsetsPerTrigger"];

function fieldsOf(values: Values, { batchIntervalMs }: Job): [field: string, from: Name, value: unknown][] {
  const { enabled, blockInterval = DEFAULT_BLOCK_MS, blockQueueSize, minRatePerPartition } = values;
  const isCapped = limit(values.maxRate) ?? limit(values.maxRatePerPartition) ?? limit(values.initialRate);
  const perSecond = batchIntervalMs && minRatePerPartition && (minRatePerPartition * SECOND_MS) / batchIntervalMs;
  const queued = batchIntervalMs && blockQueueSize && Math.ceil((blockQueueSize * blockInterval) / batchIntervalMs);
  return [
    ["estimator", "enabled", enabled ? "pid" : isCapped && "fixed"],
    ["initialRate", "initialRate", limit(values.initialRate)],
    ["pid.proportional", "proportional", values.proportional],
    ["pid.integral", "integral", values.integral],
    ["pid.derived", "derived", values.derived],
    ["minRate", "minRate", values.minRate],
    ["maxRatePerWorker", "maxRate", limit(values.maxRate)],
    ["maxRatePerShard", "maxRatePerPartition", limit(values.maxRatePerPartition)],
    ["minRatePerShard", "minRatePerPartition", limit(perSecond)],
    ["maxRecordsPerBatch", "maxOffsetsPerTrigger", limit(values.maxOffsetsPerTrigger)],
    ["minRecordsPerBatch", "minOffsetsPerTrigger", limit(values.minOffsetsPerTrigger)],
    ["maxWaitMs", "maxTriggerDelay", values.maxTriggerDelay],
    ["maxQueuedBatches", "blockQueueSize", limit(queued)],
    ["retainedBatches", "retainedBatches", limit(values.retainedBatches)],
  ];
}

function checked(policy: object, origins: Record<string, string>): Settings {
  const issue = settingsSchema.safeParse(policy).error?.issues[0];
  const field = issue?.path.join(".") ?? "";
  if (issue && origins[field]) throw new Failure(`${origins[field]}, as ${field}: ${issue.message}`);
  return parse(settingsSchema, policy);
}

export function importSettings(text: string, given: Job = {}): Import {
  const settings = readSettings(text);
  const { values, unrelated, traps } = recognize(settings);
  if (Object.keys(values).length + traps.length === 0 && !unrelated.some((key) => key.startsWith("spark."))) {
    throw new Failure("holds no Spark settings, as lines of key=value or as --conf key=value");
  }
  const job = { ...given, source: given.source ?? sourceOf(values) };
  const inert = inertSettings(values, job);
  const active: Values = Object.fromEntries(Object.entries(values).filter(([name]) => !inert.has(name as Name)));

  const policy: Record<string, unknown> = job.batchIntervalMs ? { batchIntervalMs: job.batchIntervalMs } : {};
  const origins: Import["origins"] = {};
  const uncapped: string[] = [];
  for (const [field, from, value] of fieldsOf(active, job)) {
    if (value === undefined && CAPS.includes(from) && from in active) uncapped.push(field);
    if (value === undefined) continue;
    const [outer = field, inner] = field.split(".");
    policy[outer] = inner ? Object.assign(policy[outer] ?? {}, { [inner]: value }) : value;
    origins[field] = keyOf(from);
  }
  for (const [name, why] of inert) traps.push({ key: keyOf(name), message: `${why} It is left out.` });
  return { policy: checked(policy, origins), origins, uncapped, traps: [...trapsOf(active, job), ...traps], unrelated };
}
