// One chart's canvas, drawn by uPlot.
import uPlot from "uplot";
import { clamp } from "../../../shared/numbers.ts";
import type { Unit } from "../../../shared/series/figures.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../../shared/time.ts";
import * as format from "./format.ts";
import { type Point, valueAt } from "./points.ts";

export interface Line {
  label: string;
  figure: string;
  /** True for a line that the other one stays under, such as the limit. It is drawn dashed. */
  isBound?: boolean;
}

export interface Span {
  from: number;
  to: number;
}

/** An incident is drawn as a band behind the lines, and a change of policy as an upright line. */
export interface Mark extends Span {
  kind: "critical" | "warning" | "change";
  label?: string;
}

export interface Scene {
  points: Point[];
  span: Span;
  marks: Mark[];
  /** The value that the y axis must reach, so that two charts can have the same scale. */
  top?: number;
}

interface PlotOptions {
  lines: Line[];
  unit: Unit;
  /** Is told the time under the pointer, and nothing when it leaves. The time that a finger tapped `stays`. */
  onPoint(at?: number, stays?: boolean): void;
  onZoom?(span: Span): void;
}

/** The top of the y axis when every value is 0. */
const TOP_OF_ZEROS = 100;
const MIN_BAND_PX = 3;
const MIN_DRAG_PX = { mouse: 6, finger: 24 };

// Steps that read well as durations: 30s and 2m, never 1m 40s.
const DURATION_STEPS = [
  ...[0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[SECOND_MS, MINUTE_MS].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 6, 12].map((count) => count * HOUR_MS),
  ...[1, 2, 5, 10, 30, 100, 365, 3650].map((count) => count * DAY_MS),
];
const WHOLE_STEPS = [1, 10, 100, 1000, 10_000].flatMap((power) => [power, 2 * power, 5 * power]);
const STEPS: Partial<Record<Unit, number[]>> = { ms: DURATION_STEPS, count: WHOLE_STEPS };

/** Midnight is labelled with its date. */
function timeLabels(_plot: uPlot, ticks: number[], _axis: number, _space: number, stepMs: number): string[] {
  if (stepMs < MINUTE_MS) return ticks.map(format.second);
  return ticks.map((at) => (stepMs >= DAY_MS || format.minute(at) === "00:00" ? format.day(at) : format.minute(at)));
}

function valueRange(unit: Unit, most: number): uPlot.Range.MinMax {
  if (unit === "share") return [0, 1.05];
  return [0, most > 0 ? most * 1.15 : TOP_OF_ZEROS];
}

/** A value with a gap on both sides makes no line, so it gets a dot. */
function lonePoints({ data }: uPlot, line: number): number[] {
  const has = (index: number) => data[line]?.[index] != null;
  return Array.from(data[0], (_, index) => index).filter((index) => has(index) && !has(index - 1) && !has(index + 1));
}

/** A thin band must stand out, and a wide one must not drown the lines. */
const bandOpacity = (shareOfChart: number): number => 0.06 + 0.2 * (1 - shareOfChart) ** 8;

function drawMarks(plot: uPlot, { marks, span }: Scene, colour: (name: string) => string): void {
  const { ctx, bbox } = plot;
  const x = (at: number) => plot.valToPos(at, "x", true);
  ctx.save();
  Object.assign(ctx, { textAlign: "left", textBaseline: "top" });
  for (const { kind, from, to, label } of marks.filter(({ from, to }) => to >= span.from && from <= span.to)) {
    const left = x(Math.max(from, span.from));
    const width = Math.max(x(Math.min(to, span.to)) - left, (kind === "change" ? 1 : MIN_BAND_PX) * uPlot.pxRatio);
    ctx.fillStyle = colour(`--${kind}`);
    ctx.globalAlpha = kind === "change" ? 1 : bandOpacity(width / bbox.width);
    ctx.fillRect(left, bbox.top, width, bbox.height);
    ctx.globalAlpha = 1;
    ctx.fillRect(left, bbox.top, width, 2 * uPlot.pxRatio);
    if (label) ctx.fillText(label, left + width + 4 * uPlot.pxRatio, bbox.top);
  }
  ctx.restore();
}

/** uPlot's own dragging knows only the mouse. */
function followPointer(host: HTMLElement, plot: uPlot, onPoint: PlotOptions["onPoint"], onZoom: PlotOptions["onZoom"]) {
  let dragFrom: number | undefined;
  const position = ({ clientX }: PointerEvent) =>
    clamp(clientX - plot.over.getBoundingClientRect().left, 0, plot.over.clientWidth);
  const select = (from: number, to: number) =>
    plot.setSelect({ left: Math.min(from, to), width: Math.abs(to - from), top: 0, height: plot.over.clientHeight });
  host.onpointermove = (event) => {
    onPoint(plot.posToVal(position(event), "x"), event.pointerType !== "mouse");
    if (dragFrom !== undefined) select(dragFrom, position(event));
  };
  host.onpointerdown = (event) => {
    dragFrom = onZoom && position(event);
    host.setPointerCapture(event.pointerId);
    host.onpointermove?.(event);
  };
  host.onpointercancel = () => {
    dragFrom = undefined;
    select(0, 0);
  };
  host.onpointerup = (event) => {
    const { left, width } = plot.select;
    host.onpointercancel?.(event);
    if (width < (event.pointerType === "mouse" ? MIN_DRAG_PX.mouse : MIN_DRAG_PX.finger)) return;
    onPoint();
    onZoom?.({ from: plot.posToVal(left, "x"), to: plot.posToVal(left + width, "x") });
  };
  // A finger leaves as soon as it lifts, and the value that it tapped must stay.
  host.onpointerleave = ({ pointerType }) => pointerType === "mouse" && onPoint();
}

export type Plot = ReturnType<typeof createPlot>;

export function createPlot(host: HTMLElement, { lines, unit, onPoint, onZoom }: PlotOptions) {
  let scene: Scene = { points: [], span: { from: 0, to: 1 }, marks: [] };
  // Read at each drawing, so that a change of theme reaches the canvas.
  const readColour = (name: string) => getComputedStyle(host).getPropertyValue(name);
  const colour = (name: string) => () => readColour(name);
  const axis: uPlot.Axis = {
    stroke: colour("--muted"),
    font: `11px ${getComputedStyle(host).fontFamily}`,
    ticks: { show: false },
    grid: { stroke: colour("--grid"), width: 1 },
  };
  const series = ({ isBound }: Line): uPlot.Series => {
    const stroke = colour(isBound ? "--bound" : "--accent");
    const points = { show: false, filter: lonePoints, size: 5, fill: stroke };
    return {
      stroke,
      points,
      ...(isBound ? { width: 1.2, dash: [5, 4] } : { width: 1.5, fill: colour("--accent-wash") }),
    };
  };
  const options: uPlot.Options = {
    width: host.clientWidth,
    height: host.clientHeight,
    ms: 1,
    padding: [8, 26, 0, 0],
    legend: { show: false },
    cursor: { x: false, y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: { range: () => [scene.span.from, scene.span.to] },
      y: { range: (_, _least, most) => valueRange(unit, Math.max(most, scene.top ?? 0)) },
    },
    axes: [
      { ...axis, grid: { show: false }, size: 26, space: 72, values: timeLabels },
      {
        ...axis,
        size: 56,
        space: 32,
        values: (_, ticks) => ticks.map(format.UNITS[unit].brief),
        ...(STEPS[unit] && { incrs: STEPS[unit] }),
      },
    ],
    series: [{}, ...lines.map(series)],
    hooks: { drawAxes: [(drawn) => drawMarks(drawn, scene, readColour)] },
  };
  const plot = new uPlot(options, [[], ...lines.map(() => [])], host);

  const cursor = plot.over.appendChild(
    Object.assign(document.createElement("div"), { className: "cursor", hidden: true }),
  );
  followPointer(host, plot, onPoint, onZoom);

  const resizing = new ResizeObserver(() => plot.setSize({ width: host.clientWidth, height: host.clientHeight }));
  resizing.observe(host);
  const theme = matchMedia("(prefers-color-scheme: dark)");
  theme.onchange = () => plot.redraw();
  return {
    draw(next: Scene) {
      scene = next;
      const values = lines.map(({ figure }) => scene.points.map((each) => valueAt(each, figure) ?? null));
      plot.setData([scene.points.map(({ at }) => at), ...values]);
    },
    showCursor(at: number | undefined) {
      const share = ((at ?? Number.NaN) - scene.span.from) / (scene.span.to - scene.span.from);
      cursor.hidden = !(share >= 0 && share <= 1);
      cursor.style.left = `${100 * share}%`;
    },
    destroy() {
      theme.onchange = null;
      resizing.disconnect();
      plot.destroy();
    },
  };
}
