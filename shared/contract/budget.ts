import * as z from "zod";
import { name, rate } from "./values.ts";

export const budgetSettingsSchema = z.strictObject({ rate: rate.describe("Records a second, over all its groups") });

export const budgetSchema = z.object({
  name,
  rate,
  leased: z.number().describe("The sum of the leases that have not run out"),
  groups: z.array(z.object({ stream: name, group: name, workers: z.int(), wants: z.number(), leased: z.number() })),
});
export type Budget = z.infer<typeof budgetSchema>;
