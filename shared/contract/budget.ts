import * as z from "zod";
import { GUARD_CONDITIONS } from "../guard/guard.ts";
import { findingSchema } from "./status.ts";
import { policyChangeSchema } from "./timeline.ts";
import { id, name, rate } from "./values.ts";

const MAX_GUARDS = 20;

export const guardSettingsSchema = z.strictObject({
  max: z.number().positive().describe("The most that the gauge may read, in its own unit"),
});

export const guardsSchema = <Guard extends z.ZodType>(guard: Guard) =>
  z.record(name, guard).refine((guards) => Object.keys(guards).length <= MAX_GUARDS, `must be at most ${MAX_GUARDS}`);

export const budgetSettingsSchema = z.strictObject({
  rate: rate.optional().describe("The most records a second, over all its groups. It may be left out"),
  guards: guardsSchema(guardSettingsSchema).optional().describe("By the name of their gauge"),
});
export type BudgetSettings = z.infer<typeof budgetSettingsSchema>;

export const readingsSchema = z
  .record(z.string(), z.number("must be a finite number"))
  .describe("A value for each of any of the budget's gauges");
export type Readings = z.infer<typeof readingsSchema>;

export const readingsQuerySchema = z.strictObject({
  sender: id.optional().describe("With it, a reading counts until the same sender's next. Without, for 2.6 s"),
});

export const maximaSchema = z.object({ guards: z.record(name, guardSettingsSchema) });
export type Maxima = z.infer<typeof maximaSchema>;

/** Null where it is unknown. */
const figure = z.number().nullable();

const guardStatusSchema = guardSettingsSchema.extend({
  condition: z.enum(GUARD_CONDITIONS).describe("unmet: it has stayed over its maximum although the rate was cut"),
  value: figure.describe("The worst of its senders' latest readings"),
  readAt: figure,
  rate: figure.describe("Records a second that it allows"),
});

const inForce = {
  rateInForce: figure.describe("The lowest of the set rate, the guards' rates and the learned cap"),
  limitedBy: z.string().nullable().describe("Which of them that is: budget:NAME, guard:NAME or sink"),
};

const groupShareSchema = z.object({
  stream: name,
  group: name,
  priority: z.int(),
  workers: z.int(),
  wants: z.number().describe("Records a second that it would read"),
  leased: z.number().describe("What it gets: the sum of its workers' limits"),
  reads: z.number(),
});

export const budgetSchema = z.object({
  name,
  rate: rate.optional(),
  guards: z.record(name, guardStatusSchema),
  learnedRate: z.number().optional().describe("What its sink has been found to take, if that has held its groups back"),
  ...inForce,
  judgedAt: z.number(),
  findings: z.array(findingSchema),
  leased: z.number().describe("The sum of its groups' limits"),
  reads: z.number(),
  groups: z.array(groupShareSchema).describe("Highest priority first"),
});
export type Budget = z.infer<typeof budgetSchema>;

const budgetPointSchema = z.object({
  at: z.number(),
  ...inForce,
  reads: z.number(),
  guards: z.record(name, z.object({ max: z.number(), value: figure.describe("The worst reading of the period") })),
  groups: z.array(groupShareSchema).describe("The 20 that wanted most"),
});
export type BudgetPoint = z.infer<typeof budgetPointSchema>;

export const budgetTimelineSchema = z.object({
  from: z.number(),
  to: z.number(),
  stepMs: z.number(),
  series: z.array(budgetPointSchema).describe("Oldest first. Rates are means of one sample a minute"),
  changes: z.array(policyChangeSchema).describe("Oldest first"),
});
export type BudgetTimeline = z.infer<typeof budgetTimelineSchema>;
