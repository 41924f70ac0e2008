import type { GroupSummary } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { withDefaults } from "../control/policy.ts";
import { reachVerdict, type Verdict } from "./status.ts";
import { buildView } from "./view.ts";

/** A finding may quote ten long names, and a page of summaries must fit in one item. */
const MAX_HEADLINE = 500;

export function summarizeGroup(ref: GroupRef, { findings, ...verdict }: Verdict, activeWorkers: number): GroupSummary {
  const serious = findings.filter(({ severity }) => severity !== "info");
  const codes = serious.map(({ code }) => code);
  return { ...ref, ...verdict, codes, headline: serious[0]?.summary.slice(0, MAX_HEADLINE) ?? null, activeWorkers };
}

/** For a group whose stored state cannot be read: its last summary, or else one whose health is unknown. */
export function staleSummary(ref: GroupRef, last: GroupSummary | undefined, now: number): GroupSummary {
  if (last) return { ...last, stale: true };
  const summary = summarizeGroup(ref, reachVerdict(buildView({ now, policy: withDefaults({}), workers: [] })), 0);
  return { ...summary, stale: true, headline: "Its stored state cannot be read. The service's log has the cause." };
}

/** For metrics, in which an old verdict would pass for a new one. */
export const withoutOldVerdict = (summary: GroupSummary): GroupSummary =>
  summary.stale ? staleSummary({ stream: summary.stream, group: summary.group }, undefined, summary.judgedAt) : summary;
