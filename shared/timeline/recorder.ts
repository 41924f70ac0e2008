// What one run of the watcher adds to a group's timeline.
//
// A status holds the last 30 minutes. Every ten minutes, those that are new are stored as a chunk, and are also joined
// into ten-minute periods, which are stored in turn once there are a dozen. So the timeline costs about two writes in
// ten minutes, however many workers there are, and loses nothing if the watcher misses a quarter of an hour.
import { isDeepStrictEqual } from "node:util";
import type { BriefIncident } from "../contract/status.ts";
import type { PolicyChange } from "../contract/timeline.ts";
import { DAY_MS, MINUTE_MS } from "../time.ts";
import { briefIncident, followIncident, notePeak, type RecordedIncident } from "./incidents.ts";
import { coarsen, type Period, periodStart } from "./points.ts";
import { compareValues, type FieldValues } from "./policy-changes.ts";

/** The two levels of detail, and how long each is kept. */
export const FINE = { stepMs: MINUTE_MS, keptMs: 2 * DAY_MS };
export const COARSE = { stepMs: 10 * MINUTE_MS, keptMs: 14 * DAY_MS };

const STORE_EVERY_MS = 10 * MINUTE_MS;
/** A minute is stored only this long after it began, by when the reports that workers were holding have arrived. */
const SETTLED_MS = 2 * MINUTE_MS;
/** As many as fit in the 1 KB that one write unit pays for, beside an incident. */
const PERIODS_PER_CHUNK = 12;

/** The parts of a policy that change with no call to the API. */
export type WatchedPolicy = Record<Exclude<PolicyChange["source"], "api">, FieldValues>;

/** What the watcher remembers of a group's timeline from one run to the next. */
export interface Recorder {
  /** The minutes before this time are stored. */
  storedUntil: number;
  /** Coarse periods that are not in a chunk yet. The last may be incomplete. */
  periods: Period[];
  /** The latest incident. It is stored apart only once another has begun. */
  incident?: RecordedIncident;
  /** The last critical one before it, so that a later warning does not hide that in a list of groups. */
  earlierCritical?: BriefIncident;
  policy: WatchedPolicy;
}

/** What one run sees of a group. */
export interface Sighting {
  verdict: Parameters<typeof followIncident>[1];
  /** Oldest first. */
  minutes: Period[];
  policy: WatchedPolicy;
}

/** What is to be stored apart from the recorder. */
export interface Additions {
  fine: Period[];
  coarse: Period[];
  incident?: RecordedIncident;
  changes: PolicyChange[];
}

export const newRecorder = (policy: WatchedPolicy): Recorder => ({ storedUntil: 0, periods: [], policy });

export const unstoredMinutes = ({ storedUntil }: Recorder, minutes: readonly Period[]): Period[] =>
  minutes.filter(({ at }) => at >= storedUntil);

function dueMinutes(recorder: Recorder, minutes: readonly Period[], now: number): Period[] {
  const age = ({ at }: Period) => now - periodStart(at, FINE.stepMs);
  const settled = unstoredMinutes(recorder, minutes).filter((minute) => age(minute) >= SETTLED_MS);
  return settled[0] && age(settled[0]) >= STORE_EVERY_MS + SETTLED_MS - FINE.stepMs ? settled : [];
}

export function record(last: Recorder, { verdict, minutes, policy }: Sighting): { next: Recorder; added: Additions } {
  const now = verdict.judgedAt;
  const fine = dueMinutes(last, minutes, now);
  const newest = fine.at(-1);
  const periods = newest ? coarsen([...last.periods, ...fine], COARSE.stepMs) : last.periods;
  const coarse = periods.length > PERIODS_PER_CHUNK ? periods.slice(0, -1) : [];
  const followed = followIncident(last.incident, verdict);
  const incident = followed && notePeak(followed, minutes);
  const closed = incident?.start === last.incident?.start ? undefined : last.incident;
  const brief = closed && briefIncident(closed, now);
  const earlierCritical = brief?.severity === "critical" ? brief : last.earlierCritical;
  return {
    next: {
      storedUntil: newest ? periodStart(newest.at, FINE.stepMs) + FINE.stepMs : last.storedUntil,
      periods: periods.slice(coarse.length),
      ...(incident && { incident }),
      ...(earlierCritical && { earlierCritical }),
      policy,
    },
    added: {
      fine,
      coarse,
      incident: closed,
      changes: (["deployment", "window"] as const).flatMap((source) =>
        compareValues(last.policy[source], policy[source], { at: now, source }),
      ),
    },
  };
}

/** A new peak alone is not: it is in the status's minutes until those are stored, and is then stored with them. */
export function isWorthStoring(last: Recorder | undefined, next: Recorder): boolean {
  const withoutPeak = ({ incident, ...rest }: Recorder) => ({ ...rest, incident: { ...incident, peak: undefined } });
  return !last || !isDeepStrictEqual(withoutPeak(last), withoutPeak(next));
}

/** The last day's latest critical incident, or else its latest. */
export function notableIncident({ incident, earlierCritical }: Recorder, now: number): BriefIncident | undefined {
  const recent = [incident && briefIncident(incident, now), earlierCritical].filter(
    (each) => each && now - (each.end ?? now) < DAY_MS,
  );
  return recent.find((each) => each?.severity === "critical") ?? recent[0];
}
