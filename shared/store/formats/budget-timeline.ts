import * as z from "zod";
import type { BudgetPoint } from "../../contract/budget.ts";
import { type Fields, number, storedType } from "./format.ts";

const groupSchema = z.object({
  ...{ stream: z.string(), group: z.string(), priority: number, workers: number },
  ...{ wants: number, leased: number, reads: number },
} satisfies Fields<BudgetPoint["groups"][number]>);

export const storedBudgetPoints = storedType<BudgetPoint[]>({
  schema: z.array(
    z.object({
      at: number,
      rateInForce: number.nullable(),
      limitedBy: z.string().nullable(),
      reads: number,
      guards: z.record(z.string(), z.object({ max: number, value: number.nullable() })),
      groups: z.array(groupSchema),
    } satisfies Fields<BudgetPoint>),
  ),
});
