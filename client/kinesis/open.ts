// Puts a Kinesis source together, and runs its maintenance beside the reading.
import pMap from "p-map";
import { sumSafeRates } from "../built-in-source.ts";
import { ConditionVariable } from "../clock.ts";
import type { ReadRequest, SourceContext } from "../source.ts";
import { WRITES } from "./checkpoints.ts";
import { type Connection, connect, firstCause, rethrowWith } from "./connect.ts";
import { createCoordinator } from "./coordinator.ts";
import type { ResolvedOptions } from "./options.ts";
import { type Position, RetentionGapError, safeHorizon } from "./positions.ts";
import { ROUNDS_A_CLAIM, Session } from "./session.ts";
import { applyStartByShard } from "./starts.ts";
import { StreamGoneError } from "./stream-view.ts";

async function start({ stream, view, table }: Connection, options: ResolvedOptions, context: SourceContext) {
  const { clock, emit } = context;

  function skipGap(shard: string, position: Position): Position {
    if (!view.hasExpired(position.doneUntil)) return position;
    const gap = new RetentionGapError(shard, position.doneUntil, view.horizon);
    if (options.onGap !== "skip") throw gap;
    emit({ type: "gap-skipped", shard, gapMs: gap.gapMs });
    return { ...position, doneUntil: safeHorizon(view.horizon) };
  }

  /** An error that maintenance has met and no retry can mend. The next read throws it. */
  let fatal: Error | undefined;
  function noteFailure(error: unknown): void {
    const cause = firstCause(error);
    if (cause instanceof RetentionGapError || cause instanceof StreamGoneError) fatal = cause;
    else emit({ type: "source-failed", error: cause });
  }

  const closing = new AbortController();
  const [renewing, balancing] = [
    new ConditionVariable(clock, closing.signal),
    new ConditionVariable(clock, closing.signal),
  ];
  let isBalanceDue = false;
  function onDone(): void {
    isBalanceDue = true;
    balancing.notifyAll();
  }
  const changes = new ConditionVariable(clock, context.signal);
  const around = { stream, view, table, options, context, changes, skipGap, onDone, openedAt: clock.wallTime() };
  const session = new Session(table, context, options);
  const coordinator = createCoordinator(session, around);
  const claims = () => [...coordinator.readers.values()].map(({ claim }) => claim);

  await session.save().catch(rethrowWith(`The table "${options.table}" (string keys pk and sk) cannot be used`));
  try {
    await applyStartByShard(around);
    await coordinator.balance();
  } catch (error) {
    await coordinator.leave().catch(noteFailure);
    rethrowWith(`The shards of "${context.stream}" cannot be claimed`)(error);
  }

  // Two loops, so that a slow call to Kinesis never delays the session's renewal.
  async function keepRenewing(): Promise<void> {
    while (!closing.signal.aborted) {
      if (clock.now() < session.renewalAt) await renewing.wait(session.renewalAt);
      else await session.save().catch(noteFailure);
    }
  }
  async function keepBalancing(): Promise<void> {
    for (;;) {
      if (!isBalanceDue) await balancing.wait(clock.now() + options.claimMs / ROUNDS_A_CLAIM);
      const isDue = isBalanceDue || clock.now() >= coordinator.nextBalanceAt();
      isBalanceDue = false;
      if (context.signal.aborted || closing.signal.aborted) return;
      if (isDue) await coordinator.balance().catch(noteFailure);
      await pMap(claims(), (claim) => claim.saveApart(), WRITES).catch(noteFailure);
      await view.refreshRetention().catch(noteFailure);
    }
  }
  const maintenance = [keepRenewing(), keepBalancing()];

  return {
    shards: coordinator.shards,
    fault: () =>
      session.term
        ? [...coordinator.readers.values()].find(({ fault }) => fault)?.fault
        : `The worker cannot write to the table "${options.table}", so it reads no shard.`,
    startRate: () => sumSafeRates(claims().map(({ checkpoint }) => checkpoint)),
    async read({ shards, maxRecords, maxBytes, intervalMs }: ReadRequest) {
      if (fatal) throw fatal;
      const reads = [...coordinator.readers.values()].map((reader) => {
        const limit = shards.get(reader.id);
        return limit ? reader.read(limit, intervalMs, (maxBytes * limit.maxRecords) / maxRecords) : [];
      });
      return (await Promise.all(reads)).flat();
    },
    async close() {
      closing.abort();
      await Promise.all(maintenance);
      await coordinator.leave().catch(noteFailure);
    },
  };
}

export async function openStream(options: ResolvedOptions, context: SourceContext) {
  const connection = await connect(options, context, context.clock);
  try {
    const source = await start(connection, options, context);
    return { ...source, close: () => source.close().finally(connection.close) };
  } catch (error) {
    connection.close();
    throw error;
  }
}
