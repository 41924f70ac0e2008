// `headgate doctor`: does what a consumer, a dashboard and an operator do, with a scratch group, and says what works.
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, type GroupClient, HeadgateError } from "../../client/api.ts";
import { type Route, routes } from "../../shared/contract/routes.ts";
import { randomId } from "../../shared/digest.ts";
import { duration } from "../../shared/format.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { EXIT } from "../failure.ts";
import { table } from "../layout.ts";
import type { Connection, Output } from "../options.ts";
import { print, withProgress } from "../terminal.ts";
import { withService } from "./connect.ts";

const STREAM = "headgate-doctor";
const WORKER = "doctor";
const BATCH = { records: 100, processingMs: 200, batchIntervalMs: 1000, shards: { 0: { lagRecords: 0 } } };
const BATCHES = 3;
/** The service corrects a clock that is further off, but not the ages that a worker works out with it. */
const CLOCK_TOLERANCE_MS = 10 * SECOND_MS;
/** It runs each minute, and a run may take as long. */
const WATCHER_OVERDUE_MS = 2.5 * MINUTE_MS;
const WATCHER_POLL_MS = 5 * SECOND_MS;

/** A call that was answered, but not as it should be. */
class WrongAnswer extends Error {}

function expectThat(holds: unknown, otherwise: string): void {
  if (!holds) throw new WrongAnswer(otherwise);
}

interface Check {
  name: string;
  route: Route;
  /** It has something to look at only if the reports were taken. */
  needsReports?: true;
  /** Returns what it found. */
  run(client: Client, group: GroupClient, waitMs: number): Promise<string>;
}

const CHECKS: Check[] = [
  {
    name: "table and clock",
    route: routes.checkHealth,
    async run(client) {
      const sentAt = Date.now();
      const { now } = await client.checkHealth();
      const offMs = Math.max(0, sentAt - now, now - Date.now());
      expectThat(offMs <= CLOCK_TOLERANCE_MS, `This machine's clock is ${duration(offMs)} off the service's.`);
      return "The service reads its table, and its clock agrees with this machine's.";
    },
  },
  {
    name: "reports",
    route: routes.report,
    async run(_, group) {
      let tookMs = 0;
      for (let left = BATCHES; left > 0; left--) {
        const sentAt = Date.now();
        const { counted } = await group.report({ ...BATCH, worker: WORKER, completedAt: sentAt - left * SECOND_MS });
        expectThat(counted, "A report was not counted.");
        tookMs = Date.now() - sentAt;
      }
      return `${BATCHES} were counted. The last took ${duration(tookMs)}.`;
    },
  },
  {
    name: "limits",
    route: routes.getLimits,
    needsReports: true,
    async run(_, group) {
      const { limitedBy, maxRecords } = await group.getLimits({ worker: WORKER });
      expectThat(limitedBy === "estimate", `They are set by ${limitedBy}, so nothing was learned from the reports.`);
      return `It learned a limit of ${maxRecords} records a batch.`;
    },
  },
  {
    name: "status",
    route: routes.getStatus,
    needsReports: true,
    async run(_, group) {
      expectThat((await group.getStatus()).workers[0]?.worker === WORKER, "It does not list the worker.");
      return "It lists the worker.";
    },
  },
  {
    name: "timeline",
    route: routes.getTimeline,
    needsReports: true,
    async run(_, group) {
      expectThat((await group.getTimeline()).series.length > 0, "It has no point for the reports.");
      return "It has the reports.";
    },
  },
  {
    // Once the group is done, it cannot page anybody as silent, even if it cannot be deleted.
    name: "leaving",
    route: routes.leave,
    needsReports: true,
    run: (_, group) => group.leave(WORKER, { done: true }).then(() => "The worker left."),
  },
  {
    name: "cleaning up",
    route: routes.deleteGroup,
    run: (_, group) => group.retire().then(() => "The scratch group was deleted."),
  },
  {
    name: "watcher",
    route: routes.checkHealth,
    async run(client, _, waitMs) {
      for (const giveUpAt = Date.now() + waitMs; ; await sleep(WATCHER_POLL_MS)) {
        const { now, watcherRanAt } = await client.checkHealth();
        const agoMs = now - (watcherRanAt ?? -Infinity);
        if (agoMs <= WATCHER_OVERDUE_MS) return `It ran ${duration(agoMs)} ago.`;
        const since = watcherRanAt === null ? "has never finished a run" : `last ran ${duration(agoMs)} ago`;
        expectThat(Date.now() < giveUpAt, `It ${since}, so no alarm can fire. See docs/runbook.md#watcher-absent.`);
      }
    },
  },
];

/** A consumer's grant is for one group, so it cannot cover the scratch group. */
const neededGrant = ({ roles }: Route): string => (roles.includes("viewer") ? "grantViewer" : "grantAdmin");

function explain(error: unknown, route: Route): { detail: string; exitCode: number } {
  if (error instanceof WrongAnswer) return { detail: error.message, exitCode: EXIT.critical };
  if (!(error instanceof HeadgateError)) throw error;
  const isDenied = error.status === 403 && /not authorized|forbidden/i.test(error.message);
  const detail = isDenied
    ? `${route.method} ${route.path} was refused. Your role needs ${neededGrant(route)}.`
    : error.message.replace(/\s+/g, " ");
  return { detail, exitCode: error.isOutage ? EXIT.unreachable : EXIT.refused };
}

export async function runDoctor(options: Connection & Output & { wait: number }): Promise<void> {
  const name = randomId(Math.random);
  const checks: { name: string; passed: boolean; detail: string }[] = [];
  await withService(options, (client) =>
    withProgress(async (say) => {
      for (const check of CHECKS) {
        if (check.needsReports && !checks.find((each) => each.name === "reports")?.passed) continue;
        say(`Checking the ${check.name}`);
        try {
          checks.push({
            name: check.name,
            passed: true,
            detail: await check.run(client, client.group(STREAM, name), options.wait),
          });
        } catch (error) {
          const { detail, exitCode } = explain(error, check.route);
          checks.push({ name: check.name, passed: false, detail });
          process.exitCode ||= exitCode;
          // With no answer at all, every other check would only say the same.
          if (error instanceof HeadgateError && error.status === undefined && checks.length === 1) return;
        }
      }
    }),
  );
  const passed = (check: string) => checks.some((each) => each.name === check && each.passed);
  const leftOver = passed("reports") && !passed("cleaning up") ? `${STREAM}/${name}` : undefined;
  print({ checks, leftOver }, options, () => [
    ...table(checks.map(({ name, passed, detail }) => [passed ? "ok" : "FAILED", name, detail])),
    ...(leftOver ? [`The scratch group is still there. To delete it: headgate retire ${leftOver}`] : []),
  ]);
}
