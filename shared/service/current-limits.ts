// `GET /limits`: reads, and changes nothing.
import type { Limits } from "../contract/limits.ts";
import type { Shard } from "../contract/report.ts";
import type { GroupRef } from "../contract/values.ts";
import { NEW_CONTROL } from "../control/control.ts";
import { policyAt } from "../control/windows.ts";
import { maxBy, minBy, sumBy } from "../numbers.ts";
import { readGroupRecord, readWorkerRecord, type WorkerRecord } from "../store/group-records.ts";
import { MINUTE_MS, SECOND_MS } from "../time.ts";
import { limitsOf } from "./limits.ts";
import { isKinesis, policyOf, type Service } from "./service.ts";

/** For a worker that has not reported, under a policy that gives no interval. */
const ASSUMED_INTERVAL_MS = SECOND_MS;

/** Those that have neither left nor fallen silent while others went on. */
function activeAmong(workers: WorkerRecord[]): WorkerRecord[] {
  const latest = maxBy(workers, ({ seenAt }) => seenAt);
  const isActive = ({ leftAt, seenAt, intervalMs }: WorkerRecord) =>
    !leftAt && latest - seenAt <= Math.max(2 * MINUTE_MS, 3 * intervalMs);
  return workers.filter(isActive).sort((a, b) => a.seenAt - b.seenAt);
}

/** `all` is ordered by last report, so a shard that has changed hands shows its latest reader's share. */
function together(all: Limits[], ids: string[] | undefined): Limits {
  const largest = all.reduce((a, b) => (b.rate > a.rate ? b : a));
  const shards = new Map(all.flatMap((limits) => Object.entries(limits.shards)));
  return {
    ...largest,
    rate: sumBy(all, ({ rate }) => rate),
    maxRecords: sumBy(all, ({ maxRecords }) => maxRecords),
    fallbackRate: sumBy(all, ({ fallbackRate }) => fallbackRate),
    validForMs: minBy(all, ({ validForMs }) => validForMs),
    shards: Object.fromEntries(ids?.map((id) => [id, shards.get(id) ?? { maxRecords: 0 }]) ?? shards),
  };
}

export async function currentLimits(service: Service, ref: GroupRef, query: { worker?: string; shards?: string[] }) {
  const now = service.now();
  const { settings, workers } = await (query.worker === undefined
    ? readGroupRecord(service.table, ref, now)
    : readWorkerRecord(service.table, { ...ref, worker: query.worker }, now));
  const policy = policyAt(policyOf(service, ref, settings), now);
  const active = query.worker === undefined ? activeAmong(workers) : workers;
  if (active.length > 1) {
    const each = active.map((worker) => limitsOf(service, ref, worker, policy, worker.detail.shards, now));
    return together(each, query.shards);
  }

  const [worker] = active;
  const reported = new Map(worker?.detail.shards.map((shard) => [shard.id, shard]));
  // A lease on Kinesis quota holds only for the shards that it was taken on.
  const unreported = (id: string): Shard => (worker && isKinesis(service, ref) ? { id, state: "waiting" } : { id });
  const shards = query.shards?.map((id) => reported.get(id) ?? unreported(id)) ?? [...reported.values()];
  const intervalMs =
    (worker?.ownInterval ? undefined : policy.batchIntervalMs) ?? worker?.intervalMs ?? ASSUMED_INTERVAL_MS;
  return limitsOf(service, ref, { control: NEW_CONTROL, leases: [], ...worker, intervalMs }, policy, shards, now);
}
