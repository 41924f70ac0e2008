import * as z from "zod";
import { mapFigures, type SeriesPoint } from "../series/figures.ts";

export const seriesPointSchema = z.object({
  at: z.number().describe("The time of the period's last report"),
  excessBy: z.string().optional().describe("What would have held back most of excessRate, spelled as limitedBy is"),
  ...mapFigures((_, { meaning, overWorkers, overTime }) =>
    z.number().nullable().describe(`${meaning}. Over workers the ${overWorkers}, and over minutes the ${overTime}`),
  ),
}) satisfies z.ZodType<SeriesPoint>;
