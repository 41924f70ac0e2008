// `GET /limits`, which only reads.
import type { Limits } from "../contract/limits.ts";
import type { Shard } from "../contract/report.ts";
import type { GroupRef } from "../contract/values.ts";
import { policyAt } from "../control/windows.ts";
import { maxBy, minBy, sumBy } from "../numbers.ts";
import { readGroupState, readGroupWithWorker, type WholeWorker } from "../store/group-state.ts";
import { MINUTE_MS, SECOND_MS } from "../time.ts";
import { policyForWorkers } from "../worker/state.ts";
import { issueLimits } from "./limits.ts";
import { inheritControl } from "./newcomer.ts";
import { basePolicy, isKinesis, type Service } from "./service.ts";

/** For a worker that has not reported, under a policy that gives no interval. */
const ASSUMED_INTERVAL_MS = SECOND_MS;

/** The workers that have neither left, nor fallen silent while others went on. The latest to report comes last. */
function activeWorkers(workers: WholeWorker[]): WholeWorker[] {
  const latest = maxBy(workers, ({ seenAt }) => seenAt);
  const isActive = ({ leftAt, seenAt, intervalMs }: WholeWorker) =>
    !leftAt && latest - seenAt <= Math.max(2 * MINUTE_MS, 3 * intervalMs);
  return workers.filter(isActive).sort((a, b) => a.seenAt - b.seenAt);
}

/** `all` is ordered by last report, so a shard that has changed hands shows its latest reader's share. */
function sumLimits(all: Limits[], ids: string[] | undefined): Limits {
  const largest = all.reduce((a, b) => (b.rate > a.rate ? b : a));
  const advices = all.flatMap(({ advice }) => advice ?? []);
  const shards = new Map(all.flatMap((limits) => Object.entries(limits.shards)));
  return {
    ...largest,
    rate: sumBy(all, ({ rate }) => rate),
    maxRecords: sumBy(all, ({ maxRecords }) => maxRecords),
    fallbackRate: sumBy(all, ({ fallbackRate }) => fallbackRate),
    advice: largest.advice && { ...largest.advice, rate: sumBy(advices, ({ rate }) => rate) },
    validForMs: minBy(all, ({ validForMs }) => validForMs),
    shards: Object.fromEntries(ids?.map((id) => [id, shards.get(id) ?? { maxRecords: 0 }]) ?? shards),
  };
}

export async function currentLimits(service: Service, ref: GroupRef, query: { worker?: string; shards?: string[] }) {
  const now = service.now();
  const group = await (query.worker === undefined
    ? readGroupState(service.table, ref, now)
    : readGroupWithWorker(service.table, { ...ref, worker: query.worker }, now));
  const { settings, workers } = group;
  const policy = policyForWorkers(policyAt(basePolicy(service, ref, settings), now), workers);
  const active = query.worker === undefined ? activeWorkers(workers) : workers;
  if (active.length > 1) {
    const each = active.map((worker) => issueLimits(service, ref, worker, policy, worker.detail.shards, now).limits);
    return sumLimits(each, query.shards);
  }

  const [worker] = active;
  const reported = new Map(worker?.detail.shards.map((shard) => [shard.id, shard]));
  // A lease on Kinesis quota holds only for the shards that it was taken on.
  const unreported = (id: string): Shard => (worker && isKinesis(service, ref) ? { id, state: "waiting" } : { id });
  const shards = query.shards?.map((id) => reported.get(id) ?? unreported(id)) ?? [...reported.values()];
  const intervalMs =
    (worker?.ownInterval ? undefined : policy.batchIntervalMs) ?? worker?.intervalMs ?? ASSUMED_INTERVAL_MS;
  const state = worker ?? { control: await inheritControl(service, ref, group, intervalMs), leases: [] };
  return issueLimits(service, ref, { ...state, intervalMs }, policy, shards, now).limits;
}
