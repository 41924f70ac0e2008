// One run of the watcher: it judges every group, tells of what has changed, and adds up the metrics.
// Runs may be repeated or overlap. Nothing here counts runs: every wait is a span of time.
import { pMapIterable } from "p-map";
import type { GroupSummary } from "../contract/status.ts";
import { type GroupRef, groupName } from "../contract/values.ts";
import { unreadSinceOf } from "../health/figures.ts";
import type { LastSeen } from "../health/observation.ts";
import { unreadableSummary } from "../health/summary.ts";
import type { View } from "../health/view.ts";
import { GROUPS_AT_ONCE, judgeGroup } from "../service/groups.ts";
import type { Service } from "../service/service.ts";
import { groupItems, refOf } from "../store/groups.ts";
import type { Item } from "../store/item.ts";
import { VERDICTS_PER_PAGE, writeVerdicts } from "../store/verdicts.ts";
import { watchOf } from "../store/watches.ts";
import { changesSince, type OpenFinding } from "./changes.ts";
import { GROUPS, WATCHER_ABSENT, WATCHER_ERRORS } from "./metric-names.ts";
import { noticeOf } from "./notice.ts";
import { createOutbox, type Publish } from "./outbox.ts";
import { add, addGroup, newTally, type Tally } from "./tally.ts";

export interface Run {
  startedAt: number;
  fleet: Tally;
  /** The groups that the deployment names. */
  groups: (GroupRef & { tally: Tally })[];
}

/** How far the other groups may run ahead of one that is slow to answer. */
const MAX_WAITING = 1000;

interface Outcome {
  summary: GroupSummary;
  open: OpenFinding[];
  isComplete: boolean;
}

function lastSeenIn(view: View): LastSeen | undefined {
  const { lastReportAt: at } = view;
  return at === undefined ? undefined : { at, unreadSince: unreadSinceOf(view) ?? at };
}

async function watchGroup(service: Service, settle: ReturnType<typeof createOutbox>, item: Item): Promise<Outcome> {
  const ref = refOf(item);
  const judged = await judgeGroup(service, ref);
  const outcome: Outcome = {
    summary: judged?.summary ?? unreadableSummary(ref, service.now()),
    open: [],
    isComplete: false,
  };
  try {
    const last = watchOf(item);
    // A group that cannot be read keeps its alarms, and its unsent notices still go out.
    let next = last;
    if (judged) {
      const { view, verdict, summary } = judged;
      const changes = changesSince(last.open, verdict);
      const notice = noticeOf(ref, verdict, changes);
      const lastSeen = summary.codes.includes("silent") ? lastSeenIn(view) : undefined;
      next = { open: changes.open, outbox: notice ? [...last.outbox, notice] : last.outbox, lastSeen };
    }
    outcome.open = outcome.summary.mutedUntil ? [] : next.open;
    const { kinesis } = judged?.view ?? {};
    const sawAll = judged !== undefined && (!kinesis || Boolean(kinesis.shards && kinesis.retentionMs));
    outcome.isComplete = (await settle(ref, item, next)) && sawAll;
  } catch (error) {
    service.log({ level: "error", message: "A group's notices cannot be kept", ...ref, cause: String(error) });
  }
  return outcome;
}

const publishToLog =
  ({ log }: Service): Publish =>
  async ({ subject, text }) =>
    log({ level: "warn", message: "notice", subject, text });

/** Throws only if the groups cannot be listed. */
export async function watch(service: Service, publish: Publish = publishToLog(service)): Promise<Run> {
  const { table, deployment, now, log } = service;
  const startedAt = now();
  const settle = createOutbox(service, publish);
  const fleet = newTally().set(GROUPS, 0).set(WATCHER_ERRORS.metric, 0);
  const named = new Map(
    deployment.groups.map(({ stream, group }) => [groupName({ stream, group }), { stream, group, tally: newTally() }]),
  );

  const unwritten: GroupSummary[] = [];
  let page = 0;
  // Lists judge for themselves what they do not find stored, so a failure here costs only time.
  const writePage = () =>
    writeVerdicts(table, page++, unwritten.splice(0), startedAt).catch((error) =>
      log({ level: "warn", message: "Verdicts were not stored", cause: String(error) }),
    );

  const outcomes = pMapIterable(groupItems(table), (item) => watchGroup(service, settle, item), {
    concurrency: GROUPS_AT_ONCE,
    backpressure: MAX_WAITING,
  });
  for await (const { summary, open, isComplete } of outcomes) {
    const codes = open.map(({ code }) => code);
    for (const tally of [fleet, named.get(groupName(summary))?.tally])
      if (tally) addGroup(tally, codes, summary.figures);
    add(fleet, GROUPS, 1);
    if (!isComplete) add(fleet, WATCHER_ERRORS.metric, 1);
    if (unwritten.push(summary) === VERDICTS_PER_PAGE) await writePage();
  }
  if (unwritten.length > 0) await writePage();
  return { startedAt, fleet: fleet.set(WATCHER_ABSENT.metric, 1), groups: [...named.values()] };
}
