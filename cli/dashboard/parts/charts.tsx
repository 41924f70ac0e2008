// The charts of a worker or a group, on one time axis.
import { useState } from "preact/hooks";
import { FIGURES, type FigureName } from "../../../shared/series/figures.ts";
import { SECOND_MS } from "../../../shared/time.ts";
import { Chart, type ChartProps } from "./chart.tsx";
import type { Line, Mark, Span } from "./plot.ts";
import type { Point } from "./points.ts";

interface ChartsProps {
  points: Point[];
  /** Lag's own points, where it is read at other times than the rest. */
  lagPoints?: Point[];
  /** By default, from the first point to the last. */
  span?: Span;
  marks?: Mark[];
  limitLabel?: string;
  /** A continuous job has no batches, and obeys no limit. */
  isContinuous?: boolean;
  /** Is called with the span that the reader drags across. */
  onZoom?(span: Span): void;
}

export type ChartSpec = Pick<ChartProps, "title" | "unit" | "lines" | "points" | "top">;

const MIN_SPAN_MS = 10 * SECOND_MS;
const NO_MARKS: Mark[] = [];

export const line = (label: string, figure: string): Line => ({ label, figure });
export const bound = (label: string, figure: string): Line => ({ label, figure, isBound: true });

/** A chart of `figure`, with the figure that it stays under. One that is optional is left out if it has no values. */
const KINDS: { title: string; figure: FigureName; under?: FigureName; needsBatches?: true; isOptional?: true }[] = [
  { title: "Input rate", figure: "readRate", under: "rate" },
  { title: "If limits were enforced", figure: "excessRate", isOptional: true },
  { title: "Processing time", figure: "batchMs", under: "intervalMs", needsBatches: true },
  { title: "Lag", figure: "lagRecords", isOptional: true },
  { title: "Age of the lag", figure: "lagMs", isOptional: true },
  { title: "Scheduling delay", figure: "longestDelayMs", needsBatches: true },
  { title: "Backpressure", figure: "backpressure", isOptional: true },
  { title: "Workers", figure: "workers", needsBatches: true, isOptional: true },
];

type GridProps = Pick<ChartsProps, "marks" | "onZoom"> & { charts: ChartSpec[]; span: Span };

/** Charts that share a time axis and a cursor. */
export function ChartGrid({ charts, span: { from, to }, marks = NO_MARKS, onZoom }: GridProps) {
  const [cursor, setCursor] = useState<{ at?: number; stays?: boolean }>({});
  const onCursor = (at?: number, stays = false) => setCursor({ at, stays });
  const span = { from: Math.min(from, to - MIN_SPAN_MS), to };
  const common = { span, marks, cursorAt: cursor.at, onCursor, onZoom };
  return (
    <>
      <div class="charts">
        {charts.map((chart) => (
          <Chart key={chart.title} {...chart} {...common} />
        ))}
      </div>
      {cursor.stays && (
        <button type="button" class="latest" onClick={() => onCursor()}>
          Back to the latest values
        </button>
      )}
    </>
  );
}

export function Charts({ points, lagPoints = points, limitLabel, isContinuous, span, ...grid }: ChartsProps) {
  const charts = KINDS.flatMap(({ title, figure, under, needsBatches, isOptional }): ChartSpec | [] => {
    const { label, unit, isOfShards } = FIGURES[figure];
    const own = isOfShards ? lagPoints : points;
    if ((isContinuous && needsBatches) || (isOptional && own.every((point) => point[figure] == null))) return [];
    const bounds =
      under && !isContinuous ? [bound((under === "rate" && limitLabel) || FIGURES[under].label, under)] : [];
    return { title, unit, lines: [line(label, figure), ...bounds], points: own };
  });
  return (
    <ChartGrid charts={charts} span={span ?? { from: points[0]?.at ?? 0, to: points.at(-1)?.at ?? 0 }} {...grid} />
  );
}
