// What was set through the API, as it is stored. Only the shape is checked here, so that tightening the API's rules
// can never make a stored policy unreadable.
import * as z from "zod";
import type { Settings, Window } from "../../contract/policy.ts";
import { type Fields, number, optionalNumber, storedType } from "./format.ts";

const boundFields = {
  minRate: optionalNumber,
  maxRatePerWorker: optionalNumber,
  minRatePerShard: optionalNumber,
  maxRatePerShard: optionalNumber,
  maxRatePerGroup: optionalNumber,
  minRecordsPerBatch: optionalNumber,
  maxRecordsPerBatch: optionalNumber,
  targetUtilization: optionalNumber,
};

const windowSchema = z.object({
  ...boundFields,
  name: z.string().optional(),
  from: optionalNumber,
  until: optionalNumber,
  recurring: z.object({ cron: z.string(), durationMs: number, timeZone: z.string() }).optional(),
} satisfies Fields<Window>);

const alarmsSchema = z.object({
  lagMs: optionalNumber,
  schedulingDelayMs: optionalNumber,
  silentMs: optionalNumber,
  backpressureShare: optionalNumber,
  gcShare: optionalNumber,
  checkpointMs: optionalNumber,
  mutedUntil: optionalNumber,
  retentionMs: optionalNumber,
} satisfies Fields<NonNullable<Settings["alarms"]>>);

export const storedSettingsSchema = z.object({
  ...boundFields,
  estimator: z.string().optional(),
  mode: z.enum(["enforce", "observe"]).optional(),
  paused: z.boolean().optional(),
  batchIntervalMs: optionalNumber,
  initialRate: optionalNumber,
  pid: z.object({ proportional: optionalNumber, integral: optionalNumber, derived: optionalNumber }).optional(),
  maxWaitMs: optionalNumber,
  maxQueuedBatches: optionalNumber,
  budget: z.string().optional(),
  priority: optionalNumber,
  windows: z.array(windowSchema).optional(),
  retainedBatches: optionalNumber,
  alarms: alarmsSchema.optional(),
} satisfies Fields<Settings>);

export const storedSettings = storedType<Settings>({ schema: storedSettingsSchema });
