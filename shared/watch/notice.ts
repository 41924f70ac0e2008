// Writes the notice that people get when findings open or clear.

import { isLikelyCause } from "../contract/findings.ts";
import { groupName } from "../contract/group-name.ts";
import type { Finding } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { duration } from "../format.ts";
import type { Verdict } from "../health/status.ts";
import { printable } from "../printable.ts";
import type { Changes, Notice } from "./changes.ts";

const listCodes = (findings: readonly { code: string }[]): string => findings.map(({ code }) => code).join(", ");

const describeFinding = ({ code, severity, summary, remedy }: Finding, isCause: boolean): string =>
  `${code} (${isCause ? `${severity}, the likely cause` : severity})\n${printable(summary)}\nWhat to do: ${printable(remedy)}`;

export function writeNotice(ref: GroupRef, verdict: Verdict, { open, opened, cleared }: Changes): Notice | undefined {
  if (opened.length === 0 && cleared.length === 0) return undefined;
  const { judgedAt, health, cause, findings } = verdict;
  const severity = opened[0]?.severity ?? "cleared";
  // The cause is repeated beside each new finding, even if it was announced before, so that every notice stands alone.
  const described = findings.filter(
    (finding) => opened.includes(finding) || (opened.length > 0 && finding.code === cause),
  );
  const others = open.filter(({ code }) => !described.some((finding) => finding.code === code));
  const paragraphs = [
    `Group ${groupName(ref)} at ${new Date(judgedAt).toISOString().slice(0, 19)}Z. Its health is ${health}.`,
    ...described.map((finding) => describeFinding(finding, isLikelyCause(finding, verdict))),
    ...cleared.map(
      ({ code, openedAt, absentSince = judgedAt }) => `${code} has cleared, after ${duration(absentSince - openedAt)}.`,
    ),
    ...(others.length > 0 ? [`Still open: ${listCodes(others)}.`] : []),
  ];
  return {
    ...ref,
    severity,
    subject: `[${severity}] ${groupName(ref)}: ${listCodes(opened.length > 0 ? opened : cleared)}`,
    text: paragraphs.join("\n\n"),
  };
}
