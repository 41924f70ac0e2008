// A budget as it is stored: what was set through the API, the state of its guards, and its timeline.
import * as z from "zod";
import type { BudgetSettings } from "../../contract/budget.ts";
import type { Breach, Steering } from "../../guard/controller.ts";
import type { Gauge } from "../../guard/gauge.ts";
import type { GuardState } from "../../guard/guard.ts";
import type { FieldValues } from "../../timeline/policy-changes.ts";
import { type Fields, number, optionalNumber, storedType } from "./format.ts";
import { positional } from "./positional.ts";

export const storedBudget = storedType<BudgetSettings>({
  schema: z.object({
    rate: optionalNumber,
    guards: z.record(z.string(), z.object({ max: number })).optional(),
  } satisfies Fields<BudgetSettings>),
});

export interface BudgetState {
  guards: GuardState[];
  /** The groups that the API has given a priority above 0, so that others know of them before they run. */
  priorities: [group: string, priority: number][];
  /** What the deployment had set when the watcher last ran. */
  deployed?: FieldValues;
}

const gaugeSchema = z.object({
  readings: z.array(z.object({ value: number, at: number, sender: z.string().optional(), until: number })),
  periodMs: optionalNumber,
  ageMs: number,
  noise: number,
} satisfies Fields<Gauge>);

const breachSchema = z.object({
  at: number,
  usedBefore: number,
  grewAt: number,
  cutAt: optionalNumber,
  trickleAt: optionalNumber,
  peak: number,
  peakedAt: number,
} satisfies Fields<Breach>);

// It is written with every reading, and billed by its size.
const storedSteering = positional<Steering>({
  at: number,
  rate: optionalNumber,
  aim: number,
  level: number,
  slowLevel: number,
  lowestLevel: number,
  pressedAt: number,
  steepAt: number,
  idleRate: number,
  returnedAt: number,
  learnedDelayMs: number,
  answeredMs: number,
  used: number,
  leastUsed: number,
  grewAt: number,
  goodRate: number,
  breach: breachSchema.optional(),
});

const guardSchema = z.object({
  name: z.string(),
  gauge: gaugeSchema,
  steering: storedSteering.schema,
  peaks: z.array(z.tuple([number, number])),
} satisfies Fields<GuardState>);

export const storedBudgetState = storedType<BudgetState>({
  schema: z.object({
    guards: z.array(guardSchema),
    priorities: z.array(z.tuple([z.string(), number])),
    deployed: z.record(z.string(), z.unknown()).optional(),
  } satisfies Fields<BudgetState>),
  pack: (state) => ({
    ...state,
    guards: state.guards.map((guard) => ({ ...guard, steering: storedSteering.pack(guard.steering) })),
  }),
});
