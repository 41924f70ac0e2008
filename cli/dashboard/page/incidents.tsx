// What went wrong in a range of time, and how the policy was changed around it.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Incident, PolicyChange, Timeline } from "../../../shared/contract/timeline.ts";
import { plural } from "../../../shared/format.ts";
import { MINUTE_MS } from "../../../shared/time.ts";
import { describePeak, settingText } from "../../display.ts";
import { addressWith } from "../parts/address.ts";
import { findingTitle } from "../parts/findings.tsx";
import { dayAndMinute, duration, exact, minute, moment } from "../parts/format.ts";
import { Badge, Section } from "../parts/layout.tsx";
import type { Mark } from "../parts/plot.ts";
import type { Polled } from "./poll.ts";
import { scrollToCharts, spanChoices } from "./range.ts";

const FIRST_INCIDENTS = 5;
/** An incident's link shows at least this much before and after it. */
const MIN_MARGIN_MS = 15 * MINUTE_MS;

export const changeMarks = (changes: PolicyChange[]): Mark[] =>
  changes.map(({ at }) => ({ kind: "change", from: at, to: at }));

export const timelineMarks = (timeline: Timeline | undefined): Mark[] => [
  ...(timeline?.incidents ?? []).map(({ start, end, severity }) => ({
    kind: severity,
    from: start,
    to: end ?? Infinity,
  })),
  ...changeMarks(timeline?.policyChanges ?? []),
];

export const MarkKeys = () => (
  <p class="marks note">
    <span class="mark critical">Critical</span> <span class="mark warning">Warning</span>{" "}
    <span class="mark change">Policy change</span>
  </p>
);

const SOURCES = { api: "API", deployment: "deployment" };

function Change({ source, field, from, to }: PolicyChange) {
  const text = (value: unknown) => settingText(field, value, moment);
  if (source === "window") {
    return (
      <>
        <code>{field}</code> {to === null ? "ended" : `began: ${text(to)}`}
      </>
    );
  }
  return (
    <>
      <code>{field}</code> {text(from)} → <b>{text(to)}</b> <span class="tag">{SOURCES[source]}</span>
    </>
  );
}

interface Entry {
  at: number;
  text: ComponentChildren;
}

const changeEntry = (change: PolicyChange): Entry => ({ at: change.at, text: <Change {...change} /> });

const Story = ({ entries }: { entries: Entry[] }) => (
  <ol class="story">
    {entries
      .toSorted((a, b) => a.at - b.at)
      .map(({ at, text }, index) => (
        <li key={index}>
          <time class="note">{dayAndMinute(at)}</time> <span>{text}</span>
        </li>
      ))}
  </ol>
);

export const Changes = ({ title, changes }: { title: string; changes: PolicyChange[] }) => (
  <details class="finding">
    <summary>
      <span class="mark change">{title}</span>
      <span>{plural(changes.length, "change")}</span>
    </summary>
    <Story entries={changes.map(changeEntry)} />
  </details>
);

const FindingEntry = ({ code, summary, since, until }: Incident["findings"][number]) => (
  <>
    <b>{findingTitle(code)}</b>{" "}
    <span class="note">
      from {minute(since)} {until === null ? "on" : `to ${minute(until)}`}.
    </span>{" "}
    {summary}
  </>
);

/** One line, which opens to tell the findings and the changes of policy in order. */
function FoldedIncident({ incident, rangeEnd }: { incident: Incident; rangeEnd: number }) {
  const { start, end, severity, cause, symptoms, findings, peak, policyChanges } = incident;
  const [lead, ...others] = [...new Set([...(cause ? [cause] : []), ...symptoms])].map(findingTitle);
  const marginMs = Math.max(MIN_MARGIN_MS, ((end ?? rangeEnd) - start) / 2);
  const span = { from: start - marginMs, to: end === null ? rangeEnd : end + marginMs };
  const entries = [
    ...policyChanges.map(changeEntry),
    ...findings.map((finding) => ({ at: finding.foundAt, text: <FindingEntry {...finding} /> })),
    ...(peak ? [{ at: peak.at, text: <b>{describePeak(peak)}</b> }] : []),
    ...(end === null ? [] : [{ at: end, text: "The group is well again." }]),
  ];
  return (
    <details class="finding incident">
      <summary>
        <Badge tone={severity}>{lead}</Badge>
        <span class="unseen">{severity}</span>
        <span>
          <time>{dayAndMinute(start)}</time>, {end === null ? "ongoing" : `for ${duration(end - start)}`}{" "}
          <span class="note">{others.join(" · ")}</span>
        </span>
      </summary>
      <Story entries={entries} />
      <a class="link" href={addressWith(spanChoices(span))} onClick={scrollToCharts}>
        Show it on the charts
      </a>
    </details>
  );
}

export function Incidents({ polled: { data, error }, period }: { polled: Polled<Timeline>; period: string }) {
  const [count, setCount] = useState(FIRST_INCIDENTS);
  if (!data) return <Section title="Incidents" note={error ?? "Loading…"} />;
  const { incidents, policyChanges, truncated, to } = data;
  const found = truncated ? `The latest of ${period}.` : `In ${period}, latest first.`;
  return (
    <Section title="Incidents" note={incidents.length > 0 ? found : `None in ${period}.`}>
      <div class="card incidents">
        {incidents
          .toReversed()
          .slice(0, count)
          .map((incident) => (
            <FoldedIncident key={incident.start} incident={incident} rangeEnd={to} />
          ))}
        {incidents.length > count && (
          <button type="button" class="more" onClick={() => setCount(Infinity)}>
            Show all {exact(incidents.length)}
          </button>
        )}
        {policyChanges.length > 0 && <Changes title="Policy" changes={policyChanges} />}
      </div>
    </Section>
  );
}
