import { steadyClock } from "../../client/clock.ts";
import { type Connection, connect, rethrowWith } from "../../client/kinesis/connect.ts";
import { checkMove, listStandings, moveShards, type ShardStanding } from "../../client/kinesis/moves.ts";
import { resolveOptions } from "../../client/kinesis/options.ts";
import { formatPosition, isAfter, type Position, type Start } from "../../client/kinesis/positions.ts";
import { systemClock } from "../../shared/clock.ts";
import { EXIT, Failure, quoteInput } from "../failure.ts";
import { parseDuration } from "../input/numbers.ts";
import { duration, moment, table } from "../layout.ts";
import type { Output } from "../options.ts";
import { print } from "../terminal.ts";
import { parseGroupName } from "./connect.ts";
import { parseTime } from "./typed-time.ts";

export interface CheckpointsOptions extends Output {
  table: string;
  streamArn?: string;
  region?: string;
  to?: string;
  after?: string;
  shard?: string;
  yes?: boolean;
}

function parseTarget({ to, after, shard, yes }: CheckpointsOptions, now: number): Start | undefined {
  if (after !== undefined) {
    const [, sequenceNumber, part] = /^(\d+)(?::(\d+))?$/.exec(after.trim()) ?? [];
    if (!sequenceNumber)
      throw new Failure(`${quoteInput(after)} is not a sequence number, or one with ":PART" after it.`);
    if (!shard || shard.includes(","))
      throw new Failure("--after needs the one shard that the record is in, as --shard.");
    return { after: sequenceNumber, subSequenceNumber: part === undefined ? undefined : Number(part) };
  }
  if (to === undefined && (shard || yes)) throw new Failure("Say where to move to, with --to or --after.");
  if (to === undefined || to === "oldest" || to === "latest") return to;
  const isDuration = /^[\d.\s]+[a-z][a-z\d.\s]*$/i.test(to);
  return new Date(isDuration ? now - parseDuration(to, ".") : parseTime(to));
}

/** A shard may be given by its number alone. */
const parseShardId = (text: string): string =>
  text.trim().replace(/^\d+$/, (number) => `shardId-${number.padStart(12, "0")}`);

function describePosition(position: Position | undefined): string {
  if (position?.sequenceNumber) return `after ${formatPosition(position)}`;
  return position ? `from ${position.startAt > 0 ? moment(position.startAt) : "the oldest record"}` : "none";
}

function describeTarget(to: Start): string {
  if (isAfter(to)) return `after ${formatPosition({ ...to, sequenceNumber: to.after })}`;
  return to instanceof Date ? moment(to.getTime()) : `the ${to} record`;
}

/** How far behind a shard is, is known only once a record of it has been handled, or a time to start at is set. */
function behindMs({ state, position }: ShardStanding, now: number): number | undefined {
  const isKnown =
    position && state !== "finished" && (position.sequenceNumber || position.caughtUpAt || position.startAt);
  return isKnown ? Math.max(0, now - position.doneUntil) : undefined;
}

const describeStandings = (shards: ShardStanding[], now: number): string[] =>
  table([
    ["shard", "state", "worker", "behind", "checkpoint"],
    ...shards.map((each) => [
      each.id,
      each.state,
      each.worker ?? "-",
      duration(behindMs(each, now)),
      describePosition(each.position),
    ]),
  ]);

async function showOrMove(
  connection: Connection,
  name: string,
  to: Start | undefined,
  options: CheckpointsOptions,
  now: number,
) {
  const all = await listStandings(connection, now).catch(rethrowWith(`The table "${options.table}" cannot be read`));
  if (!all.some(({ position }) => position)) {
    throw new Failure(`The table "${options.table}" has no checkpoints of ${name}. Is the group's name right?`);
  }
  if (to === undefined) return print({ shards: all }, options, () => describeStandings(all, now));

  const ids = options.shard?.split(",").map(parseShardId) ?? all.map(({ id }) => id);
  await checkMove(connection, ids, to, now);
  if (options.yes) await moveShards(connection, ids, to, now);
  const chosen = new Set(ids);
  const before = all.filter(({ id }) => chosen.has(id));
  const move = `${before.length === 1 ? "this shard" : `these ${before.length} shards`} to ${describeTarget(to)}`;
  print({ moved: options.yes ?? false, to, before }, options, () => [
    ...describeStandings(before, now),
    "",
    options.yes
      ? `Moved ${move}. Running workers follow within seconds. The table above shows where they were.`
      : `Nothing has changed. Add --yes to move ${move}. Records passed over are never handled.`,
  ]);
}

/** An error from the SDK is an answer if it has a status, and otherwise an outage. */
function toFailure(error: Error): Failure {
  const { $metadata } = (error.cause ?? error) as { $metadata?: { httpStatusCode?: number } };
  const isBadInput = error instanceof RangeError || /NotFound|InvalidArgument|Validation/.test(String(error.cause));
  return new Failure(
    error.message,
    isBadInput ? EXIT.badInput : $metadata?.httpStatusCode ? EXIT.refused : EXIT.unreachable,
  );
}

export async function runCheckpoints(name: string, options: CheckpointsOptions): Promise<void> {
  const clock = steadyClock(systemClock, () => {});
  const [ref, now] = [parseGroupName(name), clock.wallTime()];
  const to = parseTarget(options, now);
  const { table, streamArn, region } = options;
  const source = resolveOptions({ table, streamArn, dynamoDb: { region }, kinesis: streamArn ? {} : { region } });
  let connection: Connection | undefined;
  try {
    connection = await connect(source, ref, clock);
    await showOrMove(connection, name, to, options, now);
  } catch (error) {
    throw error instanceof Failure ? error : toFailure(error as Error);
  } finally {
    connection?.close();
  }
}
