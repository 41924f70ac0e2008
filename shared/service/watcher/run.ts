// One run of the watcher: it judges every group, tells of what has changed, keeps its timeline, compacts departed workers
// away, and adds up the metrics. Runs may be repeated or overlap. Nothing here counts runs: every wait is a span of time.

import { pMapIterable } from "p-map";
import { groupName } from "../../contract/group-name.ts";
import type { GroupSummary } from "../../contract/status.ts";
import type { GroupRef } from "../../contract/values.ts";
import { compactDeparted } from "../../health/compaction.ts";
import { staleSummary, withoutOldVerdict } from "../../health/summary.ts";
import { storeCompaction } from "../../store/departed.ts";
import { type ListedGroup, listStoredGroups } from "../../store/directory.ts";
import { SUMMARIES_PER_PAGE, writeSummaries } from "../../store/summaries.ts";
import { writeWatcherRun } from "../../store/watcher-run.ts";
import { changesSince, type OpenFinding } from "../../watch/changes.ts";
import { GROUPS, UNNAMED_CRITICAL, WATCHER_ABSENT, WATCHER_ERRORS } from "../../watch/metric-names.ts";
import { writeNotice } from "../../watch/notice.ts";
import { add, addGroup, addUnnamedGroup, addWorkers, type MetricTotals, newTotals } from "../../watch/totals.ts";
import { GROUPS_AT_ONCE, lastSummaries } from "../groups.ts";
import { type JudgedGroup, tryToJudgeGroup } from "../judge-group.ts";
import type { Service } from "../service.ts";
import { recordTimeline } from "../timeline.ts";
import { type ReadMetrics, readGauges, recordBudgets } from "./budgets.ts";
import { createOutbox, type Publish } from "./outbox.ts";

export interface Run {
  startedAt: number;
  fleet: MetricTotals;
  /** The groups that the deployment names. */
  groups: (GroupRef & { totals: MetricTotals })[];
}

/** How far the other groups may run ahead of one that is slow to answer. */
const MAX_WAITING = 1000;

interface WatchedGroup {
  summary: GroupSummary;
  open: OpenFinding[];
  isComplete: boolean;
}

/** False if it failed. Nothing is lost then: the departed workers keep their own items until a later run. */
async function compact({ table, log }: Service, ref: GroupRef, { observation, view }: JudgedGroup): Promise<boolean> {
  try {
    const compaction = compactDeparted(observation, view);
    if (compaction) await storeCompaction(table, ref, observation, compaction, observation.now);
    return true;
  } catch (error) {
    log({ level: "error", message: "A group's departed workers cannot be compacted", ...ref, cause: String(error) });
    return false;
  }
}

async function watchGroup(
  service: Service,
  storeAndSend: ReturnType<typeof createOutbox>,
  findLast: ReturnType<typeof lastSummaries>,
  listed: ListedGroup,
): Promise<WatchedGroup> {
  const { ref } = listed;
  const judged = await tryToJudgeGroup(service, ref);
  const outcome: WatchedGroup = {
    summary: judged?.summary ?? staleSummary(ref, await findLast(ref), service.now()),
    open: [],
    isComplete: false,
  };
  try {
    const stored = listed.watch();
    const last = stored.watch;
    // A group that cannot be read keeps its alarms, and its unsent notices still go out.
    let next = last;
    if (judged) {
      const { view, verdict } = judged;
      const changes = changesSince(last.open, verdict);
      const notice = writeNotice(ref, verdict, changes);
      const lastSeen = view.workers.length === 0 ? last.lastSeen : undefined;
      next = { open: changes.open, outbox: notice ? [...last.outbox, notice] : last.outbox, lastSeen };
    }
    outcome.open = outcome.summary.mutedUntil ? [] : next.open;
    const { kinesis } = judged?.view ?? {};
    const sawAll = judged !== undefined && (!kinesis || Boolean(kinesis.shards && kinesis.retentionMs));
    outcome.isComplete = (await storeAndSend(ref, stored, next)) && sawAll;
  } catch (error) {
    service.log({ level: "error", message: "A group's notices cannot be kept", ...ref, cause: String(error) });
  }
  if (judged) await recordTimeline(service, ref, judged);
  if (judged && !(await compact(service, ref, judged))) outcome.isComplete = false;
  return outcome;
}

const publishToLog =
  ({ log }: Service): Publish =>
  async ({ subject, text }) =>
    log({ level: "warn", message: "notice", subject, text });

/** Throws only if the groups cannot be listed. */
export async function watch(
  service: Service,
  publish = publishToLog(service),
  readMetrics?: ReadMetrics,
): Promise<Run> {
  const { table, deployment, now, log } = service;
  const startedAt = now();
  const storeAndSend = createOutbox(service, publish);
  const findLast = lastSummaries(service);
  const fleet = newTotals().set(GROUPS, 0).set(UNNAMED_CRITICAL.metric, 0);
  add(fleet, WATCHER_ERRORS.metric, readMetrics ? await readGauges(service, readMetrics) : 0);
  const budgets = new Set(deployment.budgets.map(({ name }) => name));
  const named = new Map(
    deployment.groups.map(({ stream, group }) => [
      groupName({ stream, group }),
      { stream, group, totals: newTotals() },
    ]),
  );

  const unwritten: GroupSummary[] = [];
  let page = 0;
  // A list of groups judges any group whose summary is missing, so a failure here only makes lists slower.
  const writePage = () =>
    writeSummaries(table, page++, unwritten.splice(0), startedAt).catch((error) =>
      log({ level: "warn", message: "Summaries were not stored", cause: String(error) }),
    );

  const outcomes = pMapIterable(
    listStoredGroups(table),
    (listed) => watchGroup(service, storeAndSend, findLast, listed),
    {
      concurrency: GROUPS_AT_ONCE,
      backpressure: MAX_WAITING,
    },
  );
  for await (const { summary, open, isComplete } of outcomes) {
    if (summary.budget) budgets.add(summary.budget);
    const codes = open.map(({ code }) => code);
    const own = named.get(groupName(summary))?.totals;
    const current = withoutOldVerdict(summary);
    addGroup(fleet, codes, current.figures);
    if (own) {
      addGroup(own, codes, current.figures);
      addWorkers(own, current);
    } else {
      addUnnamedGroup(fleet, codes);
    }
    add(fleet, GROUPS, 1);
    if (!isComplete) add(fleet, WATCHER_ERRORS.metric, 1);
    if (unwritten.push(summary) === SUMMARIES_PER_PAGE) await writePage();
  }
  if (unwritten.length > 0) await writePage();
  await recordBudgets(service, budgets);
  await writeWatcherRun(table, now()).catch((error) =>
    log({ level: "warn", message: "The time of this run was not stored", cause: String(error) }),
  );
  return { startedAt, fleet: fleet.set(WATCHER_ABSENT.metric, 1), groups: [...named.values()] };
}
