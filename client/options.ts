/** Refuses what would otherwise become a loop that never waits, or never reads. */
export function checked(option: string, value: number, least: number): number {
  if (Number.isFinite(value) && value >= least) return value;
  throw new RangeError(`${option} must be a number, and at least ${least}. It is ${typeof value} ${value}.`);
}
