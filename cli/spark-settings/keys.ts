// The settings of Spark that bear on rate control, and how to read each one's value.
import { Failure, failAt, quoted } from "../failure.ts";
import { durationOf, numberOf } from "../input/numbers.ts";
import type { Setting } from "./read-settings.ts";

function flag(text: string): boolean {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  throw new Failure(`${quoted(text)} is neither true nor false, and Spark takes nothing else`);
}

const whole = (text: string) => numberOf(text, ".", true);
const number = (text: string) => numberOf(text, ".");
const time = (text: string) => durationOf(text, ".", 1);

const STREAMING = "spark.streaming.";

export const KEYS = {
  enabled: [`${STREAMING}backpressure.enabled`, flag],
  rateEstimator: [`${STREAMING}backpressure.rateEstimator`, String],
  initialRate: [`${STREAMING}backpressure.initialRate`, whole],
  proportional: [`${STREAMING}backpressure.pid.proportional`, number],
  integral: [`${STREAMING}backpressure.pid.integral`, number],
  derived: [`${STREAMING}backpressure.pid.derived`, number],
  minRate: [`${STREAMING}backpressure.pid.minRate`, number],
  maxRate: [`${STREAMING}receiver.maxRate`, whole],
  maxRatePerPartition: [`${STREAMING}kafka.maxRatePerPartition`, whole],
  minRatePerPartition: [`${STREAMING}kafka.minRatePerPartition`, whole],
  blockInterval: [`${STREAMING}blockInterval`, time],
  blockQueueSize: [`${STREAMING}blockQueueSize`, whole],
  concurrentJobs: [`${STREAMING}concurrentJobs`, whole],
  retainedBatches: [`${STREAMING}ui.retainedBatches`, whole],
  maxOffsetsPerTrigger: ["maxOffsetsPerTrigger", whole],
  minOffsetsPerTrigger: ["minOffsetsPerTrigger", whole],
  maxTriggerDelay: ["maxTriggerDelay", time],
} as const;

export type Name = keyof typeof KEYS;
export type Values = { [N in Name]?: ReturnType<(typeof KEYS)[N][1]> };

export const keyOf = (name: Name): string => KEYS[name][0];

/** Something in the file that does not do what it seems to. */
export interface Trap {
  key: string;
  message: string;
}

const NAMES = Object.keys(KEYS) as Name[];
const loosely = (key: string) => key.toLowerCase().replace(/[_-]/g, "");
const isOption = (name: Name) => !keyOf(name).startsWith(STREAMING);

/** A source's option may be kept under any prefix, for the job's own code to pass on. */
const nameFor = (key: string) =>
  NAMES.find((name) => loosely(keyOf(name)) === loosely(isOption(name) ? (key.split(".").at(-1) ?? "") : key));

const LOOKS_RELEVANT = /backpressure|maxrate|minrate|initialrate|ratePerPartition|blockinterval/i;

/** What Spark's own parsers take. */
const SPARK_FORMS = new Map<unknown, RegExp>([
  [whole, /^[+-]?\d+$/],
  [number, /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i],
  [time, /^-?\d+(us|ms|s|m|min|h|d)?$/i],
]);

function readValue({ key, value, place }: Setting, name: Name) {
  try {
    if (value.includes("$")) throw new Failure(`${quoted(value)} is a variable. Put its value in its place`);
    return KEYS[name][1](value);
  } catch (error) {
    return failAt(`${place}: ${key}`, error);
  }
}

function trapsIn({ key, value, literal, place }: Setting, name: Name, earlier?: Setting): string[] {
  const traps: string[] = [];
  if (!isOption(name) && key !== keyOf(name)) traps.push(`Spark ignores this key. It is spelled ${keyOf(name)}.`);
  if (isOption(name) && key.startsWith("spark.")) {
    traps.push(`Spark reads ${keyOf(name)} only as an option of readStream, so the job must pass it on.`);
  }
  if (literal) traps.push(`In a properties file, Spark takes all of ${quoted(literal)} as the value, and fails on it.`);
  if (earlier && earlier.value !== value)
    traps.push(`It is set twice. The value at ${place} replaces that at ${earlier.place}.`);
  return traps;
}

/** Sorts settings into those that bear on rate control, with their values, and the rest. */
export function recognize(settings: Setting[]): { values: Values; unrelated: string[]; traps: Trap[] } {
  const known = new Map<Name, Setting>();
  const unrelated = new Set<string>();
  const traps: Trap[] = [];
  for (const setting of settings) {
    const { key } = setting;
    const name = nameFor(key);
    if (name) {
      traps.push(...trapsIn(setting, name, known.get(name)).map((message) => ({ key, message })));
      known.set(name, setting);
    } else if (LOOKS_RELEVANT.test(key)) {
      traps.push({
        key,
        message: "Spark has no such setting, so it does nothing unless the job reads it. Check the spelling.",
      });
    } else if (key.includes(".")) {
      unrelated.add(key);
    }
  }
  const values = Array.from(known, ([name, setting]) => {
    const value = readValue(setting, name);
    if (SPARK_FORMS.get(KEYS[name][1])?.test(setting.value) === false) {
      traps.push({
        key: setting.key,
        message: `Spark fails on ${quoted(setting.value)}. It is read here as ${value}.`,
      });
    }
    return [name, value];
  });
  return { values: Object.fromEntries(values), unrelated: [...unrelated], traps };
}
