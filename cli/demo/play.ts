// Plays the story on two databases at once: one written to by plain loops, and one through Headgate.
import { ConditionVariable } from "../../client/clock.ts";
import { createClient } from "../../client/index.ts";
import type { Clock } from "../../shared/clock.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { headgateReader, plainReader, startSide } from "./side.ts";
import {
  ACTS,
  type Act,
  BACKFILL,
  BILLING,
  BUDGET,
  MAX_APP_MS,
  type Reading,
  type SideReading,
  STREAM,
} from "./story.ts";

export type Outcome = Record<"plain" | "headgate", ReturnType<typeof sumUp>> & { wasInterrupted: boolean };

export interface Audience {
  act(act: Act): void;
  reading(reading: Reading): void;
  /** The story is over, or has been interrupted. */
  end(outcome: Outcome): void;
}

interface PlayOptions {
  connection: { url: string; clock: Clock; fetch?: typeof fetch };
  /** Whether the last act goes on after the story, until `signal` aborts. */
  staysUp: boolean;
  signal: AbortSignal;
}

const sumUp = (readings: SideReading[]) => ({
  secondsOver: readings.filter(({ appMs }) => appMs > MAX_APP_MS).length,
  worstBillingLagMs: Math.max(
    0,
    maxBy(readings, ({ billingLagMs }) => billingLagMs),
  ),
  backfillRows: sumBy(readings, ({ backfillRate }) => backfillRate),
});

export async function play(audience: Audience, { connection, staysUp, signal }: PlayOptions): Promise<Outcome> {
  const { clock } = connection;
  const api = createClient(connection);
  await api.patchBudget(BUDGET, { guards: { "app-p99": { max: MAX_APP_MS } } });
  for (const { group, priority } of [BILLING, BACKFILL]) {
    await api.group(STREAM, group).replacePolicy({ budget: BUDGET, priority });
  }

  const ending = new AbortController();
  const stopped = AbortSignal.any([signal, ending.signal]);
  const timer = new ConditionVariable(clock, stopped);
  const plain = startSide(plainReader(clock), clock, ACTS[0] as Act, stopped);
  const headgate = startSide(headgateReader(connection), clock, ACTS[0] as Act, stopped);
  const startedAt = clock.now();
  let second = 0;
  async function playSecond(): Promise<Reading> {
    await timer.sleepUntil(startedAt + ++second * SECOND_MS);
    const reading = { at: clock.now(), second, plain: plain.takeReading(), headgate: headgate.takeReading() };
    audience.reading(reading);
    await api.postReadings(BUDGET, { "app-p99": reading.headgate.appMs });
    return reading;
  }

  try {
    const readings: Reading[] = [];
    for (const act of ACTS) {
      if (signal.aborted) break;
      audience.act(act);
      for (const side of [plain, headgate]) side.begin(act);
      for (let left = act.seconds; left > 0 && !signal.aborted; left--) readings.push(await playSecond());
    }
    const outcome = {
      plain: sumUp(readings.map((reading) => reading.plain)),
      headgate: sumUp(readings.map((reading) => reading.headgate)),
      wasInterrupted: signal.aborted,
    };
    audience.end(outcome);
    while (staysUp && !signal.aborted) await playSecond();
    return outcome;
  } finally {
    ending.abort();
    await Promise.all([plain.finish(), headgate.finish()]);
  }
}
