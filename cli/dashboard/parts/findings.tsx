import { isLikelyCause } from "../../../shared/contract/findings.ts";
import type { Code, Finding } from "../../../shared/contract/status.ts";
import { formatField, moment } from "./format.ts";
import { Badge } from "./layout.tsx";

/** For the findings whose code does not read well as a title. */
const TITLES: Partial<Record<Code, string>> = {
  "retention-risk": "Records may expire",
  "scheduling-delay": "Batches queueing",
  "gc-pressure": "GC pressure",
  "checkpoint-slow": "Slow checkpoints",
  "sink-limit": "Sink at its limit",
  "guard-unmet": "Gauge stays over",
  "guard-silent": "Gauge is silent",
  "cap-binding": "Held by a cap",
  "would-limit": "Would be held back",
  slowed: "Slower than usual",
  "at-floor": "Stuck at the floor",
  oscillating: "Rate oscillating",
  "under-provisioned": "Too few workers",
};

/** `slow-sink` is "Slow sink". This also serves the findings of a deployed service that is newer than the page. */
export const findingTitle = (code: Code): string =>
  TITLES[code] ?? code.charAt(0).toUpperCase() + code.slice(1).replaceAll("-", " ");

const Advice = ({ finding: { code, remedy, evidence, since } }: { finding: Finding }) => (
  <>
    <p class="remedy">
      <b>What to do</b> {remedy}
    </p>
    <dl class="evidence">
      {Object.entries({ code, ...(since && { since: moment(since) }), ...evidence }).map(([field, value]) => (
        <div key={field}>
          <dt>{field}</dt>
          <dd>{formatField(field, value)}</dd>
        </div>
      ))}
    </dl>
  </>
);

/** One finding as a line, which opens to give its remedy and evidence. */
export const FoldedFinding = ({ finding, open, note }: { finding: Finding; open?: boolean; note?: string }) => (
  <details class="finding" open={open}>
    <summary>
      <Badge tone={finding.severity}>{findingTitle(finding.code)}</Badge>
      <span class="unseen">{finding.severity}</span>
      <span class="gist">
        {finding.summary} {note && <span class="note">{note}</span>}
      </span>
    </summary>
    <Advice finding={finding} />
  </details>
);

/** The likely cause in full, and beside it what else was found. */
export function Findings({ findings, cause }: { findings: Finding[]; cause: Code | null }) {
  const [worst] = findings;
  if (!worst) return null;
  const lead = findings.find(({ code }) => code === cause) ?? worst;
  const others = findings.filter((finding) => finding !== lead);
  return (
    <section class={`card findings ${worst.severity}`} aria-label="Findings">
      <div class="lead">
        <h2>
          {isLikelyCause(lead, { cause, findings }) && <span>Likely cause: </span>}
          {findingTitle(lead.code)}
        </h2>
        <p class="summary">{lead.summary}</p>
        <Advice finding={lead} />
      </div>
      {others.length > 0 && (
        <div class="others">
          {others.map((finding) => (
            <FoldedFinding key={finding.code} finding={finding} />
          ))}
        </div>
      )}
    </section>
  );
}
