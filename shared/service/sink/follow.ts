// A worker follows the search for its sink's cap: it reads the round, and closes it if it is the first to find it due.
// The decisions are all in shared/sink. This reads and writes for them.
import pMap from "p-map";
import type { Policy } from "../../contract/policy.ts";
import type { WorkerRef } from "../../contract/values.ts";
import { isSearchDue, learnsSink, type Member, NEW_MEMBER, wantsSearch } from "../../sink/member.ts";
import { isMeasured, joinRound, nextRound } from "../../sink/round.ts";
import { sinkPartition } from "../../store/layout.ts";
import { readRound, type StoredRound, writeRound } from "../../store/rounds.ts";
import { invalidateCursors } from "../../store/workers.ts";
import type { Worker } from "../../worker/state.ts";
import { holderId } from "../leases/pools.ts";
import type { Service } from "../service.ts";
import { findGroups, findPeers } from "./peers.ts";

/** A worker just after a report. */
export interface SinkStep {
  ref: WorkerRef;
  worker: Worker;
  policy: Policy;
  now: number;
}

/** The worker that closes a round has this long before another takes over. */
const CLOSING_MS = 700;
const GROUPS_INVALIDATED_AT_ONCE = 4;

export const isSinkDue = ({ worker, policy, now }: SinkStep): boolean =>
  learnsSink(policy) && isSearchDue(worker.sink ?? NEW_MEMBER, now);

/** The worker's new part in the search. */
export async function followSearch(service: Service, step: SinkStep): Promise<Member | undefined> {
  const { ref, worker, policy, now } = step;
  if (!learnsSink(policy)) return undefined;
  const member = worker.sink ?? NEW_MEMBER;
  const stored = await readRound(service.table, sinkPartition(ref, policy.budget), now);
  const isDue = now >= stored.round.dueAt && (isMeasured(stored.round) || wantsSearch(member));
  const { round } = isDue ? await closeRound(service, step, stored) : stored;
  return joinRound(member, round, holderId(ref), worker);
}

/** Returns whichever round stands afterwards. */
async function closeRound(service: Service, step: SinkStep, last: StoredRound): Promise<StoredRound> {
  const { table, log } = service;
  const { ref, policy, now } = step;
  const partition = sinkPartition(ref, policy.budget);
  // Only one worker gets to read all the others.
  const claimed = await writeRound(table, partition, { ...last.round, dueAt: now + CLOSING_MS }, last, now);
  if (!claimed) return readRound(table, partition, now);

  const groups = await findGroups(table, ref, policy.budget, now);
  const round = nextRound(last.round, await findPeers(service, groups, step), now);
  const written = await writeRound(table, partition, round, claimed, now);
  if (!written) return readRound(table, partition, now);
  if (round.number > last.round.number) {
    log({ level: "info", message: "sink round", ...ref, phase: round.search.phase, cap: round.cap });
  }
  // Workers that keep no tally have no reason of their own to read the round.
  if (isMeasured(round) && !isMeasured(last.round)) {
    await pMap(groups, (group) => invalidateCursors(table, group), { concurrency: GROUPS_INVALIDATED_AT_ONCE });
  }
  return written;
}
