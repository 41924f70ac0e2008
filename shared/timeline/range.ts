import { invalidField } from "../contract/problem.ts";
import type { TimelineQuery } from "../contract/queries.ts";
import { DAY_MS } from "../time.ts";
import { COARSE } from "./recorder.ts";

/** The times that a query asks for, as far as they are kept. */
export function resolveRange(query: TimelineQuery, now: number): { from: number; to: number } {
  const { to = Math.max(now, query.from ?? 0), from = to - DAY_MS } = query;
  if (from > to) throw invalidField("from", "must not be later than to");
  return { from: Math.max(from, Math.min(to, now - COARSE.keptMs)), to };
}
