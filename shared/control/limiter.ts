// What decided a worker's rate. The API spells it as the text `limitedBy`.

export const NAMED_LIMITERS = [
  "initialRate",
  "estimate",
  "minRate",
  "minRatePerShard",
  "maxRatePerWorker",
  "maxRatePerShard",
  "maxRatePerGroup",
  "maxRecordsPerBatch",
  "kinesis",
  "sink",
  "paused",
] as const;

export type Limiter = (typeof NAMED_LIMITERS)[number] | { budget: string } | { guard: string };

export const isGuard = (limiter: Limiter): limiter is { guard: string } =>
  typeof limiter === "object" && "guard" in limiter;

export function formatLimiter(limiter: Limiter): string {
  if (typeof limiter === "string") return limiter;
  return isGuard(limiter) ? `guard:${limiter.guard}` : `budget:${limiter.budget}`;
}

/** Undefined for text that names no limiter. */
export function parseLimiter(text: string): Limiter | undefined {
  const [kind, name = ""] = text.split(":");
  if (kind === "budget") return { budget: name };
  return kind === "guard" ? { guard: name } : NAMED_LIMITERS.find((limiter) => limiter === text);
}

/** A grant with its limiter spelled as the API does. */
export const toPublicGrant = <Grant extends { limitedBy: Limiter }>(grant: Grant) => ({
  ...grant,
  limitedBy: formatLimiter(grant.limitedBy),
});

/** Whether it is one that a budget's groups share: its rate, one of its guards, or what its sink can take. */
export const isOfBudget = (limiter: Limiter): boolean => limiter === "sink" || typeof limiter === "object";

/** Whether it follows from the worker's own speed, and not from a cap. */
export const isSetByEstimator = (limiter: Limiter): boolean =>
  limiter === "estimate" || limiter === "initialRate" || limiter === "minRate" || limiter === "minRatePerShard";
