// Parts of pages, which is what a batch is made of once it has failed.
import { sumBy } from "../../shared/numbers.ts";
import type { RecordPlace } from "../events.ts";
import type { Page } from "../source.ts";

/** The records of a page from `from` up to `to`. */
export interface Slice<Item> {
  page: Page<Item>;
  from: number;
  to: number;
  /** It has failed, or was read under a far higher limit. So it is given out as the present limit allows. */
  isRateLimited?: true;
}

export const wholePage = <Item>(page: Page<Item>): Slice<Item> => ({ page, from: 0, to: page.records.length });

export const isHeld = <Item>({ page }: Slice<Item>): boolean => page.isHeld?.() ?? true;

export const countRecords = <Item>(slices: Slice<Item>[]): number => sumBy(slices, ({ from, to }) => to - from);

export const countBytes = <Item>(slices: Slice<Item>[]): number =>
  Math.round(sumBy(slices, ({ page, from, to }) => ((page.bytes ?? 0) * (to - from)) / page.records.length));

export const listRecords = <Item>(slices: Slice<Item>[]): Item[] =>
  ([] as Item[]).concat(...slices.map(({ page, from, to }) => page.records.slice(from, to)));

/** The place of the slice's first record. */
export const locate = <Item>({ page, from }: Slice<Item>): RecordPlace => ({
  shard: page.shard,
  position: page.position?.(from),
});

/** The first `most` records, and the rest. */
export function divide<Item>(slices: Slice<Item>[], most: number): [Slice<Item>[], Slice<Item>[]] {
  const [first, rest]: [Slice<Item>[], Slice<Item>[]] = [[], []];
  let room = most;
  for (const slice of slices) {
    const middle = Math.min(slice.to, slice.from + room);
    if (middle > slice.from) first.push({ ...slice, to: middle });
    if (middle < slice.to) rest.push({ ...slice, from: middle });
    room -= middle - slice.from;
  }
  return [first, rest];
}

/** The slice's last record, on a page of its own, so that keeping it does not keep the others in memory. */
export function copyLastRecord<Item>({ page, to }: Slice<Item>): Slice<Item> {
  const { shard, records } = page;
  return wholePage({ shard, records: records.slice(to - 1, to), commit() {}, isHeld: page.isHeld });
}
