import type { Incident, PolicyChange, Timeline, TimelinePoint } from "../../shared/contract/timeline.ts";
import { maxBy } from "../../shared/numbers.ts";
import { DAY_MS } from "../../shared/time.ts";
import { describePeak, settingText } from "../display.ts";
import { failAt } from "../failure.ts";
import { amount, duration, moment, section, table } from "../layout.ts";
import type { Connection, Output } from "../options.ts";
import { print } from "../terminal.ts";
import { withExistingGroup } from "./group-names.ts";
import { parseTime } from "./typed-time.ts";

export interface HistoryOptions extends Connection, Output {
  since?: number;
  from?: string;
  to?: string;
}

/** With a day's 24 or 25 hours, they fit a screen. */
const MAX_ROWS = 30;

function describeChange({ source, field, from, to }: PolicyChange): string {
  if (source === "window") return `${field} ${to === null ? "ended" : `began: ${settingText(field, to)}`}`;
  return `${field}: ${settingText(field, from)} -> ${settingText(field, to)}${source === "api" ? "" : ", by a deployment"}`;
}

/** Its findings, policy changes and end, in order of time. */
function describeIncident({ start, end, severity, cause, findings, peak, policyChanges }: Incident): string[] {
  const events = [
    ...policyChanges.map((change) => ({ at: change.at, what: "policy", text: describeChange(change) })),
    ...findings.map(({ foundAt, code, summary }) => ({ at: foundAt, what: code, text: summary })),
    ...findings.flatMap(({ until, code }) =>
      until === null || until === end ? [] : { at: until, what: code, text: "Ended." },
    ),
    ...(peak ? [{ at: peak.at, what: "peak", text: describePeak(peak) }] : []),
    ...(end === null ? [] : [{ at: end, what: "ended", text: "" }]),
  ].sort((a, b) => a.at - b.at);
  const length = end === null ? "still going on" : `for ${duration(end - start)}`;
  return section(
    `Incident from ${moment(start)}, ${length}: ${severity}${cause ? `. The likely cause: ${cause}` : ""}`,
    table(events.map(({ at, what, text }) => [moment(at), what, text])),
  );
}

function describeSeries(series: TimelinePoint[], incidents: Incident[]): string[] {
  const rows = series.map(
    ({ at, stepMs, workers, readRate, rate, lagMs, lagRecords, batchMs, longestDelayMs, excessRate, excessBy }) => {
      const from = at - (at % stepMs);
      const during = incidents.filter(({ start, end }) => start < from + stepMs && (end ?? Infinity) > from);
      return [
        moment(from).slice(0, "2027-03-06 02:00".length),
        ...[workers, readRate, rate, lagRecords].map(amount),
        ...[lagMs, batchMs, longestDelayMs].map(duration),
        [
          ...new Set(during.map(({ cause, severity }) => cause ?? severity)),
          ...(excessBy ? [`${excessBy} would hold back ${amount(excessRate)}/s`] : []),
        ].join(", "),
      ];
    },
  );
  const head = ["FROM (UTC)", "WORKERS", "READ/S", "LIMIT/S", "LAG RECORDS", "LAG", "BATCH", "WAIT", "INCIDENT"];
  const stepMs = maxBy(series, (point) => point.stepMs);
  return section(
    `Every ${duration(stepMs)}: mean rates and batch times, and the worst lag and wait`,
    table([head, ...rows]),
  );
}

export function describeTimeline(name: string, timeline: Timeline): string[] {
  const { from, to, series, incidents, policyChanges, truncated } = timeline;
  const count = ["no incidents", "1 incident"][incidents.length] ?? `${incidents.length} incidents`;
  const shown = new Set(
    incidents.flatMap((incident) => incident.policyChanges).map(({ at, field }) => `${at} ${field}`),
  );
  const others = policyChanges.filter(({ at, field }) => !shown.has(`${at} ${field}`));
  return [
    `${name} from ${moment(from)} to ${moment(to)}: ${count}`,
    ...(truncated ? ["Only the latest incidents and changes are shown. Choose a shorter time to see the others."] : []),
    ...(series.length > 0 ? describeSeries(series, incidents) : ["It has no reports from that time."]),
    ...section(
      shown.size > 0 ? "Other policy changes" : "Policy changes",
      table(others.map((change) => [moment(change.at), describeChange(change)])),
    ),
    ...incidents.flatMap(describeIncident),
  ];
}

function readTime(option: string, text: string | undefined): number | undefined {
  try {
    return text === undefined ? undefined : parseTime(text.trim());
  } catch (error) {
    return failAt(option, error);
  }
}

export async function showHistory(name: string, options: HistoryOptions): Promise<void> {
  const [givenFrom, to] = [readTime("--from", options.from), readTime("--to", options.to)];
  const timeline = await withExistingGroup(name, options, (group, { judgedAt }) => {
    const from = givenFrom ?? (to ?? judgedAt) - Math.min(options.since ?? DAY_MS, 365 * DAY_MS);
    return group.getTimeline({ from, to, points: options.json ? undefined : MAX_ROWS });
  });
  print(timeline, options, () => describeTimeline(name, timeline));
}
