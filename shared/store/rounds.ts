// The present round of the search for what a sink can take. It is written by whichever worker finds it due.
import { digest } from "../digest.ts";
import { NO_ROUND, type Round } from "../sink/round.ts";
import { DAY_MS } from "../time.ts";
import { storedRound } from "./formats/sink.ts";
import { decodeItem, newItem } from "./item.ts";
import { roundKey } from "./layout.ts";
import type { Table } from "./table.ts";

/** What was learned of a sink longer ago than this is not worth starting from. */
const KEPT_MS = 30 * DAY_MS;

export interface StoredRound {
  round: Round;
  tag?: string;
}

export async function readRound(table: Table, partition: string, now: number): Promise<StoredRound> {
  const item = await table.get(roundKey(partition));
  return { round: decodeItem(storedRound, item, now) ?? NO_ROUND, tag: item?.tag?.S };
}

/** Undefined if another worker has written the round since `previous` was read. */
export async function writeRound(table: Table, partition: string, round: Round, previous: StoredRound, now: number) {
  const data = storedRound.encode(round);
  const tag = digest(data);
  const outcome = await table.replace(newItem(roundKey(partition), data, now + KEPT_MS), tag, previous.tag);
  return outcome === "written" ? { round, tag } : undefined;
}
