import type { Limits } from "../contract/limits.ts";
import { invalid, parse } from "../contract/problem.ts";
import { reportSchema } from "../contract/report.ts";
import type { GroupRef } from "../contract/values.ts";
import { batchOf, type SparkProgress, type SparkQuery, sinceLastTriggerMs, triggerDelayMs } from "../spark/progress.ts";
import { changeSettings } from "../store/groups.ts";
import { getPolicy } from "./policies.ts";
import { takeReport } from "./reports.ts";
import type { Service } from "./service.ts";

/** A running query cannot change how much it reads, so its group observes, unless someone has chosen a mode. */
export async function takeSparkProgress(
  service: Service,
  ref: GroupRef,
  query: SparkQuery,
  progress: SparkProgress,
): Promise<Limits> {
  const { effective, origins } = await getPolicy(service, ref);
  const batchIntervalMs = query.batchIntervalMs ?? effective.batchIntervalMs;
  if (batchIntervalMs === undefined) {
    throw invalid("batchIntervalMs", "is required: give the trigger's interval in the query string or the policy");
  }
  const schedulingDelayMs = triggerDelayMs(sinceLastTriggerMs(progress), batchIntervalMs);
  const report = parse(reportSchema, {
    ...batchOf(progress),
    worker: query.worker,
    batchIntervalMs,
    schedulingDelayMs,
  });
  if (origins.mode === "default") {
    await changeSettings(service.table, ref, async (stored) => ({ mode: "observe", ...stored }));
  }
  return takeReport(service, ref, report);
}
