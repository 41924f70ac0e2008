// What people are told when findings open or clear: one message for all that changed in a group in one run.
import type { Finding } from "../contract/status.ts";
import { type GroupRef, groupName } from "../contract/values.ts";
import type { Verdict } from "../health/status.ts";
import { duration, isLikelyCause } from "../health/words.ts";
import type { Changes } from "./changes.ts";

export interface Notice extends GroupRef {
  /** The worst of what opened, or `cleared` if nothing did. */
  severity: Finding["severity"] | "cleared";
  subject: string;
  text: string;
}

const codesOf = (findings: readonly { code: string }[]): string => findings.map(({ code }) => code).join(", ");

const paragraphOn = ({ code, severity, summary, remedy }: Finding, isCause: boolean): string =>
  `${code} (${isCause ? `${severity}, the likely cause` : severity})\n${summary}\nWhat to do: ${remedy}`;

export function noticeOf(ref: GroupRef, verdict: Verdict, { open, opened, cleared }: Changes): Notice | undefined {
  if (opened.length === 0 && cleared.length === 0) return undefined;
  const { judgedAt, health, cause, findings } = verdict;
  const severity = opened[0]?.severity ?? "cleared";
  // A cause that was told of earlier is told again beside each new symptom, so that every notice stands alone.
  const told = findings.filter((finding) => opened.includes(finding) || (opened.length > 0 && finding.code === cause));
  const others = open.filter(({ code }) => !told.some((finding) => finding.code === code));
  const paragraphs = [
    `Group ${groupName(ref)} at ${new Date(judgedAt).toISOString().slice(0, 19)}Z. Its health is ${health}.`,
    ...told.map((finding) => paragraphOn(finding, isLikelyCause(finding, verdict))),
    ...cleared.map(
      ({ code, openedAt, absentSince = judgedAt }) => `${code} has cleared, after ${duration(absentSince - openedAt)}.`,
    ),
    ...(others.length > 0 ? [`Still open: ${codesOf(others)}.`] : []),
  ];
  return {
    ...ref,
    severity,
    subject: `[${severity}] ${groupName(ref)}: ${codesOf(opened.length > 0 ? opened : cleared)}`,
    text: paragraphs.join("\n\n"),
  };
}
