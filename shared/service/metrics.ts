// `GET /metrics`, in Prometheus's names and base units. A figure that is unknown has no sample.
import { Gauge, Registry } from "prom-client";
import type { GroupSummary } from "../contract/status.ts";
import type { GroupRef } from "../contract/values.ts";
import { withoutOldVerdict } from "../health/summary.ts";
import { listStoredGroups } from "../store/directory.ts";
import { summarizeGroups } from "./groups.ts";
import type { Service } from "./service.ts";

const seconds = (ms: number | null): number | null => ms && ms / 1000;

const HEALTH_LEVELS = { unknown: -1, ok: 0, warning: 1, critical: 2 };

const GAUGES: [name: string, help: string, pick: (group: GroupSummary) => number | null][] = [
  ["health", "0 ok, 1 warning, 2 critical, -1 unknown", ({ health }) => HEALTH_LEVELS[health]],
  ["muted", "1 while alarms are muted", ({ mutedUntil }) => mutedUntil && 1],
  ["workers", "Workers that are reporting", ({ activeWorkers }) => activeWorkers],
  ["workers_needed", "Workers to scale the group to", ({ figures }) => figures.workersNeeded],
  ["last_report_timestamp_seconds", "When the group last reported", ({ lastReportAt }) => seconds(lastReportAt)],
  ["lag_records", "Records waiting at the source", ({ figures }) => figures.lagRecords],
  ["lag_seconds", "Lag as an age, or as lag over read rate", ({ figures }) => seconds(figures.lagMs)],
  ["read_rate", "Records a second that are read", ({ figures }) => figures.readRate],
  ["arrival_rate", "Records a second that arrive", ({ figures }) => figures.arrivalRate],
  ["limit_rate", "Records a second that are allowed", ({ figures }) => figures.rate],
  ["capacity_rate", "Records a second that could be processed", ({ figures }) => figures.capacity],
  ["scheduling_delay_seconds", "How long batches wait to start", ({ figures }) => seconds(figures.schedulingDelayMs)],
  ["backpressure_ratio", "The share of the time held back", ({ figures }) => figures.backpressure],
  ["catch_up_seconds", "Until lag is gone at its present pace", ({ figures }) => seconds(figures.catchUpMs)],
  ["expiry_seconds", "Until the oldest unread record expires", ({ figures }) => seconds(figures.expiresInMs)],
];

export async function metricsText(service: Service): Promise<string> {
  const refs: GroupRef[] = [];
  for await (const { ref } of listStoredGroups(service.table)) refs.push(ref);
  const groups = (await summarizeGroups(service, refs)).map(withoutOldVerdict);

  const registry = new Registry();
  const gauge = (name: string, help: string, labelNames: string[]) =>
    new Gauge({ name: `headgate_${name}`, help, labelNames, registers: [registry] });
  gauge("groups", "Groups that are watched", []).set(groups.length);
  const finding = gauge("finding", "1 for each warning or critical finding", ["stream", "group", "code"]);
  for (const { stream, group, codes } of groups) for (const code of codes) finding.set({ stream, group, code }, 1);
  for (const [name, help, pick] of GAUGES) {
    const figure = gauge(name, help, ["stream", "group"]);
    for (const summary of groups) {
      const value = pick(summary);
      if (value !== null) figure.set({ stream: summary.stream, group: summary.group }, value);
    }
  }
  return registry.metrics();
}
