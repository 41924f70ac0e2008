// All that is concluded of a group from one read: its verdict, its row in a list, and the next step of its timeline.
import type { GroupSummary } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { activeWindows } from "../control/windows.ts";
import { groupSeries, reachVerdict } from "../health/status.ts";
import { summarizeGroup } from "../health/summary.ts";
import { buildView } from "../health/view.ts";
import { findRecorder } from "../store/timeline.ts";
import type { Period } from "../timeline/points.ts";
import { settingValues, windowValues } from "../timeline/policy-changes.ts";
import { newRecorder, notableIncident, record } from "../timeline/recorder.ts";
import { deployedSettings, type Service } from "./service.ts";
import { observe } from "./status.ts";

/** Works out what a run of the watcher would store now. */
export function stepTimeline(service: Service, group: GroupRef, { observation, view, verdict }: Judgement) {
  const ref = { ...group, firstReportAt: observation.firstReportAt ?? 0 };
  const stored = findRecorder(ref, observation);
  const policy = {
    deployment: settingValues(deployedSettings(service, ref)),
    window: windowValues(view.policy.windows ?? [], activeWindows(view.policy, view.now)),
  };
  const minutes = groupSeries(view).map((point): Period => ({ ...point, minutes: 1 }));
  const last = stored.recorder ?? newRecorder(policy);
  return { ref, stored, last, minutes, ...record(last, { verdict, minutes, policy }) };
}

export async function judgeGroup(service: Service, ref: GroupRef) {
  const observation = await observe(service, ref);
  const view = buildView(observation);
  return { observation, view, verdict: reachVerdict(view) };
}

type Judgement = Awaited<ReturnType<typeof judgeGroup>>;

export interface JudgedGroup extends Judgement {
  summary: GroupSummary;
  /** Missing if the timeline cannot be read. Alarms matter more, and do without it. */
  timeline?: ReturnType<typeof stepTimeline>;
}

function summarize(service: Service, ref: GroupRef, judgement: Judgement): JudgedGroup {
  const { view, verdict } = judgement;
  const summary = {
    ...summarizeGroup(ref, verdict, view.present.length),
    budget: view.policy.budget,
    observes: !view.isEnforced || undefined,
  };
  try {
    const timeline = stepTimeline(service, ref, judgement);
    return { ...judgement, timeline, summary: { ...summary, lastIncident: notableIncident(timeline.next, view.now) } };
  } catch (error) {
    service.log({ level: "warn", message: "A group's timeline cannot be read", ...ref, cause: String(error) });
    return { ...judgement, summary };
  }
}

/** Logs the error and returns undefined if the group cannot be read, so that one group cannot hide the others. */
export const tryToJudgeGroup = (service: Service, ref: GroupRef): Promise<JudgedGroup | undefined> =>
  judgeGroup(service, ref)
    .then((judgement) => summarize(service, ref, judgement))
    .catch((error) => {
      service.log({ level: "error", message: "A group cannot be judged", ...ref, cause: String(error) });
      return undefined;
    });
