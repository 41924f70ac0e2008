// An incident is one stretch of trouble: from a group's first warning or critical finding until it has none.
import { type Code, isSymptom } from "../contract/findings.ts";
import type { BriefIncident, Finding, Status } from "../contract/status.ts";
import type { Incident, PolicyChange } from "../contract/timeline.ts";
import type { SeriesPoint } from "../series/figures.ts";
import { HOUR_MS } from "../time.ts";
import { CLEARS_AFTER_MS } from "../watch/changes.ts";

export interface RecordedFinding extends Pick<Finding, "code" | "severity" | "summary"> {
  since: number;
  /** When it was first found, and when it was found no more. Incidents from format 2 have neither. */
  foundAt?: number;
  until?: number;
  /** For how long it was named as the cause, up to the last time that the cause changed. */
  causeMs: number;
}

export interface RecordedIncident {
  start: number;
  /** When the group was first found well. The incident goes on if trouble soon returns. */
  end?: number;
  findings: RecordedFinding[];
  /** What is named as the cause now, and since when. */
  cause?: { code: Code; since: number };
  peak?: NonNullable<Incident["peak"]>;
}

type Verdict = Pick<Status, "judgedAt" | "health" | "cause" | "findings">;

/** Credits the present cause with its time so far, and names `code` from `now` on. */
function changeCause({ cause, ...incident }: RecordedIncident, code: Code | null, now: number): RecordedIncident {
  const findings = incident.findings.map((finding) =>
    finding.code === cause?.code ? { ...finding, causeMs: finding.causeMs + now - cause.since } : finding,
  );
  return { ...incident, findings, ...(code && { cause: { code, since: now } }) };
}

/** Ends the findings that are no longer found, and opens those again that have returned. */
const noteEnds = (known: readonly RecordedFinding[], found: readonly Finding[], now: number): RecordedFinding[] =>
  known.map(({ until = now, ...finding }) =>
    found.some(({ code }) => code === finding.code) ? finding : { ...finding, until },
  );

/**
 * The group's latest incident after one more verdict, or a new one. It is equal to `last` unless the verdict holds
 * news, so most runs of the watcher have nothing to store. Muting changes nothing here.
 */
export function followIncident(last: RecordedIncident | undefined, verdict: Verdict): RecordedIncident | undefined {
  const { judgedAt: now, health, cause } = verdict;
  const found = verdict.findings.filter(({ severity }) => severity !== "info");
  if (found.length === 0) {
    // Without enough reports, there is no telling that it has ended.
    const hasJustEnded = last && last.end === undefined && health !== "unknown";
    if (!hasJustEnded) return last;
    return { ...changeCause({ ...last, findings: noteEnds(last.findings, found, now) }, null, now), end: now };
  }

  const ongoing = last && now - (last.end ?? now) < CLEARS_AFTER_MS ? last : undefined;
  const earliest = ongoing?.start ?? last?.end ?? 0;
  const added = found
    .filter(({ code }) => !ongoing?.findings.some((known) => known.code === code))
    .map(({ code, severity, summary, since = now }) => {
      return { code, severity, summary, since: Math.max(earliest, Math.min(since, now)), foundAt: now, causeMs: 0 };
    });
  // A cause, such as a fixed cost, may have been there long before it did harm.
  const start =
    ongoing?.start ?? Math.min(now, ...added.filter(({ code }) => isSymptom(code)).map(({ since }) => since));
  const findings = [...noteEnds(ongoing?.findings ?? [], found, now), ...added];
  const { end: _end, ...kept } = ongoing ?? { start, findings };
  const incident: RecordedIncident = { ...kept, findings };
  return cause === (incident.cause?.code ?? null) ? incident : changeCause(incident, cause, now);
}

/** The incident with its worst minute, of those that it knew and these. A count is surer than an age, so it decides. */
export function notePeak(incident: RecordedIncident, minutes: readonly SeriesPoint[]): RecordedIncident {
  const { start, end = Infinity } = incident;
  const size = ({ lagRecords, lagMs }: Pick<SeriesPoint, "lagRecords" | "lagMs">) => lagRecords ?? lagMs ?? 0;
  let { peak } = incident;
  for (const { at, lagMs, lagRecords } of minutes) {
    const isWorse = size({ lagRecords, lagMs }) > (peak ? size(peak) : 0);
    if (isWorse && at >= start && at <= end) peak = { at, lagMs, lagRecords };
  }
  return peak ? { ...incident, peak } : incident;
}

export function briefIncident(incident: RecordedIncident, now: number): BriefIncident {
  const { start, end = null, cause } = incident;
  // The present cause counts even if it was named this very moment.
  const { findings } = changeCause(incident, null, cause ? now + 1 : now);
  const [longestCause] = findings.filter(({ causeMs }) => causeMs > 0).sort((a, b) => b.causeMs - a.causeMs);
  const severity = findings.some(({ severity }) => severity === "critical") ? "critical" : "warning";
  return { start, end, severity, cause: longestCause?.code ?? null };
}

/** A change this long before an incident may have led to it. */
export const LEAD_UP_MS = HOUR_MS;
const MAX_CHANGES_PER_INCIDENT = 20;

/** The incident as the API gives it, with those of `changes` that are nearest to its start. */
export function describeIncident(incident: RecordedIncident, changes: readonly PolicyChange[], now: number): Incident {
  const { start, end = null, peak = null } = incident;
  const findings = incident.findings.toSorted((a, b) => a.since - b.since);
  const policyChanges = changes
    .filter(({ at }) => at >= start - LEAD_UP_MS && at <= (end ?? now))
    .sort((a, b) => Math.abs(a.at - start) - Math.abs(b.at - start))
    .slice(0, MAX_CHANGES_PER_INCIDENT)
    .sort((a, b) => a.at - b.at);
  return {
    ...briefIncident(incident, now),
    symptoms: findings.map(({ code }) => code).filter(isSymptom),
    findings: findings.map(({ code, severity, summary, since, foundAt = since, until = end }) => {
      return { code, severity, summary, since, foundAt, until };
    }),
    peak,
    policyChanges,
  };
}
