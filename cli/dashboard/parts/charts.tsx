// The charts of a worker or a group, on one time axis.
import { useState } from "preact/hooks";
import { SECOND_MS } from "../../../shared/time.ts";
import { Chart, type ChartProps } from "./chart.tsx";
import { amount, duration, exact, percent, rate } from "./format.ts";
import type { Line, Mark, Span } from "./plot.ts";
import type { Measure, Point } from "./points.ts";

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

type Kind = Pick<ChartProps, "title" | "unit" | "lines">;

const MIN_SPAN_MS = 10 * SECOND_MS;
const NO_MARKS: Mark[] = [];

export const line = (label: string, measure: Measure): Line => ({ label, measure });
export const bound = (label: string, measure: Measure): Line => ({ label, measure, isBound: true });

const LAG_RECORDS: Kind = { title: "Lag", unit: amount, lines: [line("Records", "lagRecords")] };
const LAG_AGE: Kind = { title: "Lag", unit: duration, lines: [line("Age", "lagMs")] };
const PROCESSING: Kind = {
  title: "Processing time",
  unit: duration,
  lines: [line("Batch", "processingMs"), bound("Interval", "intervalMs")],
};
const DELAY: Kind = { title: "Scheduling delay", unit: duration, lines: [line("Waited", "schedulingDelayMs")] };
const BACKPRESSURE: Kind = { title: "Backpressure", unit: percent, lines: [line("Held back", "backpressure")] };
const WORKERS: Kind = { title: "Workers", unit: exact, lines: [line("Reporting", "workers")] };

const has = (points: Point[], measure: Measure): boolean => points.some((point) => point[measure] != null);

export interface ChartSpec extends Kind {
  points: Point[];
}

type GridProps = Pick<ChartsProps, "marks" | "onZoom"> & { charts: ChartSpec[]; span: Span };

/** Charts that share a time axis and a cursor. */
export function ChartGrid({ charts, span: { from, to }, marks = NO_MARKS, onZoom }: GridProps) {
  const [cursorAt, onCursor] = useState<number>();
  const common = { span: { from: Math.min(from, to - MIN_SPAN_MS), to }, marks, cursorAt, onCursor, onZoom };
  return (
    <div class="charts">
      {charts.map((chart) => (
        <Chart key={chart.title} {...chart} {...common} />
      ))}
    </div>
  );
}

export function Charts({ points, lagPoints = points, limitLabel = "Limit", isContinuous, span, ...grid }: ChartsProps) {
  const limit = isContinuous ? [] : [bound(limitLabel, "limit")];
  const input: Kind = { title: "Input rate", unit: rate, lines: [line("Input", "inputRate"), ...limit] };
  const lag = has(lagPoints, "lagRecords") ? LAG_RECORDS : LAG_AGE;
  const kinds = isContinuous
    ? [input, lag, BACKPRESSURE]
    : [input, PROCESSING, lag, DELAY, ...(has(points, "workers") ? [BACKPRESSURE, WORKERS] : [])];
  const charts = kinds.map((kind) => ({ ...kind, points: kind === lag ? lagPoints : points }));
  return (
    <ChartGrid charts={charts} span={span ?? { from: points[0]?.at ?? 0, to: points.at(-1)?.at ?? 0 }} {...grid} />
  );
}
