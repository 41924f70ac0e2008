// Replays a whole history through the service's health rules.
import { diagnose } from "../../shared/health/judge.ts";
import { createReplay } from "../../shared/health/replay.ts";
import { buildView } from "../../shared/health/view.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { type BatchHistory, toReport } from "./history.ts";
import type { TuneResult } from "./result.ts";

const SEVERITIES = ["critical", "warning", "info"];
/** A history is judged once a minute, or less often if that would exceed about this many judgements. */
const JUDGEMENTS = 2000;

/** Returns each kind of finding once, as of the last time that it had its worst severity. */
export function replayFindings(
  { worker, batches }: BatchHistory,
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
    replay.add({ report: toReport(batch), worker });
    const isDue = at - last.at >= MINUTE_MS && index - last.index >= spacing;
    if (!isDue && index < batches.length - 1) return;
    last = { at, index };
    onProgress(index + 1);
    const { health, findings } = diagnose(buildView(replay.observe(at)));
    wasJudged ||= health !== "unknown";
    for (const finding of findings) {
      if (rank(finding) <= rank(worst.get(finding.code) ?? finding)) worst.set(finding.code, { ...finding, at });
    }
  });
  return { findings: [...worst.values()].sort((a, b) => rank(a) - rank(b) || b.at - a.at), wasJudged };
}
