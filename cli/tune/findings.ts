// The service's rules, run through a whole history.
import { createReplay } from "../../shared/health/replay.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { type Past, reportOf } from "./history.ts";
import type { TuneResult } from "./result.ts";

const SEVERITIES = ["critical", "warning", "info"];
/** A long history is judged less often than every minute, to about this many times in all. */
const JUDGEMENTS = 2000;

/** Each kind of finding once: the last time that it was at its worst. */
export function findingsIn(
  batches: Past[],
  onProgress: (done: number) => void,
): { findings: TuneResult["findings"]; wasJudged: boolean } {
  const replay = createReplay({ mode: "observe" });
  const spacing = Math.ceil(batches.length / JUDGEMENTS);
  const worst = new Map<string, TuneResult["findings"][number]>();
  const rank = ({ severity }: { severity: string }) => SEVERITIES.indexOf(severity);
  let wasJudged = false;
  let last = { at: 0, index: 0 };

  batches.forEach((batch, index) => {
    const at = batch.completedAt;
    replay.add({ report: reportOf(batch) });
    const isDue = at - last.at >= MINUTE_MS && index - last.index >= spacing;
    if (!isDue && index < batches.length - 1) return;
    last = { at, index };
    onProgress(index + 1);
    const { health, findings } = replay.statusAt(at);
    wasJudged ||= health !== "unknown";
    for (const finding of findings) {
      if (rank(finding) <= rank(worst.get(finding.code) ?? finding)) worst.set(finding.code, { ...finding, at });
    }
  });
  return { findings: [...worst.values()].sort((a, b) => rank(a) - rank(b) || b.at - a.at), wasJudged };
}
