// A group in a line, for lists and metrics.
import type { GroupSummary } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { withDefaults } from "../control/policy.ts";
import { type Verdict, verdictOf } from "./status.ts";
import { viewOf } from "./view.ts";

export function summaryOf(ref: GroupRef, { findings, ...verdict }: Verdict, activeWorkers: number): GroupSummary {
  const serious = findings.filter(({ severity }) => severity !== "info");
  const codes = serious.map(({ code }) => code);
  return { ...ref, ...verdict, codes, headline: serious[0]?.summary ?? null, activeWorkers };
}

/** For a group whose items could not be read: nothing is known of it. */
export function unreadableSummary(ref: GroupRef, now: number): GroupSummary {
  const summary = summaryOf(ref, verdictOf(viewOf({ now, policy: withDefaults({}), workers: [] })), 0);
  return { ...summary, headline: "Its stored state cannot be read. The service's log has the cause." };
}
