// What the API says of a group: its verdict, and its whole status.
import type { Status } from "../contract/status.ts";
import { roundOrNull } from "../format.ts";
import { mapFigures, type SeriesPoint } from "../series/figures.ts";
import { joinExcessBy } from "../series/join.ts";
import { groupFigures, showsBackpressure } from "./figures.ts";
import { diagnose } from "./judge.ts";
import type { Observation } from "./observation.ts";
import { listShards, listStages, listWorkers } from "./rows.ts";
import { buildView, type View } from "./view.ts";

export function reachVerdict(view: View) {
  const { now, policy, lastReportAt = null } = view;
  const { mutedUntil = 0 } = policy.alarms;
  const diagnosis = diagnose(view);
  const codes = diagnosis.findings.map(({ code }) => code);
  return {
    judgedAt: now,
    ...diagnosis,
    mutedUntil: mutedUntil > now ? mutedUntil : null,
    lastReportAt,
    figures: groupFigures(view, codes),
  };
}
export type Verdict = ReturnType<typeof reachVerdict>;

export function groupSeries(view: View): SeriesPoint[] {
  const isBackpressureKnown = showsBackpressure(view);
  return view.group.points.map(({ at, shown }) => {
    const point = { at, ...mapFigures((name) => roundOrNull(shown[name])), ...joinExcessBy([shown]) };
    return isBackpressureKnown ? point : { ...point, backpressure: 0 };
  });
}

export function buildStatus(observation: Observation, exists = true): Status {
  const view = buildView(observation);
  return {
    exists,
    ...reachVerdict(view),
    series: groupSeries(view),
    ...listWorkers(view),
    ...listShards(view),
    stages: listStages(view),
  };
}
