import * as z from "zod";
import { MINUTE_MS } from "../time.ts";
import { durationMs, instant } from "./values.ts";

/** The policy's `alarms`: thresholds of the findings. */
export const alarmSettingsSchema = z
  .strictObject({
    lagMs: durationMs,
    mutedUntil: instant,
    retentionMs: durationMs.describe("How long a source other than Kinesis keeps records"),
  })
  .partial();

export const DEFAULT_ALARMS = { lagMs: MINUTE_MS };

export type Alarms = z.output<typeof alarmSettingsSchema> & typeof DEFAULT_ALARMS;
