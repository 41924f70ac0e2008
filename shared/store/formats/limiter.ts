import * as z from "zod";
import { NAMED_LIMITERS } from "../../control/limiter.ts";

export const limiterSchema = z.union([
  z.enum(NAMED_LIMITERS),
  z.object({ budget: z.string() }),
  z.object({ guard: z.string() }),
]);
