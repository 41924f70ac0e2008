import { Cron } from "croner";
import * as z from "zod";
import { type Alarms, alarmSettingsSchema } from "./alarms.ts";
import { count, durationMs, instant, intervalMs, name, rate } from "./values.ts";

const MAX_WINDOWS = 50;
const MAX_RETAINED_BATCHES = 1_000_000;

/** The caps, floors and target, which a window may replace. */
const bounds = z
  .strictObject({
    minRate: rate.positive().describe("Floor of a worker's estimate"),
    maxRatePerWorker: rate,
    minRatePerShard: rate,
    maxRatePerShard: rate,
    maxRatePerGroup: rate,
    minRecordsPerBatch: count,
    maxRecordsPerBatch: count,
    targetUtilization: z.number().min(0.01).max(1).describe("Share of the interval to fill"),
  })
  .partial();
type Bounds = z.output<typeof bounds>;

const FLOORS_AND_CAPS = [
  ["minRate", "maxRatePerWorker"],
  ["minRatePerShard", "maxRatePerShard"],
  ["minRecordsPerBatch", "maxRecordsPerBatch"],
] as const;

function refuseFloorsAboveCaps(values: Bounds, context: z.RefinementCtx): void {
  for (const [floor, cap] of FLOORS_AND_CAPS) {
    if ((values[floor] ?? 0) > (values[cap] ?? Infinity)) {
      context.addIssue({ code: "custom", path: [floor], message: `${values[floor]} is above ${cap} (${values[cap]})` });
    }
  }
}

const accepts = (check: (text: string) => unknown) => (text: string) => {
  try {
    return Boolean(check(text));
  } catch {
    return false;
  }
};

// With a colon in it, the library would read the text as a date.
const cron = z
  .string()
  .max(200)
  .refine(
    accepts((text) => !text.includes(":") && new Cron(text, { mode: "5-part" }).nextRun()),
    'must be a five-field cron expression that comes due, such as "0 9 * * MON-FRI"',
  );
const timeZone = z.string().refine(
  accepts((text) => new Intl.DateTimeFormat("en", { timeZone: text })),
  'must be an IANA time zone, such as "Europe/Berlin"',
);

const windowSchema = bounds
  .extend({
    name: name.optional(),
    from: instant.optional(),
    until: instant.optional(),
    recurring: z.strictObject({ cron, durationMs: durationMs.positive(), timeZone }).optional(),
  })
  .superRefine((window, context) => {
    const refuse = (message: string) => context.addIssue({ code: "custom", path: ["until"], message });
    if (window.until === undefined && !window.recurring) refuse("is required unless the window is recurring");
    if ((window.from ?? 0) >= (window.until ?? Infinity)) refuse("must be later than from");
    refuseFloorsAboveCaps(window, context);
  });
export type Window = z.output<typeof windowSchema>;

const gain = z.number().min(0).max(1000);

/** One layer of a group's policy: what a deployment, or the API, has set. */
export const settingsSchema = bounds
  .extend({
    estimator: name,
    mode: z
      .enum(["enforce", "observe"])
      .describe("In observe mode, no limit holds a worker back, and the status says which would have"),
    paused: z.boolean().describe("Every limit is 0, whatever the caps, floors and windows say"),
    batchIntervalMs: intervalMs.describe("Used until a report gives one"),
    initialRate: rate.positive().describe("A worker's rate until there is an estimate"),
    pid: z.strictObject({ proportional: gain, integral: gain, derived: gain }).partial(),
    maxWaitMs: durationMs,
    maxQueuedBatches: count.max(1000),
    budget: name,
    priority: z.int().describe("Of what groups share, a higher one is served first"),
    windows: z.array(windowSchema).max(MAX_WINDOWS),
    retainedBatches: count.min(1).max(MAX_RETAINED_BATCHES),
    alarms: alarmSettingsSchema,
  })
  .partial()
  .superRefine(refuseFloorsAboveCaps);
export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;

type Defaulted = "estimator" | "mode" | "minRate" | "maxWaitMs" | "maxQueuedBatches" | "retainedBatches" | "priority";

/** The effective policy: defaults, then the deployment's settings, then the API's. */
export interface Policy extends Omit<Settings, Defaulted>, Required<Pick<Settings, Defaulted>> {
  pid: Required<NonNullable<Settings["pid"]>>;
  alarms: Alarms;
}

export const policyViewSchema = z.object({
  effective: settingsSchema.describe("Each value in force outside windows"),
  origins: z.record(z.string(), z.enum(["default", "deployment", "api"])).describe("By dotted field name"),
  overrides: settingsSchema.describe("What was set through the API"),
  activeWindows: z.array(windowSchema),
});
export type PolicyView = Omit<z.output<typeof policyViewSchema>, "effective"> & { effective: Policy };
