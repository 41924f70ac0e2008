// `GET /timeline`, and the watcher's part in keeping it. A reader does what the next run of the watcher would do, but
// stores nothing, so the latest minutes and an open incident show whether or not the watcher has run.
import type { TimelineQuery } from "../contract/queries.ts";
import type { PolicyChange, Timeline, TimelinePoint } from "../contract/timeline.ts";
import type { GroupRef } from "../contract/values.ts";
import { policyChangesPartition } from "../store/layout.ts";
import {
  MAX_CHANGES,
  readChanges,
  readIncidents,
  readPeriods,
  type TimelineRef,
  type TimeRange,
  writeRecording,
} from "../store/timeline.ts";
import { describeIncident, LEAD_UP_MS } from "../timeline/incidents.ts";
import { chooseStep, coarsen, type Period, periodStart, withoutRepeats } from "../timeline/points.ts";
import { withoutRepeatedChanges } from "../timeline/policy-changes.ts";
import { resolveRange } from "../timeline/range.ts";
import { COARSE, FINE, isWorthStoring, type Recorder, unstoredMinutes } from "../timeline/recorder.ts";
import { readBudgetChanges } from "./budgets/timeline.ts";
import { type JudgedGroup, judgeGroup, stepTimeline } from "./judge-group.ts";
import type { Service } from "./service.ts";

/** This keeps an answer far within the 6 MB that Lambda allows. */
const MAX_INCIDENTS = 300;

/** Never throws, since alarms matter more. What it fails to store is left for the next run. */
export async function recordTimeline(service: Service, group: GroupRef, { view, verdict, timeline }: JudgedGroup) {
  if (!timeline) return;
  const { ref, stored, next, added } = timeline;
  const { judgedAt } = verdict;
  if (view.firstReportAt === undefined || judgedAt < stored.judgedAt || !isWorthStoring(stored.recorder, next)) return;
  try {
    await writeRecording(service.table, ref, stored, { next, added, judgedAt });
  } catch (error) {
    service.log({ level: "warn", message: "A group's timeline was not stored", ...group, cause: String(error) });
  }
}

async function readSeries(
  { table }: Service,
  { ref, last, minutes }: { ref: TimelineRef; last: Recorder; minutes: Period[] },
  { from, to, points }: TimeRange & { points: number },
  now: number,
): Promise<TimelinePoint[]> {
  const fineFrom = periodStart(now - FINE.keptMs, COARSE.stepMs);
  const [coarse, fine] = await Promise.all([
    readPeriods(table, ref, "coarse", { from, to: Math.min(to, fineFrom) }, now),
    readPeriods(table, ref, "fine", { from: Math.max(from, fineFrom), to }, now),
  ]);
  const unstored = unstoredMinutes(last, minutes);
  // Unstored minutes are old too if the watcher has been down, or if the reports were dated back.
  const pending = coarsen([...last.periods, ...unstored], COARSE.stepMs);
  const periods = [
    ...withoutRepeats([...coarse, ...pending], COARSE.stepMs).filter(({ at }) => at < fineFrom),
    ...withoutRepeats([...fine, ...unstored], FINE.stepMs).filter(({ at }) => at >= fineFrom),
  ].filter(({ at }) => at >= from && at <= to);

  const stepMs = chooseStep(periods, points);
  return coarsen(periods, stepMs).map(({ minutes: _minutes, ...figures }) => ({
    ...figures,
    stepMs: figures.at < fineFrom ? Math.max(stepMs, COARSE.stepMs) : stepMs,
  }));
}

/** The changes to each budget that the group has been on, from the time that it was on it. */
async function readSharedChanges(service: Service, current: string | undefined, own: PolicyChange[], range: TimeRange) {
  const moves = own.filter(({ field }) => field === "budget");
  const budgetAt = (at: number) => {
    const nextMove = moves.find((move) => move.at > at);
    return nextMove ? nextMove.from : current;
  };
  const names = new Set([current, ...moves.map(({ from }) => from)].filter((name) => typeof name === "string"));
  const read = async (name: string) =>
    (await readBudgetChanges(service, name, range)).filter(({ at }) => budgetAt(at) === name);
  return (await Promise.all([...names].map(read))).flat();
}

export async function getTimeline(service: Service, group: GroupRef, query: TimelineQuery): Promise<Timeline> {
  const { table } = service;
  const judgement = await judgeGroup(service, group);
  const { view } = judgement;
  const step = stepTimeline(service, group, judgement);
  const { now } = view;
  // The latest report may be dated by a clock that is a little ahead of this one.
  const { from, to } = resolveRange(query, Math.max(now, step.minutes.at(-1)?.at ?? 0));
  const [series, earlier] = await Promise.all([
    readSeries(service, step, { from, to, points: query.points }, now),
    readIncidents(table, step.ref, { from, to, limit: MAX_INCIDENTS + 1 }, now),
  ]);
  const latest = [step.added.incident ?? [], step.next.incident ?? []].flat();
  const incidents = [...earlier.filter(({ start }) => start < (latest[0]?.start ?? Infinity)), ...latest].filter(
    ({ start, end = now }) => start <= to && end >= from,
  );

  // An incident comes with its changes even where it reaches beyond the range.
  const around = {
    from: Math.min(from, (incidents[0]?.start ?? Infinity) - LEAD_UP_MS),
    to: Math.max(to, ...incidents.slice(-1).map(({ end = now }) => end)),
  };
  const stored = await readChanges(table, policyChangesPartition(group), { ...around, limit: MAX_CHANGES }, now);
  const own = withoutRepeatedChanges([...stored, ...step.added.changes]);
  const changes = [...own, ...(await readSharedChanges(service, view.policy.budget, own, around))].sort(
    (a, b) => a.at - b.at,
  );
  return {
    from,
    to,
    series,
    incidents: incidents.slice(-MAX_INCIDENTS).map((incident) => describeIncident(incident, changes, now)),
    policyChanges: changes.filter(({ at }) => at >= from && at <= to),
    truncated: incidents.length > MAX_INCIDENTS || stored.length >= MAX_CHANGES,
  };
}
