// Which findings open and which clear. A finding opens at once and clears slowly, so that one on the edge cannot flap.
import type { Code, Finding } from "../contract/status.ts";
import { isSymptom } from "../health/judge.ts";
import type { LastSeen } from "../health/observation.ts";
import type { Verdict } from "../health/status.ts";
import { MINUTE_MS } from "../time.ts";
import type { Notice } from "./notice.ts";

const CLEARS_AFTER_MS = 5 * MINUTE_MS;

export interface OpenFinding {
  code: Code;
  openedAt: number;
  /** The first run of the latest ones in a row that did not find it. */
  absentSince?: number;
}

/** What the watcher remembers of a group from one run to the next. */
export interface Watch {
  open: OpenFinding[];
  /** Notices that have yet to be sent, oldest first. */
  outbox: Notice[];
  /** The run that is sending them, which others leave to it until then. */
  sender?: { id: string; until: number };
  /** Of a silent group, for when its workers' items have expired. */
  lastSeen?: LastSeen;
}

export const NEW_WATCH: Watch = { open: [], outbox: [] };

export interface Changes {
  open: OpenFinding[];
  opened: Finding[];
  cleared: OpenFinding[];
}

export function changesSince(before: readonly OpenFinding[], verdict: Verdict): Changes {
  const { judgedAt: now, health, mutedUntil } = verdict;
  // Whatever is still wrong, or has mended, when the muting ends is told then.
  if (mutedUntil) return { open: [...before], opened: [], cleared: [] };
  const findings = verdict.findings.filter(({ severity }) => severity !== "info");
  const isFound = (code: Code) => findings.some((finding) => finding.code === code);
  // A group that has died has not caught up: there is just no telling.
  const canTell = health !== "unknown" && !isFound("silent");

  const known = before.map(({ code, openedAt, absentSince = now }): OpenFinding => {
    return isFound(code) || !canTell ? { code, openedAt } : { code, openedAt, absentSince };
  });
  const isOver = ({ absentSince = now }: OpenFinding) => now - absentSince >= CLEARS_AFTER_MS;
  // The evidence for a cause comes and goes, so a cause stays open for as long as any symptom does.
  const isUnwell = findings.length > 0 || known.some((each) => isSymptom(each.code) && !isOver(each));
  const cleared = known.filter((each) => (isSymptom(each.code) ? isOver(each) : !isUnwell));
  const opened = findings.filter(({ code }) => !before.some((each) => each.code === code));
  const staying = known.filter((each) => !cleared.includes(each));
  return { open: [...staying, ...opened.map(({ code }) => ({ code, openedAt: now }))], opened, cleared };
}
