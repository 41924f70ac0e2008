// One chart, with the values at its cursor. The cursor follows a pointer, a finger or the arrow keys.
import { useLayoutEffect, useRef } from "preact/hooks";
import { clamp, minBy } from "../../../shared/numbers.ts";
import type { Unit } from "../../../shared/series/figures.ts";
import { pointTime, UNITS } from "./format.ts";
import { createPlot, type Line, type Plot, type Scene, type Span } from "./plot.ts";
import { type Point, valueAt } from "./points.ts";

export interface ChartProps extends Scene {
  title: string;
  unit: Unit;
  lines: Line[];
  /** The page's charts share one cursor. Without it, each shows its latest values. */
  cursorAt: number | undefined;
  /** A cursor that `stays` was put there by a finger or a key, so no pointer will take it away. */
  onCursor(at?: number, stays?: boolean): void;
  onZoom?(span: Span): void;
}

/** How many points each key moves the cursor by. */
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageDown: -20,
  PageUp: 20,
  Home: -Infinity,
  End: Infinity,
};

function nearestIndex(points: Point[], at: number): number {
  const distance = (point: Point) => Math.abs(point.at - at);
  const least = minBy(points, distance);
  return points.findIndex((point) => distance(point) === least);
}

/** `known` has the points that have a value, and `index` is that of the one that is shown. */
function Canvas({ known, index, ...props }: ChartProps & { known: Point[]; index: number }) {
  const { title, unit, lines, points, span, marks, top, cursorAt, onCursor, onZoom } = props;
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot>(null);
  const shown = known[index];
  useLayoutEffect(() => {
    plot.current = host.current && createPlot(host.current, { lines, unit, onPoint: onCursor, onZoom });
    return plot.current?.destroy;
  }, []);
  useLayoutEffect(() => plot.current?.draw({ points, span, marks, top }), [points, marks, span.from, span.to]);
  useLayoutEffect(() => plot.current?.showCursor(cursorAt && shown?.at));

  function moveCursor(event: KeyboardEvent) {
    if (event.key === "Escape") return onCursor();
    const step = KEY_STEPS[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    onCursor(known[clamp(index + step, 0, known.length - 1)]?.at, true);
  }
  const values = lines.map(({ label, figure }) => `${label} ${UNITS[unit].full(valueAt(shown, figure))}`);
  return (
    <div
      class="plot"
      ref={host}
      role="slider"
      tabIndex={0}
      aria-label={`${title} over time`}
      aria-valuemin={0}
      aria-valuemax={known.length - 1}
      aria-valuenow={index}
      aria-valuetext={shown && `${pointTime(shown)}: ${values.join(", ")}`}
      onKeyDown={moveCursor}
    />
  );
}

export function Chart(props: ChartProps) {
  const { title, unit, lines, points, cursorAt } = props;
  const known = points.filter((point) => lines.some(({ figure }) => valueAt(point, figure) != null));
  const index = cursorAt === undefined ? known.length - 1 : nearestIndex(known, cursorAt);
  const shown = known[index];
  return (
    <figure class="card chart" aria-label={title}>
      <figcaption>
        <h3>{title}</h3>
        {shown && <time class="note">{pointTime(shown)}</time>}
        <span class="keys">
          {lines.map(({ label, figure, isBound }) => (
            <span key={figure} class={isBound ? "key bound" : "key"}>
              {label} <b>{UNITS[unit].full(valueAt(shown, figure))}</b>
            </span>
          ))}
          {lines[0]?.figure === "excessRate" && <code>{shown?.excessBy}</code>}
        </span>
      </figcaption>
      {shown ? (
        <Canvas key={lines.map(({ figure }) => figure).join()} known={known} index={index} {...props} />
      ) : (
        <p class="plot blank">Not reported</p>
      )}
    </figure>
  );
}
