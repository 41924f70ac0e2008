import * as z from "zod";
import { mapFigures, type SeriesPoint } from "../series/figures.ts";

export const seriesPointSchema = z.object({
  at: z.number().describe("The time of the period's last report"),
  ...mapFigures((_, { meaning, overWorkers, overTime }) =>
    z.number().nullable().describe(`${meaning}. Over workers the ${overWorkers}, and over minutes the ${overTime}`),
  ),
}) satisfies z.ZodType<SeriesPoint>;
