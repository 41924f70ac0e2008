// What has been heard of one gauge. Several senders may report it, and the worst of their readings counts.
import { maxBy } from "../numbers.ts";
import { SECOND_MS } from "../time.ts";

export interface Reading {
  value: number;
  /** When it arrived. */
  at: number;
  sender?: string;
  /** How old it was by then, where that is known. */
  ageMs?: number;
}

interface CountedReading extends Omit<Reading, "ageMs"> {
  until: number;
}

export interface Gauge {
  /** The readings that count, oldest first. The last is the latest. */
  readings: CountedReading[];
  /** The usual time between two readings from one sender. Missing until there have been two. */
  periodMs?: number;
  ageMs: number;
  /** The median change from one reading to the next, as a logarithm. */
  noise: number;
}

export const NEW_GAUGE: Gauge = { readings: [], ageMs: 0, noise: 0.1 };

/** Senders that give no name cannot be told apart, so every reading counts for at least this long. */
export const SHORTEST_VALIDITY_MS = 2600;
/** A named sender's reading counts until its next, or for this many of its periods. */
const VALID_PERIODS = 2.5;
/** How long a sender that has been heard only once is remembered, so that its period can be learned. */
const REMEMBERED_MS = 600 * SECOND_MS;
const MAX_READINGS = 200;
const PERIOD_GAIN = 0.2;
/** A longer gap is a break in the readings, and moves the period no more than this one would. */
const LONGEST_GAP_PERIODS = 3;
/** The noise moves by this factor toward each change, so that one jump cannot pass for noise. */
const NOISE_STEP = 1.07;
const NOISE_RANGE = { least: 0.002, most: 1 };
/** Noise matters only near the maximum. Far below it, a replica's lag may jump tenfold and mean nothing. */
const NOISY_FROM_SHARE = 0.2;

export const lastHeardAt = ({ readings }: Gauge): number | undefined => readings.at(-1)?.at;

/** The worst reading that counted when the latest one arrived. */
export function worstValue(gauge: Gauge): number {
  const now = lastHeardAt(gauge) ?? 0;
  return maxBy(gauge.readings, ({ value, until }) => (until > now ? value : -Infinity));
}

function followNoise(noise: number, last: number, value: number, max: number): number {
  if (Math.max(last, value) < NOISY_FROM_SHARE * max) return noise;
  const isSmaller = last > 0 && value > 0 && Math.abs(Math.log(value / last)) < noise;
  return isSmaller ? Math.max(noise / NOISE_STEP, NOISE_RANGE.least) : Math.min(noise * NOISE_STEP, NOISE_RANGE.most);
}

function followPeriod(periodMs: number | undefined, gapMs: number): number {
  if (periodMs === undefined) return gapMs;
  return periodMs + PERIOD_GAIN * (Math.min(gapMs, LONGEST_GAP_PERIODS * Math.max(periodMs, SECOND_MS)) - periodMs);
}

export function addReading(gauge: Gauge, { ageMs = 0, ...reading }: Reading, max: number): Gauge {
  const { value, sender } = reading;
  // The clocks of API instances differ a little.
  const at = Math.max(reading.at, lastHeardAt(gauge) ?? 0);
  const last = gauge.readings.findLast((each) => each.sender === sender);
  const gapMs = last ? at - last.at : 0;
  const earlier = gauge.readings
    .map((each) => (each === last ? { ...each, until: each.at + SHORTEST_VALIDITY_MS } : each))
    .filter((each) => {
      if (each.sender === sender) return each.until > at && each.value > value;
      return each.until > at || at - each.at < REMEMBERED_MS;
    });
  const until = at + Math.max(SHORTEST_VALIDITY_MS, sender === undefined ? 0 : VALID_PERIODS * gapMs);
  const readings = [...earlier, { value, at, sender, until }];
  // With too many senders, one whose reading no longer counts is forgotten, or else the one that reads least.
  const weight = (each: CountedReading) => (each.until > at ? each.value : -Number.MAX_VALUE);
  const [spare] = readings.length > MAX_READINGS ? earlier.toSorted((a, b) => weight(a) - weight(b)) : [];
  return {
    readings: readings.filter((each) => each !== spare),
    periodMs: last ? followPeriod(gauge.periodMs, gapMs) : gauge.periodMs,
    ageMs,
    noise: last ? followNoise(gauge.noise, last.value, value, max) : gauge.noise,
  };
}
