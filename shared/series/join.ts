// How figures are joined, as their declarations say: over workers into a group, and over time into a longer period.
import { type Declaration, type FigureName, type FigureValues, mapFigures } from "./figures.ts";

/** A part whose weight is 0 is left out, and so is one that lacks the figure. Undefined if no part is left. */
export function join<Part>(
  how: "sum" | "mean" | "highest",
  parts: readonly Part[],
  pick: (part: Part) => number | null | undefined,
  weightOf: (part: Part) => number = () => 1,
): number | undefined {
  let [total, totalWeight, highest] = [0, 0, -Infinity];
  for (const part of parts) {
    const value = pick(part);
    const weight = value == null ? 0 : weightOf(part);
    if (value == null || weight === 0) continue;
    total += value * weight;
    totalWeight += weight;
    highest = Math.max(highest, value);
  }
  if (totalWeight === 0) return undefined;
  return how === "highest" ? highest : how === "sum" ? total : total / totalWeight;
}

/** `shareOf` says how much of a worker's figure counts: less than all of it once others have taken its shards. */
export const joinWorkers = <Worker extends { point: FigureValues }>(
  workers: readonly Worker[],
  shareOf: (worker: Worker, figure: Declaration) => number = () => 1,
): Record<FigureName, number | undefined> =>
  mapFigures((name, figure) =>
    join(
      figure.overWorkers,
      workers,
      ({ point }) => point[name],
      (worker) => shareOf(worker, figure),
    ),
  );

export const joinTimes = <Point extends FigureValues>(
  points: readonly Point[],
  lengthOf: (point: Point) => number,
): Record<FigureName, number | undefined> =>
  mapFigures((name, { overTime }) => join(overTime, points, (point) => point[name], lengthOf));

/** Of several workers or minutes, the one with the largest excess says what would have held it back. */
export function joinExcessBy(points: readonly (FigureValues & { excessBy?: string })[]): { excessBy?: string } {
  const [worst] = points.filter(({ excessBy }) => excessBy).sort((a, b) => (b.excessRate ?? 0) - (a.excessRate ?? 0));
  return worst ? { excessBy: worst.excessBy } : {};
}
