// The span of time that a group's charts show, as the address gives it: `range=6h`, or `from=…&to=…`.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../shared/time.ts";
import { addressWith, type Choices } from "../parts/address.ts";
import type { Span } from "../parts/plot.ts";

/** Batches come from the workers' histories, minutes from the status, and the rest from the timeline. */
export type Range =
  | { kind: "batches" | "minutes"; name: string }
  | { kind: "recent"; name: string; lengthMs: number }
  | { kind: "fixed"; name?: undefined; span: { from: number; to?: number } };

export const BY_BATCH: Range = { kind: "batches", name: "batches" };
export const BY_MINUTE: Range = { kind: "minutes", name: "minutes" };

const LENGTHS = { "6h": 6 * HOUR_MS, "24h": DAY_MS, "7d": 7 * DAY_MS, "14d": 14 * DAY_MS };

export const RANGES: Range[] = [
  BY_BATCH,
  BY_MINUTE,
  ...Object.entries(LENGTHS).map(([name, lengthMs]): Range => ({ kind: "recent", name, lengthMs })),
];

/** About one for each pixel of a chart. */
export const TIMELINE_POINTS = 720;
/** The timeline has nothing finer than minutes. */
const MIN_FIXED_MS = 10 * MINUTE_MS;

/** Epoch milliseconds or ISO 8601, as in the API. */
const parseTime = (text: string | null): number => (/^\d+$/.test(text ?? "") ? Number(text) : Date.parse(text ?? ""));

/** Undefined if the address has no range, and null if it has one that cannot be read. */
export function readRange(choices: URLSearchParams): Range | undefined | null {
  if (choices.has("from") || choices.has("to")) {
    // As in the API, it ends now and lasts a day unless it says otherwise.
    const to = choices.has("to") ? parseTime(choices.get("to")) : undefined;
    const from = choices.has("from") ? parseTime(choices.get("from")) : (to ?? 0) - DAY_MS;
    return from < (to ?? Infinity) ? { kind: "fixed", span: { from, to } } : null;
  }
  if (choices.has("range")) return RANGES.find(({ name }) => name === choices.get("range")) ?? null;
  return choices.has("worker") ? BY_BATCH : undefined;
}

const NO_RANGE: Choices = { range: "", from: "", to: "", worker: "" };

export const rangeChoices = ({ name }: Range): Choices => ({ ...NO_RANGE, range: name });

/** Only batches are kept by worker. */
export const workerChoices = (worker: string): Choices => ({ ...rangeChoices(BY_BATCH), worker });

export function spanChoices({ from, to }: Span): Choices {
  const marginMs = Math.max(0, MIN_FIXED_MS - (to - from)) / 2;
  const toTheMinute = (at: number) => `${new Date(at).toISOString().slice(0, 16)}Z`;
  return { ...NO_RANGE, from: toTheMinute(from - marginMs), to: toTheMinute(to + marginMs + MINUTE_MS - 1) };
}

/** Unlike the other choices, a zoom is a step that going back undoes. */
export const zoom = (span: Span) => location.assign(addressWith(spanChoices(span)));

/** For a link further down the page that changes the charts. */
export const scrollToCharts = () => document.querySelector('[aria-label="Trends"]')?.scrollIntoView();
